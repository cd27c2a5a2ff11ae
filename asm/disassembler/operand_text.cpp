#include "asm/disassembler/instruction_text.hpp"

#include <algorithm>

#include "asm/isa/constants.hpp"
#include "asm/isa/operand_rules.hpp"

namespace gcnkit::dis {
namespace {

using isa::Operand;
namespace reg = isa::reg;

constexpr unsigned xnack_mask = 104, trap_base = 108, trap_memory = 110;

/// gfx9 gave the registers of the trap handler's two addresses to its temporaries.
unsigned first_trap_temporary(const Processor& processor) {
  return has(processor, Feature::sixteen_ttmps) ? trap_base : trap_memory + 2;
}

/// The name of the pair that a scalar register belongs to, if it is not a numbered one.
std::string_view pair_name(const Processor& processor, unsigned number) {
  const unsigned pair = number & ~1U;
  if (pair == reg::vcc) return "vcc";
  if (pair == reg::exec) return "exec";
  if (pair == processor.addressable_sgprs()) return has(processor, Feature::flat) ? "flat_scratch" : "";
  if (pair == xnack_mask) return processor.has_xnack ? "xnack_mask" : "";
  if (pair >= trap_base && pair < first_trap_temporary(processor)) return pair == trap_base ? "tba" : "tma";
  return "";
}

void write_range(Text& text, std::string_view file, unsigned first, unsigned count) {
  if (count == 1) {
    text << file << first;
  } else {
    text << file << '[' << first << ':' << first + count - 1 << ']';
  }
}

void write_scalar(Text& text, const Processor& processor, const Operand& operand) {
  const unsigned number = operand.index;
  if (number >= first_trap_temporary(processor) && number < reg::m0) {
    write_range(text, "ttmp", number - first_trap_temporary(processor), operand.dwords);
  } else if (number < processor.addressable_sgprs() || !has_name(processor, operand)) {
    write_range(text, "s", number, operand.dwords);
  } else if (number == reg::m0) {
    text << "m0";
  } else {
    text << pair_name(processor, number) << (operand.dwords == 2 ? "" : number % 2 == 0 ? "_lo" : "_hi");
  }
}

/// Whether the assembler would make an inline constant of a literal's text.
bool could_be_inline(uint64_t bits, isa::Type type) {
  const auto integer = isa::is_64_bits(type)   ? static_cast<int64_t>(bits)
                       : isa::is_16_bits(type) ? static_cast<int16_t>(bits)
                                               : static_cast<int32_t>(bits);
  if (isa::is_inline_integer(integer)) return true;
  for (unsigned number = reg::one_half; number <= reg::inverse_two_pi; ++number) {
    if (bits == isa::float_constant(number, type)) return true;
  }
  return false;
}

void write_constant(Text& text, const Operand& operand, isa::Type type) {
  constexpr std::string_view floats[] = {"0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"};
  if (operand.index <= reg::minus_sixteen) {
    text << isa::integer_constant(operand.index);
  } else if (operand.index != reg::literal) {
    text << floats[operand.index - reg::one_half];
    if (operand.index == reg::inverse_two_pi && isa::is_64_bits(type)) text << "309189532";
  } else {
    const uint32_t word = type == isa::Type::f64 ? operand.bits >> 32 : operand.bits;
    const bool is_forced =
        could_be_inline(word, type) || (type == isa::Type::f64 && could_be_inline(operand.bits, type));
    text << (is_forced ? "lit(" : "") << Hex{word} << (is_forced ? ")" : "");
  }
}

std::string_view special_name(unsigned number) {
  constexpr std::string_view apertures[] = {"src_shared_base", "src_shared_limit", "src_private_base",
                                            "src_private_limit", "src_pops_exiting_wave_id"};
  constexpr std::string_view flags[] = {"src_vccz", "src_execz", "src_scc", "src_lds_direct"};
  return number >= reg::vccz ? flags[number - reg::vccz] : apertures[number - reg::shared_base];
}

}  // namespace

bool has_name(const Processor& processor, const Operand& scalar) {
  const unsigned end = scalar.index + scalar.dwords;
  if (scalar.index % isa::scalar_alignment(scalar.dwords) != 0) return false;
  if (end <= processor.addressable_sgprs()) return true;
  if (scalar.index >= first_trap_temporary(processor) && end <= reg::m0) return true;
  if (scalar.index == reg::m0) return scalar.dwords == 1;
  return scalar.dwords <= 2 && !pair_name(processor, scalar.index).empty();
}

void write_operand(Text& text, const Processor& processor, const Operand& operand, isa::Type type) {
  switch (operand.kind) {
    case Operand::Kind::none: text << "off"; break;
    case Operand::Kind::sgpr: write_scalar(text, processor, operand); break;
    case Operand::Kind::vgpr: write_range(text, "v", operand.index, operand.dwords); break;
    case Operand::Kind::agpr: write_range(text, "a", operand.index, operand.dwords); break;
    case Operand::Kind::constant: write_constant(text, operand, type); break;
    case Operand::Kind::special: text << special_name(operand.index); break;
  }
}

}  // namespace gcnkit::dis
