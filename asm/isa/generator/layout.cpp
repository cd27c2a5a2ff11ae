#include "asm/isa/generator/layout.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "asm/isa/spellings.hpp"

namespace gcnkit::isa::generator {
namespace {

using Kind = Field::Kind;

/// This slot stands for the next source in the order of the text, which is also the order of the meaning.
constexpr Slot source = Slot::src0;
/// This one stands for a field that holds the result of a load and the data of a store.
constexpr Slot result_or_data = static_cast<Slot>(0xff);

/// The operand fields of each encoding, from the manuals' chapters on microcode formats.
std::vector<Field> fields_of(Encoding encoding, Suffix suffix, const Processor& processor) {
  const bool old = !has(processor, Feature::gcn3_encoding);
  constexpr Field scalar_result{Slot::dst, Kind::scalar, 16, 7};
  constexpr Field address{Slot::vaddr, Kind::vector, 32, 8};
  constexpr Field buffer_data{result_or_data, Kind::vector, 40, 8};
  constexpr Field descriptor{Slot::sbase, Kind::scalar_quad, 48, 5};
  constexpr Field returned{Slot::dst, Kind::vector, 56, 8};
  switch (encoding) {
    case Encoding::sop1:
    case Encoding::sop2:
    case Encoding::sopc: return {{source, Kind::scalar, 0, 8}, {source, Kind::scalar, 8, 8}, scalar_result};
    case Encoding::sopk: return {scalar_result};
    case Encoding::sopp: return {};
    case Encoding::smem:
      if (old) {
        return {{Slot::soffset, Kind::scalar, 0, 8},
                {Slot::sbase, Kind::scalar_pair, 9, 6},
                {Slot::dst, Kind::scalar, 15, 7}};
      }
      return {{Slot::sbase, Kind::scalar_pair, 0, 6},
              {result_or_data, Kind::scalar, 6, 7},
              {Slot::soffset, Kind::scalar, 32, 7},
              {Slot::soffset, Kind::scalar, 57, 7}};
    case Encoding::vop1:
    case Encoding::vop2:
    case Encoding::vopc: {
      const Kind kind = suffix == Suffix::sdwa && has(processor, Feature::sdwa_scalar_operands) ? Kind::vector_or_scalar
                                                                                                : Kind::vector;
      return {{source, Kind::source, 0, 9},
              {source, kind, 9, 8},
              {Slot::dst, Kind::vector, 17, 8},
              {source, kind, 32, 8},
              {Slot::mask_dst, Kind::scalar_or_vcc, 40, 8}};
    }
    case Encoding::vop3:
    case Encoding::vop3p:
      return {{Slot::dst, Kind::vector, 0, 8},
              {Slot::mask_dst, Kind::scalar, 8, 7},
              {source, Kind::source, 32, 9},
              {source, Kind::source, 41, 9},
              {source, Kind::source, 50, 9}};
    case Encoding::vintrp: return {{source, Kind::vector, 0, 8}, {Slot::dst, Kind::vector, 18, 8}};
    case Encoding::ds:
      return {address, {Slot::data0, Kind::vector, 40, 8}, {Slot::data1, Kind::vector, 48, 8}, returned};
    case Encoding::mubuf:
    case Encoding::mtbuf: return {address, buffer_data, descriptor, {Slot::soffset, Kind::scalar, 56, 8}};
    case Encoding::mimg: return {address, buffer_data, descriptor, {Slot::soffset, Kind::scalar_quad, 53, 5}};
    case Encoding::exp:
      return {{source, Kind::vector, 32, 8},
              {source, Kind::vector, 40, 8},
              {source, Kind::vector, 48, 8},
              {Slot::data0, Kind::vector, 56, 8}};
    default: return {address, {Slot::data0, Kind::vector, 40, 8}, {Slot::sbase, Kind::scalar, 48, 7}, returned};
  }
}

class Layout {
 public:
  Layout(const Processor& processor, const SurveyedForm& surveyed) : surveyed_(surveyed) {
    split_spelling();
    row_.name = common_name(processor.generation, row_.mnemonic);
    // gfx942 gave opcodes of their own to the loads that had `lds` as a modifier.
    if (named("_load_lds_")) row_.name.erase(row_.name.find("_lds"), 4);
    row_.traits = surveyed.traits + traits_of(row_.name);
    row_.encoding = encoding_of(surveyed.example, processor).value();
    row_.form.size = surveyed.size;
    row_.form.free = surveyed.modifier_bits;
    known_ = fields_of(row_.encoding, row_.form.suffix, processor);
    for (const SurveyedOperand& operand : surveyed.operands) place(operand);
    add_implied_operands();
    drop_unwritable_bits(processor);
    row_.form.fixed = surveyed.example & ~row_.form.free;
  }

  Row row() && { return std::move(row_); }

 private:
  bool named(std::string_view part) const { return row_.mnemonic.find(part) != std::string::npos; }
  bool is(Trait trait) const { return row_.traits.contains(trait); }

  void split_spelling() {
    const std::string_view spelling = surveyed_.spelling;
    row_.mnemonic = base_name(spelling);
    row_.form.suffix =
        static_cast<Suffix>(std::ranges::find(suffixes, spelling.substr(row_.mnemonic.size())) - suffixes);
    // LLVM prints some DPP and SDWA forms without their suffix.
    constexpr uint32_t means_sdwa = 0xf9, means_dpp = 0xfa;
    const uint32_t first_source = get_bit(surveyed_.example, 31) ? 0 : get_bits(surveyed_.example, 0, 9);
    if (first_source == means_sdwa) row_.form.suffix = Suffix::sdwa;
    if (first_source == means_dpp) row_.form.suffix = Suffix::dpp;
  }

  void add(Field field) {
    if (field.slot == source) field.slot = static_cast<Slot>(static_cast<unsigned>(source) + sources_++);
    if (field.type == Type::b64 && row_.mnemonic.ends_with("_i64")) field.type = Type::i64;
    row_.form.free |= bit_range(field.shift, field.width) | (field.bank_bit != 0 ? bit_range(field.bank_bit, 1) : 0);
    row_.form.field_array.at(row_.form.field_count++) = field;
  }

  Field field_of(const SurveyedOperand& operand) const {
    const auto known = std::ranges::find_if(
        known_, [&](const Field& field) { return (bit_range(field.shift, field.width) & operand.register_bits) != 0; });
    if (known == known_.end()) throw std::runtime_error("no field for an operand of " + surveyed_.spelling);
    Field field = *known;
    field.dwords = operand.dwords;
    field.type = operand.type;
    field.accepts = operand.accepts;
    const uint64_t bank = operand.bank_bits & ~bit_range(field.shift, field.width);
    if (bank != 0) field.bank_bit = std::countr_zero(bank);
    if (bank == 0 && (field.accepts & Field::vgpr) != 0) field.accepts &= ~Field::agpr;
    if (field.kind == Kind::vector && (field.accepts & (Field::vgpr | Field::agpr)) == 0) field.kind = Kind::scalar;
    if (row_.encoding == Encoding::mimg && field.slot == result_or_data) field.dwords = 1;    // the least
    if (is(Trait::matrix_formats) && field.slot == source && sources_ < 2) field.dwords = 4;  // the least
    if (is(Trait::matrix_sparse) && field.shift == 50) field.slot = Slot::data0;
    if (is(Trait::gws)) field.dwords = 1;  // LLVM has a pair on gfx90a, to make the register even
    if (field.slot == result_or_data) field.slot = operand.is_result ? Slot::dst : Slot::data0;
    if (field.slot == Slot::dst && is(Trait::compares)) field.slot = Slot::mask_dst;
    if (row_.encoding == Encoding::sopk && !operand.is_result) field.slot = source;
    return field;
  }

  void place(const SurveyedOperand& operand) {
    if (operand.is_literal) {
      add({source, Kind::literal, 32, 32, 0, 1, operand.type});
    } else if (operand.tied_to >= 0) {
      place_tied(operand);
    } else if (operand.register_bits != 0) {
      add(field_of(operand));
    } else if (operand.is_result && is(Trait::compares)) {
      add({Slot::mask_dst, Kind::vcc, 0, 0, 0, 2});
    }
  }

  /// Places a source that LLVM ties to the result, which the instruction therefore reads too.
  void place_tied(const SurveyedOperand& operand) {
    const bool accumulates = is(Trait::accumulates) || row_.encoding == Encoding::sopk;
    if (accumulates && (sources_ == 2 || row_.encoding == Encoding::sopk)) {
      Field field = field_of(surveyed_.operands[operand.tied_to]);
      field.slot = source;
      add(field);
    } else if (is(Trait::atomic)) {
      Field field = field_of(surveyed_.operands[operand.tied_to]);
      field.slot = Slot::data0;
      add(field);
      if (is(Trait::compare_swap)) {
        row_.form.field_array[0].dwords = std::max(field.dwords / 2, 1);  // only the old value
      }
    } else if (row_.form.suffix != Suffix::dpp && row_.form.suffix != Suffix::sdwa && !is(Trait::swaps_registers)) {
      row_.traits.add(Trait::merges);
    }
  }

  /// LLVM's encoder takes these bits, so the survey thinks them free, but no text can set them.
  void drop_unwritable_bits(const Processor& processor) {
    uint64_t& free = row_.form.free;
    if (row_.encoding == Encoding::mimg) {
      free &= ~(bit_range(0, 8) | (has(processor, Feature::gcn3_encoding) ? 0 : bit_range(63, 1)));
    }
    if (row_.encoding == Encoding::flat) {
      free &= ~(has(processor, Feature::flat_segments) ? bit_range(12, 1) : bit_range(0, 13));
    }
    if (row_.encoding == Encoding::smem && has(processor, Feature::gcn3_encoding) &&
        !has(processor, Feature::smem_signed_offset)) {
      free &= ~bit_range(52, 1);
    }
    if (is(Trait::interpolates) && row_.encoding == Encoding::vop3) free &= ~bit_range(11, 4);
    if (is(Trait::starts_indexing)) free &= ~bit_range(12, 4);
    if (is(Trait::sets_index_mode) && !is(Trait::starts_indexing)) free &= ~bit_range(4, 12);
  }

  void add_implied_operands() {
    if (surveyed_.writes_vcc && !std::ranges::count(row_.form.fields(), Slot::mask_dst, &Field::slot)) {
      add({Slot::mask_dst, Kind::vcc, 0, 0, 0, 2});
    }
    if (is(Trait::reads_vcc) && row_.encoding == Encoding::vop2) {
      add({source, Kind::vcc, 0, 0, 0, 2});
      row_.traits.remove(Trait::reads_vcc);
    }
    // v_pk_fmac_f16 is the one accumulator whose result LLVM does not tie.
    if (is(Trait::accumulates) && sources_ == 2) {
      Field field = row_.form.field_array[0];
      field.slot = source;
      add(field);
    }
    if (is(Trait::short_constant)) {
      add({source, named("_u32") ? Kind::unsigned_immediate : Kind::signed_immediate, 0, 16, 0, 1});
    }
    if (named("s_setreg_imm32")) add({source, Kind::literal, 32, 32, 0, 1});
    if (is(Trait::starts_indexing)) add({source, Kind::unsigned_immediate, 8, 4, 0, 1});
    // A load shares its opcode with the form that loads into LDS, which Instruction::lds marks.
    if (named("_load_")) row_.traits = row_.traits - EnumSet{Trait::stores, Trait::reads_m0};
  }

  const SurveyedForm& surveyed_;
  std::vector<Field> known_;
  Row row_;
  unsigned sources_ = 0;
};

}  // namespace

Row lay_out(const Processor& processor, const SurveyedForm& surveyed) { return Layout(processor, surveyed).row(); }

}  // namespace gcnkit::isa::generator
