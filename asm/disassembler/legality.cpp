// The rules that an assembler applies to operands, as far as the decoder's table does not hold them already.
#include <algorithm>
#include <bit>

#include "asm/disassembler/instruction_text.hpp"
#include "asm/isa/constants.hpp"

namespace gcnkit::dis {
namespace {

using isa::Encoding;
using isa::Field;
using isa::get_bit;
using isa::get_bits;
using isa::Instruction;
using isa::Operand;
using Kind = Operand::Kind;
namespace reg = isa::reg;

bool overlap(const Operand& a, const Operand& b) {
  return a.kind == b.kind && a.index < b.index + b.dwords && b.index < a.index + a.dwords;
}

bool takes_lds_direct(const Processor& processor, const Instruction& instruction, const Field& field) {
  return field.slot == isa::Slot::src0 && !instruction.sdwa && has(processor, Feature::lds_direct) &&
         !instruction.has(Trait::reversed_sources);
}

bool constant_fits(const Instruction& instruction, const Field& field, const Operand& operand) {
  if (operand.index == reg::literal) {
    return (field.accepts & Field::literal_constant) != 0 && (!is_16_bits(field.type) || instruction.words >> 48 == 0);
  }
  return (field.accepts & Field::inline_constant) != 0;
}

bool operand_fits(const Processor& processor, const Instruction& instruction, const Field& field) {
  const Operand& operand = operand_in(instruction, field.slot);
  const auto accepts = [&](Field::Accepts kind) { return (field.accepts & kind) != 0; };
  if (field.kind == Field::Kind::literal) return !is_16_bits(field.type) || instruction.words >> 48 == 0;
  if (field.kind >= Field::Kind::signed_immediate) return true;
  switch (operand.kind) {
    case Kind::sgpr:
      if (field.kind == Field::Kind::scalar_or_vcc) {
        const unsigned encoded = get_bits(instruction.words, field.shift, field.width);
        if (operand.index == reg::vcc && encoded != 0) return false;
      }
      if (!accepts(Field::sgpr) || !has_name(processor, operand)) return false;
      if (operand.index == reg::m0) return accepts(Field::m0);
      return operand.index < reg::exec || accepts(operand.index == reg::exec ? Field::exec_lo : Field::exec_hi);
    case Kind::special:
      if (operand.index != reg::lds_direct) {
        return accepts(Field::inline_constant) ||
               (accepts(Field::special) && operand.index >= reg::pops_exiting_wave_id);
      }
      return accepts(Field::lds_direct) && takes_lds_direct(processor, instruction, field);
    case Kind::constant:
      if (field.type == isa::Type::f16 && !has(processor, Feature::gcn3_encoding) && instruction.form->size == 8) {
        return false;
      }
      if (instruction.sdwa && field.type == isa::Type::b16 && operand.index == reg::inverse_two_pi) return false;
      if (operand.sext && instruction.has(Trait::scales_by_exponent)) return false;
      return constant_fits(instruction, field, operand);
    default:
      if (has(processor, Feature::aligned_vgpr_tuples) && operand.index % 2 != 0) {
        // A transposing read of 6-bit elements is the one exception.
        const bool is_exempt = instruction.has(Trait::transposes) && operand.dwords == 3;
        if ((operand.dwords > 1 && !is_exempt) || instruction.has(Trait::gws)) return false;
      }
      return accepts(Field::vgpr) || accepts(Field::agpr);
  }
}

/// A vector instruction can read only one scalar register or literal.
bool fits_constant_bus(const Instruction& instruction) {
  Operand first;
  if (instruction.has(Trait::reads_vcc)) first = {.kind = Kind::sgpr, .dwords = 2, .index = reg::vcc};
  if (instruction.has(Trait::reads_m0)) first = {.kind = Kind::sgpr, .dwords = 1, .index = reg::m0};
  for (const Operand& source : instruction.src) {
    const bool is_special = source.kind == Kind::special && source.index != reg::lds_direct;
    if (source.kind != Kind::sgpr && !is_special && !is_literal(source)) continue;
    if (&source == &instruction.src[1] && source.index == reg::m0 && instruction.has(Trait::writes_lane)) continue;
    if (first && (first.index != source.index || first.dwords != source.dwords)) return false;
    first = source;
  }
  return true;
}

bool vector_alu_fits(const Processor& processor, const Instruction& instruction) {
  const Operand& result = instruction.dst;
  const auto& sources = instruction.src;
  if (!has(processor, Feature::matrix_scalar_operands)) {
    if (instruction.has(Trait::matrix) && sources[2].kind == Kind::constant) return false;
    if (instruction.has(Trait::writes_agpr)) return sources[0].kind != Kind::sgpr && sources[0].kind != Kind::special;
  }
  if (instruction.has(Trait::matrix) && result.dwords > 4 && overlap(result, sources[2])) {
    return result.index == sources[2].index;
  }
  if (instruction.has(Trait::quad_sad)) {
    if (std::ranges::any_of(sources, [&](const Operand& source) { return overlap(result, source); })) return false;
  }
  if (instruction.dpp.present && (result.dwords > 1 || sources[0].dwords > 1)) {
    return instruction.dpp.kind() == isa::Dpp::row_newbcast;
  }
  if (instruction.sdwa && instruction.has(Trait::accumulates) && result.select != isa::Select::dword) {
    return false;
  }
  if (instruction.has(Trait::interpolates) && get_bits(instruction.words, instruction.size == 4 ? 10 : 32, 6) > 32) {
    return false;
  }
  if (instruction.has(Trait::moves_attribute)) {
    return (instruction.encoding == Encoding::vintrp ? get_bits(instruction.words, 0, 8)
                                                     : get_bits(instruction.words, 41, 9)) < 3;
  }
  return fits_constant_bus(instruction);
}

/// The text of the whole has room for two VGPRs and their bytes, and for no other bit of the prefix.
bool prefix_fits(const Instruction& instruction) {
  constexpr uint64_t stated = isa::bit_range(11, 2) | isa::bit_range(16, 34) | isa::bit_range(59, 2);
  return (instruction.prefix & ~stated) == 0 && std::ranges::count(instruction.data, Kind::vgpr, &Operand::kind) == 2;
}

bool smem_fits(const Processor& processor, const Instruction& instruction) {
  if (!has(processor, Feature::gcn3_encoding)) return instruction.size == 4 || instruction.words >> 40 != 0;
  return instruction.offset >= 0 || (instruction.sbase.dwords == 2 && !instruction.has(Trait::probes_address));
}

bool image_fits(const Instruction& instruction) {
  const unsigned channels = get_bits(instruction.words, 8, 4);
  if (instruction.has(Trait::image_gather)) return std::has_single_bit(channels) && instruction.dst.dwords != 3;
  if (!instruction.has(Trait::image_atomic)) return true;
  const bool swaps = instruction.has(Trait::compare_swap);
  return channels == 3 || channels == (swaps ? 15 : 1);
}

/// The text names no register for a channel that is off, and a compressed export has two registers.
bool export_fits(const Instruction& instruction) {
  const unsigned target = get_bits(instruction.words, 4, 6), channels = get_bits(instruction.words, 0, 4);
  const bool is_compressed = get_bit(instruction.words, 10);
  if (is_compressed && channels != 0 && channels != 3 && channels != 12 && channels != 15) return false;
  for (unsigned i = 0; i < 4; ++i) {
    if (!get_bit(channels, is_compressed ? 2 * i : i) && get_bits(instruction.words, 32 + 8 * i, 8) != 0) return false;
  }
  return target < 10 || (target >= 12 && target < 16) || target >= 32;
}

}  // namespace

bool assembles_back(const Processor& processor, const Instruction& instruction) {
  const isa::Form& form = *instruction.form;
  const uint64_t stray = (instruction.words ^ form.fixed) & ~form.free;
  if ((form.size == 4 ? static_cast<uint32_t>(stray) : stray) != 0) return false;
  for (const Field& field : form.fields()) {
    if (!operand_fits(processor, instruction, field)) return false;
  }
  if (instruction.has(Trait::matrix_scaled) && !prefix_fits(instruction)) return false;
  if (instruction.encoding <= Encoding::sopp) return true;
  switch (instruction.encoding) {
    case Encoding::smem: return smem_fits(processor, instruction);
    case Encoding::mimg: return image_fits(instruction);
    case Encoding::exp: return export_fits(instruction);
    default: return instruction.encoding > Encoding::vintrp || vector_alu_fits(processor, instruction);
  }
}

}  // namespace gcnkit::dis
