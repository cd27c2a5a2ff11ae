#pragma once

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// Has two waves meet at a GWS barrier, and returns how many came through.
inline uint32_t meet_on(const Device& device) {
  const Kernel meet = device.load(assemble_file(GCNKIT_TEST_KERNELS, device.target())).kernel("meet");
  const auto count = device.allocate<uint32_t>(1);
  meet.launch({.grid = {2 * wave_size}, .gws_init = {{3, 1}}}, count).wait();
  return count.download().front();
}

}  // namespace gcnkit::test
