// The little that the analysis keeps of an instruction. All registers lie in one numbering.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"

namespace gcnkit::analysis {

inline constexpr unsigned scc_number = isa::reg::scalar_count;
/// Numbers that no register has, from here up to the VGPRs.
inline constexpr unsigned first_spare_number = scc_number + 1;
inline constexpr unsigned first_vgpr = 256;
inline constexpr unsigned first_agpr = 512;
inline constexpr unsigned register_count = 768;

struct Range {
  uint16_t first = 0;
  uint16_t end = 0;

  constexpr bool empty() const { return first == end; }
  constexpr bool overlaps(Range other) const { return first < other.end && other.first < end; }
  bool operator==(const Range&) const = default;
};

constexpr Range range(unsigned first, unsigned count = 1) {
  return {static_cast<uint16_t>(first), static_cast<uint16_t>(first + count)};
}

inline constexpr Range scalar_registers = range(0, isa::reg::scalar_count);
inline constexpr Range vcc = range(isa::reg::vcc, 2);
inline constexpr Range exec = range(isa::reg::exec, 2);
inline constexpr Range m0 = range(isa::reg::m0);

/// As the source would name them: "s4", "v[2:3]", "vcc".
std::string name_of(Range registers);

/// The kinds of instruction that some rule is about, a bit each.
namespace is {
enum : uint64_t {
  salu = 1 << 0,
  valu = 1 << 1,
  smem = 1 << 2,
  vmem = 1 << 3,  ///< buffer, image, flat, global or scratch
  flat = 1 << 4,
  lds = 1 << 5,  ///< a ds instruction without gds
  gds = 1 << 6,
  gws = 1 << 7,
  message = 1 << 8,
  exported = 1 << 9,
  store = 1 << 10,  ///< or an atomic
  load_to_lds = 1 << 11,
  wide_store = 1 << 12,  ///< one that reads its data late
  wait = 1 << 13,
  nop = 1 << 14,
  barrier = 1 << 15,  ///< s_barrier
  call = 1 << 16,     ///< or a return
  setreg = 1 << 17,
  getreg = 1 << 18,
  setvskip = 1 << 19,
  rfe = 1 << 20,
  lane_select = 1 << 21,
  div_fmas = 1 << 22,
  dpp = 1 << 23,
  zero_flag_as_data = 1 << 24,
  vccz_branch = 1 << 25,
  buffer_smem = 1 << 26,
  m0_limited = 1 << 27,  ///< an LDS access that M0 bounds
  m0_early = 1 << 28,    ///< reads M0 too early on gfx9
  relative = 1 << 29,    ///< from here on, M0 may choose the registers
  matrix = 1 << 30,
  dot = uint64_t{1} << 31,
  writes_sgpr = uint64_t{1} << 32,
  writes_m0 = uint64_t{1} << 33,
  m0_constant = uint64_t{1} << 34,  ///< sets M0 to Step::value
  reads_m0 = uint64_t{1} << 35,
};
}  // namespace is

struct Step {
  /// Memory instructions use the first three places for the address and the data.
  enum Read : uint8_t { src0, src1, src2, base, offset, implied, address = src0, data = src1 };

  const isa::Opcode* opcode = nullptr;
  uint64_t kinds = 0;
  uint32_t place = 0;  ///< its address
  uint32_t value = 0;  ///< simm16, or the constant for M0
  std::array<Range, 6> reads{};
  std::array<Range, 3> writes{};  ///< the result comes first
  /// What the earlier analyses put before it.
  bool gains_m0 = false, gains_wait = false;

  bool is(uint64_t kind) const { return (kinds & kind) != 0; }
  bool reads_from(Range registers) const { return any_overlap(reads, registers); }
  bool writes_to(Range registers) const { return any_overlap(writes, registers); }

 private:
  static bool any_overlap(const auto& ranges, Range registers) {
    bool found = false;
    for (const Range each : ranges) found |= each.overlaps(registers);
    return found;
  }
};

/// The SGPRs and the VGPRs that a kernel finds set.
std::array<Range, 2> registers_at_launch(const Processor& processor, uint32_t rsrc2);

Step summarise(const Processor& processor, const isa::Instruction& instruction);

}  // namespace gcnkit::analysis
