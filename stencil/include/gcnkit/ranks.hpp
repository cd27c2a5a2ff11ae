// The processes that share a stencil's fields.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <gcnkit/device.hpp>

namespace gcnkit::stencil {

/// join_ranks() gives those of MPI. A program with another way to pass messages can implement it.
class Ranks {
 public:
  static constexpr int nobody = -1;

  /// One's own number, from 0, and how many there are.
  struct Place {
    int own = 0;
    int count = 1;
  };

  virtual ~Ranks() = default;

  virtual Place in_job() const = 0;
  virtual Place on_machine() const = 0;
  /// Sends and receives at once. Either rank may be `nobody`. Messages between two ranks keep their order.
  virtual void pass(std::span<const std::byte> out, int to, std::span<std::byte> in, int from) = 0;
  /// This rank has failed, and the others may be waiting for it.
  virtual void abandon() = 0;
};

/// The processes that Open MPI's mpirun started, or null if there is only this one. Only then is MPI loaded. It is
/// finalised with the result, unless the program initialised it. Throws Error if gcnkit was built without it.
std::shared_ptr<Ranks> join_ranks();

/// Opens a device for the rank at `place` on its machine. Unless the options name one, ranks take the GPUs in turn, and
/// share the cores.
Device open_share(DeviceOptions options, Ranks::Place place);

}  // namespace gcnkit::stencil
