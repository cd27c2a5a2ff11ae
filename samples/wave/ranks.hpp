// The processes that mpirun started. MPI lies in a module of its own, so that a lone gcnkit-wave neither needs nor
// loads it.
#pragma once

#include <cstdint>
#include <span>

namespace wave {

/// A process that ends without finish() makes mpirun end the others.
class Ranks {
 public:
  static constexpr int nobody = -1;

  virtual ~Ranks() = default;

  virtual int own() const = 0;
  virtual int count() const = 0;
  /// Gives every rank the words of rank 0.
  virtual void broadcast(std::span<uint64_t> words) = 0;
  /// Sends and receives at once. Either rank may be `nobody`.
  virtual void pass(std::span<const float> out, int to, std::span<float> in, int from) = 0;
  virtual void meet() = 0;
  virtual void finish() = 0;
};

}  // namespace wave

/// The module's entry.
extern "C" wave::Ranks* gcnkit_wave_start_mpi();
