#include "asm/isa/decode.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <llvm/ADT/StringMap.h>

#include "asm/isa/constants.hpp"
#include "asm/isa/form.hpp"
#include "asm/isa/operand_rules.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::isa {
namespace {

constexpr unsigned first_vector_source = 256;

const FormIndex& index_of(const Processor& processor) { return form_indices[&processor - processors().data()]; }

/// A cache operation or a read of the clock has no address, so it ignores the bits that choose how to address.
/// Compilers do set them: buffer_wbl2 comes with glc.
bool has_no_variants(Encoding encoding, const Form& form) {
  return (encoding == Encoding::mubuf || encoding == Encoding::smem) &&
         std::ranges::count(form.fields(), Slot::sbase, &Field::slot) == 0;
}

const Form* find_form(const Processor& processor, Encoding encoding, uint64_t words, bool has_prefix) {
  const FormIndex& index = index_of(processor);
  const unsigned key = key_of(words, encoding, processor);
  const uint64_t variant = variant_bits(encoding, processor);
  for (unsigned i = index.starts[key]; i < index.starts[key + 1]; ++i) {
    const Form& form = form_table[index.numbers[i]];
    if ((form.size == 16) != has_prefix) continue;
    if (((words ^ form.fixed) & variant & ~form.free) == 0 || has_no_variants(encoding, form)) return &form;
  }
  return nullptr;
}

bool is_special(unsigned number, const Processor& processor) {
  if (number >= reg::shared_base && number <= reg::pops_exiting_wave_id) {
    return has(processor, Feature::aperture_registers);
  }
  return number >= reg::vccz && number <= reg::lds_direct;
}

class Decoder {
 public:
  Decoder(const Processor& processor, Instruction& instruction)
      : processor_(processor),
        out_(instruction),
        form_(*instruction.form),
        // Like the hardware, the decoder ignores the fields that an instruction does not have.
        words_((instruction.words & form_.free) | form_.fixed) {}

  bool run() {
    for (const Field& field : form_.fields()) {
      if (!read_operand(field, operand_in(out_, field.slot))) return false;
    }
    return read_modifiers();
  }

 private:
  uint32_t bits(unsigned shift, unsigned width) const { return get_bits(words_, shift, width); }
  bool bit(unsigned shift) const { return get_bit(words_, shift); }
  int32_t signed_bits(unsigned shift, unsigned width) const {
    return static_cast<int32_t>(bits(shift, width) << (32 - width)) >> (32 - width);
  }
  bool supports(Feature feature) const { return has(processor_, feature); }
  bool has_old_layout() const { return !supports(Feature::gcn3_encoding); }

  static bool set_constant(Operand& operand, unsigned number, uint64_t value) {
    operand.kind = Operand::Kind::constant;
    operand.index = number;
    operand.bits = value;
    return true;
  }

  bool read_vector(const Field& field, unsigned number, Operand& operand) const {
    const bool is_agpr =
        (field.accepts & Field::agpr) != 0 && ((field.accepts & Field::vgpr) == 0 || bit(field.bank_bit));
    operand.kind = is_agpr ? Operand::Kind::agpr : Operand::Kind::vgpr;
    operand.index = number;
    return number + field.dwords <= max_registers;
  }

  bool read_scalar(const Field& field, unsigned number, Operand& operand) {
    if (number < reg::scalar_count || is_special(number, processor_)) {
      operand.kind = number < reg::scalar_count ? Operand::Kind::sgpr : Operand::Kind::special;
      operand.index = number;
      if (operand.kind == Operand::Kind::special) return field.slot > Slot::mask_dst;
      return number + field.dwords <= reg::scalar_count;
    }
    if (field.slot <= Slot::mask_dst) return false;
    if (number <= reg::minus_sixteen) {
      return set_constant(operand, number, narrowed(integer_constant(number), field.type));
    }
    if (number >= reg::one_half && number <= reg::inverse_two_pi - (supports(Feature::inverse_two_pi) ? 0 : 1)) {
      return set_constant(operand, number, float_constant(number, field.type));
    }
    // Only the second word can be a literal: that of a short form, or the constant of v_madmk and v_madak.
    if (number != reg::literal ||
        (form_.size >= 8 && (out_.encoding != Encoding::vop2 || form_.suffix != Suffix::none))) {
      return false;
    }
    out_.size = 8;
    return set_constant(operand, number, literal_constant(out_.words >> 32, field.type));
  }

  bool read_operand(const Field& field, Operand& operand) {
    const uint32_t value = bits(field.shift, field.width);
    operand.dwords = field.dwords;
    switch (field.kind) {
      case Field::Kind::vector: return read_vector(field, value, operand);
      case Field::Kind::scalar: return read_scalar(field, value, operand);
      case Field::Kind::scalar_pair: return read_scalar(field, 2 * value, operand);
      case Field::Kind::scalar_quad: return read_scalar(field, 4 * value, operand);
      case Field::Kind::source:
        return value >= first_vector_source ? read_vector(field, value - first_vector_source, operand)
                                            : read_scalar(field, value, operand);
      case Field::Kind::vector_or_scalar:
        return field.bank_bit != 0 && bit(field.bank_bit) ? read_scalar(field, value, operand)
                                                          : read_vector(field, value, operand);
      case Field::Kind::scalar_or_vcc:
        return read_scalar(field, value >= reg::scalar_count ? value - reg::scalar_count : reg::vcc, operand);
      case Field::Kind::signed_immediate:
        return set_constant(operand, reg::literal, static_cast<uint32_t>(signed_bits(field.shift, field.width)));
      case Field::Kind::unsigned_immediate:
      case Field::Kind::literal: return set_constant(operand, reg::literal, narrowed(value, field.type));
      case Field::Kind::vcc: return read_scalar(field, reg::vcc, operand);
    }
    return false;
  }

  bool read_modifiers() {
    switch (out_.encoding) {
      case Encoding::sopk:
      case Encoding::sopp: out_.simm16 = bits(0, 16); break;
      case Encoding::vop1:
      case Encoding::vop2:
      case Encoding::vopc:
        if (form_.suffix == Suffix::sdwa) return read_sdwa();
        if (form_.suffix == Suffix::dpp) return read_dpp();
        break;
      case Encoding::vop3: read_vop3(); break;
      case Encoding::vop3p:
        if (out_.has(Trait::matrix)) return read_matrix();
        read_vop3p();
        break;
      case Encoding::smem: read_smem(); break;
      case Encoding::ds:
        out_.offset = bits(0, 16);
        out_.gds = bit(has_old_layout() ? 17 : 16);
        break;
      case Encoding::mubuf:
      case Encoding::mtbuf: read_buffer(); break;
      case Encoding::mimg: return read_image();
      case Encoding::flat:
      case Encoding::global:
      case Encoding::scratch: read_flat(); break;
      default: break;
    }
    return true;
  }

  bool read_sdwa() {
    out_.sdwa = true;
    if (out_.dst) {
      out_.dst.select = static_cast<Select>(bits(40, 3));
      out_.dst_unused = static_cast<Instruction::Unused>(bits(43, 2));
      out_.omod = bits(46, 2);
    }
    out_.clamp = (out_.dst || supports(Feature::sdwa_compare_clamp)) && bit(45);
    for (unsigned i = 0; i < 2 && out_.src[i]; ++i) {
      const unsigned shift = 48 + 8 * i;
      out_.src[i].select = static_cast<Select>(bits(shift, 3));
      out_.src[i].sext = bit(shift + 3);
      out_.src[i].neg = bit(shift + 4);
      out_.src[i].abs = bit(shift + 5);
    }
    return std::max({out_.dst.select, out_.src[0].select, out_.src[1].select}) <= Select::dword &&
           out_.dst_unused <= Instruction::Unused::preserve;
  }

  bool read_dpp() {
    const uint16_t control = bits(40, 9);
    out_.dpp = {true, control, static_cast<uint8_t>(bits(60, 4)), static_cast<uint8_t>(bits(56, 4)), bit(51)};
    for (unsigned i = 0; i < 2; ++i) {
      out_.src[i].neg = bit(52 + 2 * i);
      out_.src[i].abs = bit(53 + 2 * i);
    }
    if (control < Dpp::wave_shl) return control < Dpp::row_shl || out_.dpp.count() != 0;
    if (control < Dpp::row_mirror) return control % 4 == 0;
    return control <= Dpp::row_bcast_31 ||
           (supports(Feature::dpp_row_broadcast) && out_.dpp.kind() == Dpp::row_newbcast);
  }

  void read_source_signs(bool has_abs) {
    for (const Field& field : form_.fields()) {
      if (field.kind != Field::Kind::source) continue;
      const unsigned position = (field.shift - 32) / 9;
      operand_in(out_, field.slot).abs = has_abs && bit(8 + position);
      operand_in(out_, field.slot).neg = bit(61 + position);
    }
  }

  void read_vop3() {
    const bool has_carry = out_.dst && out_.mask_dst;  // it takes the bits of abs and op_sel
    if (!has_carry && !has_old_layout()) out_.op_sel = bits(11, 4);
    if (out_.has(Trait::has_truth_table)) {
      out_.truth_table = bits(59, 2) << 6 | bits(8, 3) << 3 | bits(61, 3);
      return;
    }
    read_source_signs(!has_carry);
    out_.clamp = has_old_layout() ? !has_carry && bit(11) : bit(15);
    out_.omod = bits(59, 2);
  }

  static bool size_by_format(Operand& factor, unsigned format) {
    constexpr uint8_t dwords[] = {8, 8, 6, 6, 4};  // FP8, BF8, FP6, BF6 and FP4
    if (format >= std::size(dwords)) return false;
    factor.dwords = dwords[format];
    return factor.index + factor.dwords <= max_registers;
  }

  bool read_matrix() {
    out_.cbsz = bits(8, 3);
    out_.abid = out_.has(Trait::matrix_formats) ? 0 : bits(11, 4);
    if (out_.has(Trait::matrix_f64) && supports(Feature::matrix_negates_f64)) {
      for (unsigned i = 0; i < 3; ++i) out_.src[i].neg = bit(61 + i);
    } else {
      out_.blgp = bits(61, 3);
    }
    return !out_.has(Trait::matrix_formats) ||
           (size_by_format(out_.src[0], out_.cbsz) && size_by_format(out_.src[1], out_.blgp));
  }

  void read_vop3p() {
    read_source_signs(true);
    out_.op_sel = bits(11, 3);
    out_.op_sel_hi = bits(59, 2) | bits(14, 1) << 2;
    out_.clamp = bit(15);
  }

  void read_smem() {
    if (has_old_layout()) {
      out_.offset = static_cast<int32_t>(4 * (form_.size == 8 ? bits(32, 32) : bit(8) ? bits(0, 8) : 0));
      return;
    }
    out_.glc = bit(16);
    if (bit(17)) out_.offset = supports(Feature::smem_signed_offset) ? signed_bits(32, 21) : bits(32, 20);
  }

  void read_cache_bits(unsigned first, unsigned streaming, unsigned second) {
    out_.scoped = supports(Feature::scope_bits);
    (out_.scoped ? out_.sc0 : out_.glc) = bit(first);
    (out_.scoped ? out_.nt : out_.slc) = bit(streaming);
    out_.sc1 = out_.scoped && bit(second);
  }

  void read_buffer() {
    const bool typed = out_.encoding == Encoding::mtbuf;
    out_.offset = bits(0, 12);
    out_.offen = bit(12);
    out_.idxen = bit(13);
    read_cache_bits(14, typed || has_old_layout() ? 54 : 17, typed ? 53 : 15);
    out_.addr64 = has_old_layout() && bit(15);
    out_.lds = !typed && bit(16);
    out_.tfe = !supports(Feature::agpr_memory_operands) && bit(55);
    if (typed) {
      out_.data_format = bits(19, 4);
      out_.number_format = bits(23, 3);
    }
  }

  /// The data's size follows from the channel mask.
  bool read_image() {
    out_.glc = bit(13);
    out_.slc = bit(25);
    out_.tfe = !supports(Feature::agpr_memory_operands) && bit(16);
    unsigned dwords = out_.has(Trait::image_gather) ? 4 : std::max(std::popcount(bits(8, 4)), 1);
    if (bit(63) && supports(Feature::packed_d16)) dwords = (dwords + 1) / 2;
    out_.dst.dwords = out_.data[0].dwords = dwords + (out_.tfe ? 1 : 0);
    return std::max(out_.dst.index, out_.data[0].index) + out_.dst.dwords <= max_registers;
  }

  void read_flat() {
    if (supports(Feature::flat_segments)) {
      out_.offset = out_.encoding == Encoding::flat ? bits(0, 12) : signed_bits(0, 13);
      out_.lds = out_.has(Trait::loads) && !out_.has(Trait::atomic) && !out_.dst;
    }
    read_cache_bits(16, 17, 25);
  }

  const Processor& processor_;
  Instruction& out_;
  const Form& form_;
  uint64_t words_;
};

std::optional<Instruction> decode_words(const Processor& processor, std::span<const std::byte> bytes, uint64_t address,
                                        bool has_prefix) {
  std::optional<Instruction> result;
  if (bytes.size() < 4) return result;
  uint64_t words = 0;
  if (bytes.size() >= 8) {
    std::memcpy(&words, bytes.data(), 8);
  } else {
    std::memcpy(&words, bytes.data(), 4);
  }
  const auto encoding = encoding_of(words, processor);
  const Form* form = encoding ? find_form(processor, *encoding, words, has_prefix) : nullptr;
  if (form == nullptr) return result;
  Instruction& instruction = result.emplace();
  instruction.opcode = &opcode_table[form->opcode];
  instruction.encoding = *encoding;
  instruction.size = form->size;
  instruction.address = address;
  instruction.words = words;
  instruction.form = form;
  if (!Decoder(processor, instruction).run() || instruction.size > bytes.size() + (has_prefix ? 8 : 0)) {
    result.reset();
  } else if (instruction.size == 4) {
    instruction.words = static_cast<uint32_t>(words);
  }
  return result;
}

}  // namespace

std::optional<Instruction> decode(const Processor& processor, std::span<const std::byte> bytes, uint64_t address) {
  std::optional<Instruction> first = decode_words(processor, bytes, address, false);
  if (first && first->has(Trait::scale_prefix)) {
    // A matrix instruction takes the scales only if its ABID is 1.
    auto whole = decode_words(processor, bytes.subspan(first->size), address, true);
    if (whole && get_bit(whole->words, 11)) {
      whole->prefix = first->words;
      whole->data = {first->src[0], first->src[1]};
      whole->op_sel = first->op_sel & 3;
      whole->op_sel_hi = first->op_sel_hi & 3;
      first = whole;
    }
  }
  return first;
}

std::span<const Opcode> opcodes() { return opcode_table; }

const Opcode& find_opcode(std::string_view mnemonic) {
  static const llvm::StringMap<const Opcode*> by_spelling = [] {
    llvm::StringMap<const Opcode*> map(opcode_table.size());
    for (const Opcode& opcode : opcode_table) map.try_emplace(opcode.name, &opcode);
    for (const Opcode& opcode : opcode_table) map.try_emplace(opcode.mnemonic, &opcode);
    return map;
  }();
  static constexpr Opcode unknown{};
  const Opcode* found = by_spelling.lookup(base_name(mnemonic));
  return found != nullptr ? *found : unknown;
}

std::vector<const Form*> forms(const Processor& processor) {
  const FormIndex& index = index_of(processor);
  std::vector<const Form*> result;
  for (const uint16_t number : std::span(index.numbers, index.starts[first_keys.back()])) {
    result.push_back(&form_table[number]);
  }
  return result;
}

std::vector<const Opcode*> opcodes(const Processor& processor) {
  std::vector<const Opcode*> result;
  for (const Form* form : forms(processor)) result.push_back(&opcode_table[form->opcode]);
  std::ranges::sort(result);
  result.erase(std::ranges::unique(result).begin(), result.end());
  return result;
}

}  // namespace gcnkit::isa
