// The little that the analysis keeps of an instruction. All registers lie in one numbering.
#pragma once

#include <array>
#include <compare>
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
  auto operator<=>(const Range&) const = default;
};

constexpr Range range(unsigned first, unsigned count = 1) {
  return {static_cast<uint16_t>(first), static_cast<uint16_t>(first + count)};
}

inline constexpr Range scalar_registers = range(0, isa::reg::scalar_count);
inline constexpr Range vgprs = {first_vgpr, first_agpr};
inline constexpr Range agprs = {first_agpr, register_count};
inline constexpr Range vector_registers = {first_vgpr, register_count};
inline constexpr Range vcc = range(isa::reg::vcc, 2);
inline constexpr Range exec = range(isa::reg::exec, 2);
inline constexpr Range m0 = range(isa::reg::m0);

constexpr Range flat_scratch(const Processor& processor) { return range(processor.addressable_sgprs(), 2); }

/// The operands that a value of M0 has indexed: src0, src1, src2 and the result, a bit each.
inline constexpr unsigned index_mode_shift = 12;
constexpr unsigned index_mode_of(uint32_t value) { return value >> index_mode_shift & 15; }

/// Of the matrix instructions of 4x4, 16x16 and 32x32.
inline constexpr std::array<uint8_t, 3> matrix_passes = {2, 8, 16};

/// Whether the manuals, the compilers and AMD's own kernels agree on a rule. A disputed one is obeyed where the
/// assembler inserts, and never warned of.
enum class Standing : uint8_t { agreed, disputed };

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
  m0_constant = uint64_t{1} << 34,  ///< sets M0, or its index, to Step::value
  reads_m0 = uint64_t{1} << 35,
  m0_copy = uint64_t{1} << 36,  ///< sets M0, or its index, from an SGPR
  sets_index = uint64_t{1} << 37,
  sets_index_mode = uint64_t{1} << 38,  ///< to that in Step::value
  index_on = uint64_t{1} << 39,
  index_off = uint64_t{1} << 40,
  relative_source = uint64_t{1} << 41,
  relative_result = uint64_t{1} << 42,
  vaguely_indexed = uint64_t{1} << 43,  ///< its registers are those that it may touch
  writes_vector = uint64_t{1} << 44,    ///< a VGPR or an AGPR
  plain_valu = uint64_t{1} << 45,       ///< any but a matrix instruction
  narrow_matrix = uint64_t{1} << 46,
  double_matrix = uint64_t{1} << 47,
  double_fma = uint64_t{1} << 48,
  agpr_read = uint64_t{1} << 49,
  agpr_write = uint64_t{1} << 50,
  lane_read = uint64_t{1} << 51,
  interpolation = uint64_t{1} << 52,
  wide_shift = uint64_t{1} << 53,
  scratch = uint64_t{1} << 54,
  image = uint64_t{1} << 55,
  invalidation = uint64_t{1} << 56,  ///< of the vector cache
  lds_as_operand = uint64_t{1} << 57,
  reads_vccz = uint64_t{1} << 58,
  end = uint64_t{1} << 59,
  links = uint64_t{1} << 60,  ///< a call
  scalar_store = uint64_t{1} << 61,
  scalar_write_back = uint64_t{1} << 62,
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
  uint8_t length = 0;             ///< of a matrix instruction, as an index into matrix_passes
  /// What the earlier analyses put before it.
  bool gains_m0 = false, gains_wait = false;
  /// It is a call or a jump from code that takes insertions to code that may not.
  bool leaves_insertion = false;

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
