#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "emulator/driver/gpu.hpp"

namespace gcnkit::sim {

/// Runs the copy engine's packet at the front of `words`, and returns its dwords. Throws Error for one that is cut
/// short or not simulated, and cpu::Fault.
size_t run_sdma_packet(const Work& work, std::span<const uint32_t> words);

}  // namespace gcnkit::sim
