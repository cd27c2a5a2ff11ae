// The pairs of instructions that need wait states between them.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "asm/analysis/step.hpp"

namespace gcnkit::analysis {

struct HazardPair {
  /// Whether the first is the one that last wrote these registers.
  bool feeds(Range registers) const {
    bool found = false;
    for (unsigned i = 0; i < first.writes.size(); ++i) {
      found |= (replaced >> i & 1) == 0 && first.writes[i].overlaps(registers);
    }
    return found;
  }
  bool feeds_any(Range file) const {
    bool found = false;
    for (const Range read : second.reads) found |= read.overlaps(file) && feeds(read);
    return found;
  }

  const Step& first;
  const Step& second;
  uint8_t replaced;     ///< those of the first's writes that a scalar instruction has written again, a bit each
  uint64_t previous;    ///< the kinds of the instruction just before the second
  Range vcc_by_number;  ///< the SGPRs that VCC really is
  Range flat_scratch;
};

struct HazardRule {
  uint8_t states_after(unsigned passes) const { return states[std::bit_width(passes / 4)]; }

  uint64_t first_is_all, second_is_any;
  /// The wait states, for a first instruction of 2, 4, 8 and 16 passes. They are the same if it is no matrix one.
  std::array<uint8_t, 4> states;
  Standing standing;
  const char* what;
  bool (*applies)(const HazardPair&) = [](const HazardPair&) { return true; };
  /// The passes are those of the longest recent matrix instruction.
  bool goes_by_longest = false;
};

/// The rules of a processor's hazard table. There are at most 64.
std::vector<HazardRule> hazard_rules(const Processor& processor);

}  // namespace gcnkit::analysis
