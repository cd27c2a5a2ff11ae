// One model of an instruction for every generation. The decoder fills it in; the disassembler, the static checks and
// the lifter read it, and never look at encodings.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "asm/isa/opcode.hpp"

namespace gcnkit::isa {

/// DPP and SDWA forms keep the encoding of their base instruction. SMRD counts as smem.
enum class Encoding : uint8_t {
  sop1,
  sop2,
  sopk,
  sopc,
  sopp,
  smem,
  vop1,
  vop2,
  vopc,
  vop3,
  vop3p,
  vintrp,
  ds,
  mubuf,
  mtbuf,
  mimg,
  flat,
  global,
  scratch,
  exp,
};

/// Scalar registers go by their operand numbers, so these lie in one file with the SGPRs.
namespace reg {
inline constexpr unsigned vcc = 106;
inline constexpr unsigned m0 = 124;
inline constexpr unsigned exec = 126;
inline constexpr unsigned scalar_count = 128;
// Read-only sources, of kind `special`.
inline constexpr unsigned shared_base = 235;
inline constexpr unsigned shared_limit = 236;
inline constexpr unsigned private_base = 237;
inline constexpr unsigned private_limit = 238;
inline constexpr unsigned pops_exiting_wave_id = 239;
inline constexpr unsigned vccz = 251;
inline constexpr unsigned execz = 252;
inline constexpr unsigned scc = 253;
inline constexpr unsigned lds_direct = 254;
// The operand numbers of constants.
inline constexpr unsigned zero = 128;
inline constexpr unsigned minus_one = 193;
inline constexpr unsigned minus_sixteen = 208;
inline constexpr unsigned one_half = 240;
inline constexpr unsigned inverse_two_pi = 248;
inline constexpr unsigned literal = 255;
}  // namespace reg

/// The part of a register that an SDWA operand means, by its value in the encoding.
enum class Select : uint8_t { byte0, byte1, byte2, byte3, word0, word1, dword };

struct Operand {
  enum class Kind : uint8_t { none, sgpr, vgpr, agpr, constant, special };

  Kind kind = Kind::none;
  uint8_t dwords = 0;
  uint16_t index = 0;  ///< the first register; of a constant, its operand number (255 for a literal)
  bool neg = false;    ///< neg_lo in vop3p
  bool abs = false;    ///< neg_hi in vop3p
  bool sext = false;
  Select select = Select::dword;
  /// A constant's bits as the instruction sees them: widened or narrowed to the operand's size and type.
  uint64_t bits = 0;

  explicit operator bool() const { return kind != Kind::none; }
  bool operator==(const Operand&) const = default;
};

struct Dpp {
  /// The values of DPP_CTRL. Those up to the first row shift are a quad_perm.
  enum Control : uint16_t {
    quad_perm = 0,
    row_shl = 0x100,
    row_shr = 0x110,
    row_ror = 0x120,
    wave_shl = 0x130,
    wave_rol = 0x134,
    wave_shr = 0x138,
    wave_ror = 0x13c,
    row_mirror = 0x140,
    row_half_mirror = 0x141,
    row_bcast_15 = 0x142,
    row_bcast_31 = 0x143,
    row_newbcast = 0x150,
  };

  /// The control without its selectors or its count, which only some kinds have.
  unsigned kind() const {
    if (control < row_shl) return quad_perm;
    return control < wave_shl || control >= row_newbcast ? control - count() : control;
  }
  unsigned count() const { return control % 16; }

  bool present = false;
  uint16_t control = 0;
  uint8_t row_mask = 0xf;
  uint8_t bank_mask = 0xf;
  bool bound_ctrl = false;  ///< the bit is set: a lane with no source reads 0

  bool operator==(const Dpp&) const = default;
};

struct Form;

struct Instruction {
  enum class Unused : uint8_t { pad, sext, preserve };

  const Opcode* opcode = nullptr;
  Encoding encoding{};
  uint8_t size = 0;  ///< in bytes
  uint64_t address = 0;
  /// The bytes and their row of the decoder's table. Only graphics instructions need them to be understood.
  uint64_t words = 0;
  uint64_t prefix = 0;  ///< The first 8 bytes of an instruction that has 16. `words` has the rest.
  const Form* form = nullptr;

  /// The result: of an ALU instruction, a load, or an atomic that returns. A vector compare has none.
  Operand dst;
  /// The lane mask that a vector instruction writes (a compare's result, a carry), implied VCC included.
  Operand mask_dst;
  /// An ALU instruction's sources in the order of its meaning, implied ones included: VCC of v_cndmask and v_addc is
  /// src[2]; v_mac, v_madmk and v_madak all compute src[0] * src[1] + src[2]; s_movk has its sign-extended constant
  /// in src[0]; s_cmpk, s_addk and s_mulk have their register in src[0] and the extended constant in src[1];
  /// s_setreg has its value in src[0]. EXEC, SCC, M0 and the VCC of v_div_fmas are not listed.
  std::array<Operand, 3> src;

  // Memory instructions.
  Operand vaddr;    ///< ds: the address, or a GWS operation's value; buffers: index and offset; flat: the address
  Operand sbase;    ///< smem: the base or descriptor; buffers: the descriptor; global and scratch: saddr
  Operand soffset;  ///< smem and buffers: the offset that is not the immediate
  /// What a store or an atomic sends; only ds has a second. A matrix instruction has its scales or its index here.
  std::array<Operand, 2> data;
  /// The immediate offset in bytes, on every generation. The two-address ds forms have offset0 | offset1 << 8.
  int32_t offset = 0;
  bool glc = false, slc = false, tfe = false, lds = false, gds = false;
  /// Whether the processor has Feature::scope_bits, and this is a vector memory instruction. It then has these three in
  /// place of glc and slc. On an atomic, sc0 only asks for the old value.
  bool scoped = false;
  bool sc0 = false, sc1 = false, nt = false;
  bool offen = false, idxen = false, addr64 = false;
  uint8_t data_format = 0, number_format = 0;  ///< mtbuf

  uint16_t simm16 = 0;  ///< sopp and sopk, as encoded

  // Vector ALU modifiers.
  bool clamp = false;
  uint8_t omod = 0;       ///< as encoded: none, * 2, * 4, / 2
  uint8_t op_sel = 0;     ///< a bit a source; bit 3 is the result's
  uint8_t op_sel_hi = 0;  ///< a bit a source
  bool sdwa = false;
  Unused dst_unused = Unused::pad;
  Dpp dpp;
  uint8_t cbsz = 0, abid = 0, blgp = 0;  ///< the broadcast controls of a matrix instruction
  uint8_t truth_table = 0;               ///< v_bitop3

  bool operator==(const Instruction&) const = default;
  std::string_view name() const { return opcode->name; }
  /// Whether the opcode has any of these traits.
  bool has(auto... traits) const { return opcode->has(traits...); }
  /// The positions of the elements of A, with Trait::matrix_sparse.
  const Operand& sparse_index() const { return data[0]; }
  /// The scale of A (0) or B (1), and which byte of it counts, with Trait::matrix_scaled.
  const Operand& scale(unsigned factor) const { return data[factor]; }
  unsigned scale_byte(unsigned factor) const { return (op_sel >> factor & 1) | (op_sel_hi >> factor & 1) << 1; }
  uint64_t next_address() const { return address + size; }
  /// Where an s_branch, an s_cbranch or an s_call goes.
  uint64_t branch_target() const { return next_address() + 4 * static_cast<int64_t>(static_cast<int16_t>(simm16)); }
};

}  // namespace gcnkit::isa
