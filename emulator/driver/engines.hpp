// A GPU has two kinds of engine: the command processor, which runs PM4 packets, and the copy engines, which run SDMA's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "emulator/driver/gpu.hpp"

namespace gcnkit::sim {

[[noreturn]] inline void throw_not_simulated(const std::string& what) {
  throw Error(ErrorCode::unsupported, what + " is not simulated");
}

/// The packets of both kinds that poll memory number their comparisons alike.
inline constexpr uint32_t poll_always_holds = 0;

inline bool poll_holds(uint32_t comparison, uint32_t value, uint32_t reference) {
  switch (comparison) {
    case poll_always_holds: return true;
    case 1: return value < reference;
    case 2: return value <= reference;
    case 3: return value == reference;
    case 4: return value != reference;
    case 5: return value >= reference;
    case 6: return value > reference;
    default: throw Error("a poll has a comparison that does not exist");
  }
}

/// Runs the copy engine's packet at the front of `words`, and returns its dwords. Throws Error for one that is cut
/// short or not simulated, and cpu::Fault.
size_t run_sdma_packet(const Work& work, std::span<const uint32_t> words);

}  // namespace gcnkit::sim
