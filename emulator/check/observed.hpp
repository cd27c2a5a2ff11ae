#pragma once

#include <gcnkit/kernel.hpp>

namespace gcnkit::detail {

struct Observed {
  /// Launches a kernel of the `cpu` device, and waits for it.
  static void run(const Kernel& kernel, const LaunchOptions& options, std::span<const Argument> arguments,
                  cpu::Observer& observer) {
    kernel.submit(options, arguments, &observer).wait();
  }
};

}  // namespace gcnkit::detail
