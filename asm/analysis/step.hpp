// The little that the analysis keeps of an instruction: the registers that it reads and writes, and the kinds that
// rules select it by. The scalar registers, SCC, the VGPRs and the AGPRs lie in one numbering, so that any two operands
// can be tested for overlap alike.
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

/// Whether the manuals, the compilers and AMD's own kernels agree on a rule. A disputed one is obeyed where the
/// assembler inserts, and never warned of.
enum class Standing : uint8_t { agreed, disputed };

/// Names registers as the source would: "s4", "v[2:3]", "vcc".
std::string name_of(Range registers);

/// The kinds of instruction, a bit each, so that a rule tests many at once and a kernel can say which it contains. The
/// last group repeats traits for that reason alone. Everything else that depends only on the opcode is asked of it.
namespace is {
enum : uint64_t {
  // The unit that runs it.
  salu = 1 << 0,
  valu = 1 << 1,
  smem = 1 << 2,
  vmem = 1 << 3,  ///< buffer, image, flat, global or scratch
  lds = 1 << 4,   ///< a ds instruction without gds
  gds = 1 << 5,
  exported = 1 << 6,
  plain_valu = 1 << 7,     ///< any vector ALU instruction but a matrix one
  narrow_matrix = 1 << 8,  ///< a matrix instruction that is not of 64 bits

  // Memory.
  store = 1 << 9,  ///< a store or an atomic
  load_to_lds = 1 << 10,
  wide_store = 1 << 11,    ///< a store that reads its data late
  invalidation = 1 << 12,  ///< an invalidation that counts as a vector memory operation
  lds_as_operand = 1 << 13,

  // Operands.
  dpp = 1 << 14,
  zero_flag_as_data = 1 << 15,  ///< A source is VCCZ or EXECZ.
  reads_vccz = 1 << 16,
  writes_sgpr = 1 << 17,
  writes_vector = 1 << 18,  ///< It writes a VGPR or an AGPR.

  // M0, and the registers that it indexes.
  reads_m0 = 1 << 19,
  writes_m0 = 1 << 20,
  m0_limited = 1 << 21,       ///< an LDS access that M0 bounds
  m0_early = 1 << 22,         ///< It reads M0 too early on gfx9.
  m0_constant = 1 << 23,      ///< It sets M0, or its index, to Step::value.
  m0_copy = 1 << 24,          ///< It sets M0, or its index, from an SGPR.
  relative = 1 << 25,         ///< From here on, M0 may choose the registers.
  relative_result = 1 << 26,  ///< M0 chooses its result.
  vaguely_indexed = 1 << 27,  ///< Its registers are those that it may touch.

  // Control.
  call = 1 << 28,  ///< a call or a return
  end = 1 << 29,

  flat = uint64_t{1} << 30,
  gws = uint64_t{1} << 31,
  message = uint64_t{1} << 32,
  scalar_store = uint64_t{1} << 33,
  buffer_smem = uint64_t{1} << 34,
  setreg = uint64_t{1} << 35,
  getreg = uint64_t{1} << 36,
  setvskip = uint64_t{1} << 37,
  rfe = uint64_t{1} << 38,
  vccz_branch = uint64_t{1} << 39,
  lane_select = uint64_t{1} << 40,
  lane_read = uint64_t{1} << 41,
  div_fmas = uint64_t{1} << 42,
  dot = uint64_t{1} << 43,
  interpolation = uint64_t{1} << 44,
  matrix = uint64_t{1} << 45,
  double_matrix = uint64_t{1} << 46,
  double_fma = uint64_t{1} << 47,
  agpr_read = uint64_t{1} << 48,
  agpr_write = uint64_t{1} << 49,
  transcendental = uint64_t{1} << 50,
  lane_swap = uint64_t{1} << 51,

  // What only gfx942 and later tell apart.
  single_matrix = uint64_t{1} << 52,  ///< a narrow matrix instruction whose factors are f32
  xdl_matrix = uint64_t{1} << 53,     ///< any other narrow one, which the manuals call XDL
  moves_result = uint64_t{1} << 54,   ///< SDWA or op_sel puts its result in a part of the register.
  offset_store = uint64_t{1} << 55,   ///< It would be a wide store, but has an SGPR as its offset.
  write_back = uint64_t{1} << 56,     ///< a write-back that counts as a vector memory operation
};
}  // namespace is

struct Step {
  static constexpr isa::Opcode no_opcode{};
  /// Memory instructions use the first three places for the address and the data. A matrix instruction has its scales,
  /// or its index, in `base` and `offset`.
  enum Read : uint8_t { src0, src1, src2, base, offset, implied, address = src0, data = src1 };

  const isa::Opcode* opcode = &no_opcode;
  uint64_t kinds = 0;
  uint32_t place = 0;  ///< its address
  uint32_t value = 0;  ///< simm16, or the constant for M0
  std::array<Range, 6> reads{};
  std::array<Range, 3> writes{};  ///< The result comes first.
  uint8_t passes = 0;             ///< of a matrix instruction: 2, 4, 8 or 16
  /// Whether the earlier checks put a write of M0, or a wait, before it.
  bool gains_m0 = false, gains_wait = false;
  /// It is a call or a jump from code that takes insertions to code that may not.
  bool leaves_insertion = false;

  bool is(uint64_t kind) const { return (kinds & kind) != 0; }
  bool has(auto... traits) const { return opcode->has(traits...); }
  bool calls() const { return opcode->flow == isa::Flow::call; }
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
