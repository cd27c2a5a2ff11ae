// The things that can run a Problem.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "problem.hpp"

namespace gcnkit {
class Device;
}

namespace bench {

/// A problem whose input is in place.
class Launch {
 public:
  virtual ~Launch() = default;

  /// Launches and waits. A GPU returns the seconds that its own clock shows.
  virtual std::optional<double> run() = 0;
  virtual void write_output(std::span<const std::byte> bytes) = 0;
  virtual void read_output(std::span<std::byte> bytes) = 0;
};

using Contender = std::function<std::unique_ptr<Launch>(const std::string& kernel, const Problem&)>;

Contender gcnkit_contender(const gcnkit::Device& device, std::string_view code);
/// Throws gcnkit::Error if PoCL is not installed. It reads its thread count once, so call this once.
Contender pocl_contender(unsigned threads);
Contender cuda_contender();
/// Runs the n-body problem only, as C++ with OpenMP.
Contender native_contender(unsigned threads);

}  // namespace bench
