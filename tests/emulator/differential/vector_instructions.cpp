#include <array>
#include <bit>

#include <fmt/format.h>

#include "tests/emulator/differential/instructions.hpp"

namespace gcnkit::test {
namespace {

using Form = VectorInstruction::Form;

constexpr std::array select_names{"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"};

unsigned width_of(Operand::Select select) { return select == Operand::dword ? 32 : select >= Operand::word0 ? 16 : 8; }
unsigned start_of(Operand::Select select) { return select == Operand::dword ? 0 : select % 4 * width_of(select); }
uint32_t mask_of(Operand::Select select) { return ~0U >> (32 - width_of(select)) << start_of(select); }

uint32_t sign_extended(uint32_t value, unsigned width) {
  return static_cast<int32_t>(value << (32 - width)) >> (32 - width);
}

std::string text_of(const Operand& operand, Type type, bool with_modifiers = true) {
  if (operand.kind == Operand::constant) {
    return type.is_real() && operand.number != 0 ? fmt::format("{:.1f}", operand.number / 2.0)
                                                 : std::to_string(operand.number);
  }
  const char file = operand.kind == Operand::vgpr ? 'v' : 's';
  std::string text = type.bits == 64 || type.bits == 1
                         ? fmt::format("{}[{}:{}]", file, operand.number, operand.number + 1)
                         : fmt::format("{}{}", file, operand.number);
  if (!with_modifiers) return text;
  return fmt::format("{0}{1}{2}{1}", operand.neg ? "-" : "", operand.abs ? "|" : "",
                     operand.sext ? "sext(" + text + ")" : text);
}

std::string text_of(const VectorInstruction& instruction) {
  const auto& [operation, result, sources, form, clamp, unused, shift] = instruction;
  const char* suffix = form == Form::sdwa ? "_sdwa" : form == Form::row_shift ? "_dpp" : "";
  std::string text = fmt::format("v_{}{}{} {}{}", form == Form::packed ? "pk_" : "", operation->name, suffix,
                                 text_of(result, operation->result), operation->has(Operation::carries) ? ", vcc" : "");
  std::vector<int> low, high, negated;
  for (size_t i = 0; i < sources.size(); ++i) {
    text += ", " + text_of(sources[i], operation->sources[i], form != Form::packed);
    low.push_back(sources[i].select == Operand::word1 ? 1 : 0);
    high.push_back(sources[i].select_for_high == Operand::word1 ? 1 : 0);
    negated.push_back(sources[i].neg ? 1 : 0);
  }
  if (form == Form::packed) {
    text += fmt::format(" op_sel:[{}] op_sel_hi:[{}]", fmt::join(low, ","), fmt::join(high, ","));
    if (operation->result.is_real()) text += fmt::format(" neg_lo:[{0}] neg_hi:[{0}]", fmt::join(negated, ","));
  } else if (operation->has(Operation::selects)) {
    text += fmt::format(" op_sel:[{},{:d}]", fmt::join(low, ","), result.select == Operand::word1);
  }
  if (clamp) text += " clamp";
  if (form == Form::row_shift) text += fmt::format(" row_shr:{} row_mask:0xf bank_mask:0xf bound_ctrl:0", shift);
  if (form == Form::sdwa) {
    text += fmt::format(" dst_sel:{} dst_unused:UNUSED_{}", select_names[result.select],
                        std::array{"PAD", "SEXT", "PRESERVE"}[unused]);
    for (size_t i = 0; i < sources.size(); ++i) {
      text += fmt::format(" src{}_sel:{}", i, select_names[sources[i].select]);
    }
  }
  return text + "\n";
}

uint64_t raw_value(const Wave& wave, const Operand& operand, Type type, unsigned lane) {
  const unsigned number = operand.number;
  if (operand.kind == Operand::sgpr) return wave.pair(number) & (type.bits == 64 ? type.mask() : ~0U);
  if (operand.kind == Operand::vgpr) {
    return wave.vgprs[number][lane] | (type.bits == 64 ? uint64_t{wave.vgprs[number + 1][lane]} << 32 : 0);
  }
  if (!type.is_real()) return int64_t{operand.number};
  const uint64_t as_double = std::bit_cast<uint64_t>(operand.number / 2.0);
  if (type.bits == 64) return as_double;
  const uint64_t as_float = std::bit_cast<uint32_t>(static_cast<float>(operand.number) / 2);
  return type.bits == 32 ? as_float
                         : std::bit_cast<uint16_t>(static_cast<_Float16>(static_cast<float>(operand.number) / 2));
}

/// One result, or with `is_high` the upper one of a packed pair.
std::optional<uint64_t> result_in(const Wave& wave, const VectorInstruction& instruction, unsigned lane, bool is_high) {
  std::array<uint64_t, 3> values{};
  for (size_t i = 0; i < instruction.sources.size(); ++i) {
    const Operand& source = instruction.sources[i];
    const Type type = instruction.operation->sources[i];
    const unsigned shift = i == 0 ? instruction.shift : 0;
    const bool has_source = lane % 16 >= shift && (wave.exec >> (lane - shift) & 1) != 0;
    uint64_t value = has_source ? raw_value(wave, source, type, lane - shift) : 0;
    if (const Operand::Select select = is_high ? source.select_for_high : source.select; select != Operand::dword) {
      value = (value & mask_of(select)) >> start_of(select);
      if (source.sext) value = sign_extended(value, width_of(select));
    }
    const uint64_t sign = uint64_t{1} << (type.bits - 1);
    values[i] = (source.abs ? value & ~sign : value) ^ (source.neg ? sign : 0);
  }
  return instruction.operation->evaluate(values, instruction.clamp, wave.denormals);
}

/// A result of at most 32 bits, in its place in the register.
uint32_t placed(const VectorInstruction& instruction, uint32_t value, uint32_t old) {
  Operand::Select select = instruction.result.select;
  const bool keeps = instruction.operation->has(Operation::selects) && instruction.operation->result.bits == 16;
  if (keeps && select == Operand::dword) select = Operand::word0;
  if (instruction.unused == VectorInstruction::sext) return sign_extended(value, width_of(select)) << start_of(select);
  const uint32_t kept = keeps || instruction.unused == VectorInstruction::preserve ? old & ~mask_of(select) : 0;
  return kept | (value << start_of(select) & mask_of(select));
}

void execute(const VectorInstruction& instruction, Wave& wave) {
  const Wave before = wave;
  const unsigned bits = instruction.operation->result.bits, number = instruction.result.number;
  uint64_t mask = 0;
  wave.each_active([&](unsigned lane) {
    const auto low = result_in(before, instruction, lane, false);
    const auto high = instruction.form == Form::packed ? result_in(before, instruction, lane, true) : 0;
    if (!low || !high) {
      wave.unsettled |= uint64_t{1} << lane;
    } else if (bits == 1) {
      mask |= *low << lane;
    } else if (bits == 64) {
      wave.vgprs[number][lane] = *low;
      wave.vgprs[number + 1][lane] = *low >> 32;
    } else {
      uint32_t& word = wave.vgprs[number][lane];
      word = instruction.form == Form::packed ? *low | *high << 16 : placed(instruction, *low, word);
    }
  });
  if (bits == 1) wave.set_pair(number, mask);
}

}  // namespace

Step step_of(const VectorInstruction& instruction) {
  return {text_of(instruction), [instruction](Wave& wave) { execute(instruction, wave); }};
}

}  // namespace gcnkit::test
