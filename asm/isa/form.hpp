// The decoder's table. A form is one way to encode an opcode: v_add_f32 has a short, a long, a DPP and an SDWA form,
// and buffer_load_dword has one for each way to address. The first word's prefix and opcode field give a key; the few
// forms under a key are told apart by its variant bits. The rows are learnt from LLVM's assembler when gcnkit is
// built (see generator/).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "asm/isa/features.hpp"
#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

constexpr uint64_t bit_range(unsigned shift, unsigned width) { return ((uint64_t{1} << width) - 1) << shift; }
constexpr uint32_t get_bits(uint64_t words, unsigned shift, unsigned width) {
  return (words & bit_range(shift, width)) >> shift;
}
constexpr bool get_bit(uint64_t words, unsigned shift) { return (words >> shift & 1) != 0; }

/// The operands of Instruction.
enum class Slot : uint8_t { dst, mask_dst, src0, src1, src2, vaddr, sbase, soffset, data0, data1 };

/// How an operand reads a constant.
enum class Type : uint8_t { b32, b16, f16, b64, i64, f64, packed_b16, packed_f16, bf16, packed_bf16 };

/// Where an operand is encoded, and what it may be.
struct Field {
  enum class Kind : uint8_t {
    vector,              ///< a vector register
    scalar,              ///< an operand number below 256
    scalar_pair,         ///< half of one
    scalar_quad,         ///< a quarter of one
    source,              ///< an operand number; vector registers from 256
    vector_or_scalar,    ///< scalar if the bank bit is set
    scalar_or_vcc,       ///< a scalar register if the top bit is set
    signed_immediate,    ///< the constant itself
    unsigned_immediate,  ///< the same
    literal,             ///< the second word
    vcc,                 ///< implied
  };
  enum Accepts : uint16_t {
    vgpr = 1 << 0,
    agpr = 1 << 1,  ///< where both are accepted, the bank bit chooses
    sgpr = 1 << 2,
    m0 = 1 << 3,
    exec_lo = 1 << 4,
    exec_hi = 1 << 5,
    special = 1 << 6,
    lds_direct = 1 << 7,
    inline_constant = 1 << 8,
    literal_constant = 1 << 9,
  };

  Slot slot{};
  Kind kind{};
  uint8_t shift = 0;
  uint8_t width = 0;
  uint8_t bank_bit = 0;
  uint8_t dwords = 0;
  Type type{};
  uint16_t accepts = 0;
};

/// What follows the mnemonic in LLVM's syntax.
enum class Suffix : uint8_t { none, e32, e64, dpp, sdwa };

struct Form {
  uint64_t fixed = 0;  ///< the value of the bits that are not free
  uint64_t free = 0;   ///< the operands and modifiers that the assembler can write
  uint16_t opcode = 0;
  uint8_t size = 0;  ///< without a source's literal. Of 16 bytes, the form describes the last 8.
  Suffix suffix{};
  uint8_t field_count = 0;
  std::array<Field, 5> field_array{};

  std::span<const Field> fields() const { return {field_array.data(), field_count}; }
};

/// Where the opcode lies in the first word of each encoding. `old` is the layout from before Feature::gcn3_encoding.
struct OpcodeField {
  uint8_t shift;
  uint8_t width;
};
constexpr OpcodeField opcode_field(Encoding encoding, bool old) {
  switch (encoding) {
    case Encoding::sop1: return {8, 8};
    case Encoding::sop2: return {23, 7};
    case Encoding::sopk: return {23, 5};
    case Encoding::sopc:
    case Encoding::sopp:
    case Encoding::vop3p: return {16, 7};
    case Encoding::smem: return old ? OpcodeField{22, 5} : OpcodeField{18, 8};
    case Encoding::vop1: return {9, 8};
    case Encoding::vop2: return {25, 6};
    case Encoding::vopc: return {17, 8};
    case Encoding::vop3: return old ? OpcodeField{17, 9} : OpcodeField{16, 10};
    case Encoding::vintrp: return {16, 2};
    case Encoding::ds: return old ? OpcodeField{18, 8} : OpcodeField{17, 8};
    case Encoding::mtbuf: return old ? OpcodeField{16, 3} : OpcodeField{15, 4};
    case Encoding::exp: return {0, 0};
    default: return {18, 7};
  }
}

constexpr std::optional<Encoding> encoding_of(uint32_t word, const Processor& processor) {
  if (word >> 31 == 0) {
    return word >> 25 == 0x3f ? Encoding::vop1 : word >> 25 == 0x3e ? Encoding::vopc : Encoding::vop2;
  }
  if (word >> 30 == 2) {
    if (word >> 23 == 0x17d) return Encoding::sop1;
    if (word >> 23 == 0x17e) return Encoding::sopc;
    if (word >> 23 == 0x17f) return Encoding::sopp;
    return word >> 28 == 0xb ? Encoding::sopk : Encoding::sop2;
  }
  const bool old = !has(processor, Feature::gcn3_encoding);
  switch (word >> 26) {
    case 0x30: return Encoding::smem;
    case 0x31: return old ? Encoding::smem : Encoding::exp;
    case 0x32: return old ? std::optional(Encoding::vintrp) : std::nullopt;
    case 0x34: return has(processor, Feature::vop3p) && word >> 23 == 0x1a7 ? Encoding::vop3p : Encoding::vop3;
    case 0x35: return old ? std::nullopt : std::optional(Encoding::vintrp);
    case 0x36: return Encoding::ds;
    case 0x37:
      if (!has(processor, Feature::flat_segments) || get_bits(word, 14, 2) == 0) return Encoding::flat;
      if (get_bits(word, 14, 2) == 3) return std::nullopt;
      return get_bit(word, 14) ? Encoding::scratch : Encoding::global;
    case 0x38: return Encoding::mubuf;
    case 0x3a: return Encoding::mtbuf;
    case 0x3c: return Encoding::mimg;
    case 0x3e: return old ? std::optional(Encoding::exp) : std::nullopt;
    default: return std::nullopt;
  }
}

inline constexpr unsigned encoding_count = static_cast<unsigned>(Encoding::exp) + 1;

/// The first key of each encoding, and the number of keys.
inline constexpr auto first_keys = [] {
  std::array<uint16_t, encoding_count + 1> keys{};
  for (unsigned i = 0; i < encoding_count; ++i) keys[i + 1] = keys[i] + (1U << opcode_field(Encoding(i), false).width);
  return keys;
}();

constexpr unsigned key_of(uint32_t word, Encoding encoding, const Processor& processor) {
  const OpcodeField field = opcode_field(encoding, !has(processor, Feature::gcn3_encoding));
  return first_keys[static_cast<unsigned>(encoding)] + get_bits(word, field.shift, field.width);
}

/// The bits that choose among the forms under one key.
constexpr uint64_t variant_bits(Encoding encoding, const Processor& processor) {
  const bool old = !has(processor, Feature::gcn3_encoding);
  const uint64_t addressing = bit_range(12, 2) | (old ? bit_range(15, 1) : 0) | bit_range(55, 1);
  const uint64_t flat_acc = has(processor, Feature::agpr_memory_operands) ? bit_range(55, 1) : 0;
  switch (encoding) {
    case Encoding::vop1:
    case Encoding::vop2:
    case Encoding::vopc: return bit_range(0, 9);
    case Encoding::vop3p: return has(processor, Feature::matrix_scalar_operands) ? bit_range(15, 1) : 0;
    case Encoding::smem: return old ? bit_range(0, 9) : bit_range(14, 1) | bit_range(16, 2);
    case Encoding::ds: return has(processor, Feature::agpr_memory_operands) ? bit_range(25, 1) : 0;
    case Encoding::mubuf: return addressing | bit_range(14, 1) | bit_range(16, 1);
    case Encoding::mtbuf: return addressing;
    case Encoding::mimg: return bit_range(13, 1);
    case Encoding::exp: return bit_range(11, 1);
    case Encoding::flat: return bit_range(16, 1) | flat_acc;
    case Encoding::global:
    case Encoding::scratch: return bit_range(13, 1) | bit_range(16, 1) | bit_range(48, 7) | flat_acc;
    default: return 0;
  }
}

/// The 16-bit instructions that gfx9 brought leave the other half of their result alone, and from then on so do the
/// short forms of v_mad_f16. The others clear it.
inline bool keeps_high_half(const Processor& processor, const Instruction& instruction) {
  if (instruction.has(Trait::short_mad_f16)) return has(processor, Feature::mac_keeps_high_half);
  constexpr unsigned result_select_bit = 14;
  return instruction.encoding == Encoding::vop3 && get_bit(instruction.form->free, result_select_bit) &&
         !instruction.has(Trait::legacy);
}

/// Every form of a processor, for tools that walk the instruction set.
std::vector<const Form*> forms(const Processor& processor);

/// The operand in a slot of an instruction, const or not.
constexpr auto& operand_in(auto& instruction, Slot slot) {
  switch (slot) {
    case Slot::dst: return instruction.dst;
    case Slot::mask_dst: return instruction.mask_dst;
    case Slot::src0: return instruction.src[0];
    case Slot::src1: return instruction.src[1];
    case Slot::src2: return instruction.src[2];
    case Slot::vaddr: return instruction.vaddr;
    case Slot::sbase: return instruction.sbase;
    case Slot::soffset: return instruction.soffset;
    case Slot::data0: return instruction.data[0];
    default: return instruction.data[1];
  }
}

/// The forms under key k are numbers[starts[k]] up to numbers[starts[k + 1]].
struct FormIndex {
  const uint16_t* starts;
  const uint16_t* numbers;
};

// generator/ writes these three tables when gcnkit is built.
extern const std::span<const Opcode> opcode_table;
extern const Form form_table[];
/// One for each of processors().
extern const FormIndex form_indices[];

}  // namespace gcnkit::isa
