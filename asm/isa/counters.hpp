// The operands of s_waitcnt, of s_nop, and of s_getreg and s_setreg.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "asm/isa/features.hpp"

namespace gcnkit::isa {

enum Counter : uint8_t { vmcnt, expcnt, lgkmcnt };
inline constexpr std::array<std::string_view, 3> counter_names = {"vmcnt", "expcnt", "lgkmcnt"};

/// How many operations of each counter may still be in flight after a wait.
using Counts = std::array<uint8_t, 3>;

/// The largest counts, which wait for nothing.
constexpr Counts no_wait(const Processor& processor) {
  return {static_cast<uint8_t>(has(processor, Feature::wide_vmcnt) ? 63 : 15), 7, 15};
}

constexpr Counts counts_of(const Processor& processor, uint16_t simm16) {
  const unsigned high = has(processor, Feature::wide_vmcnt) ? simm16 >> 14 : 0;
  return {static_cast<uint8_t>((simm16 & 15) | high << 4), static_cast<uint8_t>(simm16 >> 4 & 7),
          static_cast<uint8_t>(simm16 >> 8 & 15)};
}

/// The operand's text, as in "vmcnt(0) lgkmcnt(1)". It is empty if it waits for nothing.
inline std::string spell(const Processor& processor, const Counts& counts) {
  std::string text;
  for (const Counter counter : {vmcnt, expcnt, lgkmcnt}) {
    if (counts[counter] == no_wait(processor)[counter]) continue;
    text.append(text.empty() ? "" : " ").append(counter_names[counter]);
    text.append("(").append(std::to_string(counts[counter])).append(")");
  }
  return text;
}

/// `s_nop 0`, on every generation.
inline constexpr uint32_t nop_word = 0xbf800000;

/// The wait states of an s_nop. Before gfx8 only three bits count.
constexpr unsigned nop_states(const Processor& processor, uint16_t simm16) {
  return (simm16 & (has(processor, Feature::gcn3_encoding) ? 15 : 7)) + 1;
}

/// A field of a hardware register.
struct HardwareField {
  enum Id : uint8_t { mode = 1, status, trapsts, hw_id, gpr_alloc, lds_alloc, ib_sts, sh_mem_bases = 15, xcc_id = 20 };

  constexpr explicit HardwareField(uint16_t simm16)
      : id(simm16 & 63), offset(simm16 >> 6 & 31), width((simm16 >> 11) + 1) {}

  constexpr uint32_t mask() const { return ((uint64_t{1} << width) - 1) << offset; }

  unsigned id, offset, width;
};

}  // namespace gcnkit::isa
