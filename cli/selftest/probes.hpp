#pragma once

#include <gcnkit/device.hpp>

namespace gcnkit::cli {

/// Runs the probe of each assumption on the device and on `cpu`, and prints the two results side by side. A difference
/// is an answer, not a failure.
void print_probes(const Device& device);

}  // namespace gcnkit::cli
