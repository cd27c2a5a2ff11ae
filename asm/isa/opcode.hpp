// What is known of an opcode apart from its operands. Code asks for a trait, and never looks at how a mnemonic is
// spelt: the build works the traits out once, from LLVM's descriptions and from the table in generator/traits.cpp.
#pragma once

#include <cstdint>
#include <string_view>

#include "asm/support/enum_set.hpp"

namespace gcnkit::isa {

/// Where a wave goes after an instruction.
enum class Flow : uint8_t {
  next,
  jump,    ///< to branch_target()
  branch,  ///< to branch_target() or the next instruction
  call,    ///< elsewhere, and in time back to the next instruction
  leave,   ///< to an address in a register
  fork,    ///< Its lanes go to a target, to the next instruction, or to each in turn.
  join,    ///< to the next instruction, or to where a fork left some lanes
  end,
};

enum class Trait : uint8_t {
  // Effects beyond the operands. EXEC as the mask of a vector instruction is not listed, nor M0 as the limit of LDS.
  loads,
  stores,
  reads_scc,
  writes_scc,
  reads_exec,
  writes_exec,
  reads_vcc,
  reads_m0,
  writes_m0,
  merges,    ///< It keeps a part of its result register.
  branches,  ///< It has a branch_target().

  // The family, for code that has a mnemonic but no encoding yet.
  scalar,  ///< s_*, memory instructions included
  vector_alu,
  data_share,
  buffer,
  flat,
  global,
  scratch,
  image,
  scalar_load,
  scalar_store,
  scalar_buffer,
  scalar_scratch,

  // Memory.
  atomic,  ///< a read-modify-write outside LDS and GDS
  compare_swap,
  exchange,
  formatted,        ///< It converts by a buffer's format.
  byte_access,      ///< It loads or stores one byte, into or from a whole register.
  short_access,     ///< It loads or stores two bytes, into or from a whole register.
  three_dwords,     ///< *_dwordx3
  d16,              ///< Its data is half a register.
  d16_high,         ///< That is the high half.
  stores_low_half,  ///< It stores 8 or 16 bits from the low half.
  two_addresses,    ///< Its offset is offset0 | offset1 << 8.
  stores_from_lds,  ///< buffer_store_lds_dword
  addressed_by_m0,  ///< ds_*_addtid
  counts_lanes,     ///< ds_append and ds_consume
  ordered_count,    ///< ds_ordered_count
  permutes_lanes,   ///< a ds instruction that moves data between lanes, and not through memory
  touches_no_lds,   ///< any ds instruction that needs no LDS
  probes_address,   ///< s_atc_probe, whose first operand is a number
  invalidates_vector_cache,
  invalidates_scalar_cache,
  invalidates_l2,
  writes_back_l2,
  writes_back_scalar_cache,
  image_gather,
  image_atomic,

  // Global wave sync.
  gws,
  gws_init,
  gws_barrier,
  gws_semaphore_wait,
  gws_takes_value,

  // Control.
  waitcnt,
  nop,
  barrier,
  trap,
  message,
  gets_pc,
  reads_clock,  ///< s_memtime and s_memrealtime
  returns_from_trap,
  branches_on_scc,
  branches_on_vcc,
  branches_on_exec,
  taken_if_set,  ///< The branch is taken if SCC is 1, or if the mask is not 0.
  gets_hardware_register,
  sets_hardware_register,
  sets_vskip,
  short_immediate,  ///< Its only operand is a number of 16 bits.
  short_constant,   ///< s_movk and its kin, whose constant has 16 bits

  // Indexed registers.
  relative_source,  ///< M0 is added to the number of its source.
  relative_result,
  starts_indexing,
  ends_indexing,
  sets_index,
  sets_index_mode,

  // Lanes.
  reads_first_lane,    ///< v_readfirstlane
  reads_lane,          ///< v_readlane
  writes_lane,         ///< v_writelane
  counts_lower_lanes,  ///< v_mbcnt, whose result depends on the lane's number
  saves_exec,          ///< s_*_saveexec

  // Arithmetic.
  scalar_move,       ///< The result is the source.
  conditional_move,  ///< The result is the source if SCC is set, and else stays.
  selects,           ///< The result is one of two sources, as SCC or a lane mask says.
  swaps_registers,   ///< v_swap
  mask_logic,        ///< Bit n of its 64-bit result depends only on bit n of each source.
  logical_and,       ///< This and the next three tell the common kinds of mask_logic apart.
  logical_and_not,
  logical_or,
  logical_xor,
  counts_bits,
  compares,
  holds_if_less,  ///< This and the next two say when a comparison of numbers is true.
  holds_if_equal,
  holds_if_greater,
  signed_integers,
  accumulates,              ///< v_mac, v_fmac and v_dot*c, whose result is also their last source
  combines_arithmetically,  ///< It adds, multiplies or inverts, so applying it twice differs from applying it once.
  carries_upward,           ///< The low half of its 64-bit result depends only on the low halves of its sources.
  reversed_sources,         ///< v_subrev and its kin
  commutative,              ///< Its first two sources can change places.
  cancels_itself,           ///< Its result is 0 if its two sources are the same.
  wide_shift,               ///< a 64-bit vector shift whose amount comes first
  short_mad_f16,            ///< v_mac_f16, v_madak_f16 and v_madmk_f16
  legacy,                   ///< gfx9's name for an instruction that keeps gfx8's behaviour
  uses_f16,
  uses_f64,
  f32_result,        ///< The first type in its name is f32.
  float_sources,     ///< Its sources are floating-point numbers.
  one_float_source,  ///< Only the first of them is.
  integer_sources,   ///< It multiplies or converts integers, so a float's bits mean nothing to it.
  packed_f16,        ///< v_pk_*_f16
  only_16_bits,      ///< Its result and its sources have 16 bits.
  fma_f64,
  div_fmas,
  scales_by_exponent,  ///< v_ldexp, whose second source is an integer
  mixed_precision,     ///< v_mad_mix and v_fma_mix
  writes_low_half,     ///< v_mad_mixlo and v_fma_mixlo
  writes_high_half,
  dot_product,
  quad_sad,  ///< Its result must not overlap a source.
  interpolates,
  moves_attribute,  ///< v_interp_mov

  // The matrix unit.
  matrix,
  matrix_f64,
  matrix_16x16,
  matrix_32x32,
  reads_agpr,   ///< v_accvgpr_read
  writes_agpr,  ///< v_accvgpr_write

  count,
};

struct Opcode {
  /// The target's own spelling, with no _e32, _e64, _dpp or _sdwa.
  std::string_view mnemonic;
  /// The same meaning has the same name on every generation, gfx9's where it has one: gfx7's v_add_i32 and gfx8's
  /// v_add_u32 are "v_add_co_u32".
  std::string_view name;
  /// Its place in opcodes(), for tables of one's own.
  uint16_t index = 0;
  Flow flow = Flow::next;
  EnumSet<Trait> traits{};

  /// Whether it has any of these.
  template <class... Traits>
  constexpr bool has(Traits... any) const {
    return (traits.contains(any) || ...);
  }
};

/// The opcode that gfx9 spells so, or else the one that an older processor does. A suffix such as _e32 is ignored. For
/// a word that is no mnemonic, the result has no name and no traits.
const Opcode& find_opcode(std::string_view mnemonic);

}  // namespace gcnkit::isa

namespace gcnkit {
using isa::Trait;
}
