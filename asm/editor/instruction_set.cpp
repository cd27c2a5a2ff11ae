#include "asm/editor/instruction_set.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "asm/assembler/output/source_index.hpp"
#include "asm/disassembler/instruction_text.hpp"
#include "asm/isa/decode.hpp"

namespace gcnkit::editor {
namespace {

using isa::Field;

std::string_view role_of(const isa::Instruction& instruction, isa::Slot slot) {
  switch (slot) {
    case isa::Slot::dst: return "result";
    case isa::Slot::mask_dst: return "lane mask written";
    case isa::Slot::src0: return "source 0";
    case isa::Slot::src1: return "source 1";
    case isa::Slot::src2: return "source 2";
    case isa::Slot::vaddr: return instruction.has(Trait::gws) ? "value" : "address";
    case isa::Slot::sbase:
      return instruction.has(Trait::buffer, Trait::scalar_buffer, Trait::image) ? "descriptor" : "base";
    case isa::Slot::soffset: return "offset";
    case isa::Slot::data0: return instruction.has(Trait::matrix_sparse) ? "index" : "data";
    default: return "second data";
  }
}

std::string choices_of(const Field& field) {
  switch (field.kind) {
    case Field::Kind::vcc: return "vcc";
    case Field::Kind::literal: return "a literal";
    case Field::Kind::signed_immediate: return fmt::format("a signed number of {} bits", field.width);
    case Field::Kind::unsigned_immediate: return fmt::format("a number of {} bits", field.width);
    default: break;
  }
  std::vector<std::string> choices;
  for (const auto& [file, name] : {std::pair{Field::vgpr, "VGPR"}, {Field::agpr, "AGPR"}, {Field::sgpr, "SGPR"}}) {
    if ((field.accepts & file) != 0) {
      choices.push_back(fmt::format("{} {}{}", field.dwords, name, field.dwords == 1 ? "" : "s"));
    }
  }
  if ((field.accepts & Field::inline_constant) != 0) choices.emplace_back("an inline constant");
  if ((field.accepts & Field::literal_constant) != 0) choices.emplace_back("a literal");
  return fmt::to_string(fmt::join(choices, ", or "));
}

std::string implicit_operands(const isa::Instruction& instruction, std::string_view verb,
                              std::initializer_list<std::pair<Trait, std::string_view>> registers) {
  std::vector<std::string_view> names;
  for (const auto& [trait, name] : registers) {
    if (instruction.has(trait)) names.push_back(name);
  }
  return names.empty() ? "" : fmt::format("- also {}: {}\n", verb, fmt::join(names, ", "));
}

/// The translations are code, and no table. So one instruction of each kind is assembled, to see which are taken.
std::vector<std::string_view> try_translations(const Processor& processor) {
  const Processor& written_for = *Target{}.processor;
  std::set<std::string_view> seen;
  for (const isa::Opcode* opcode : isa::opcodes(processor)) seen.insert(opcode->mnemonic);
  std::vector<std::string_view> tried;
  std::string source = ".kernel k\n";
  for (const isa::Form* form : isa::forms(written_for)) {
    if (form->suffix == isa::Suffix::dpp || form->suffix == isa::Suffix::sdwa) continue;
    const auto instruction = plain_instruction(written_for, *form);
    if (!instruction || instruction->lds || !seen.insert(instruction->opcode->mnemonic).second) continue;
    tried.push_back(instruction->opcode->mnemonic);
    source += instruction_text(written_for, *instruction) + '\n';
  }
  source += ".end_kernel\n";
  const as::SourceIndex index = as::index_source({}, source, {.target = Target{&processor}}, "k.s", as::read_text);
  std::vector<std::string_view> taken;
  for (size_t i = 1; i <= tried.size() && i + 1 < index.readings.size(); ++i) {
    if (index.readings[i + 1].first_instruction > index.readings[i].first_instruction) taken.push_back(tried[i - 1]);
  }
  return taken;
}

}  // namespace

std::optional<isa::Instruction> plain_instruction(const Processor& processor, const isa::Form& form) {
  const std::array words{form.fixed, uint64_t{0}};
  return isa::decode(processor, std::as_bytes(std::span(words)), 0);
}

std::string instruction_text(const Processor& processor, const isa::Instruction& instruction,
                             std::string_view branch_target) {
  dis::Text text;
  dis::write_instruction(text, processor, instruction, instruction.has(Trait::branches) ? branch_target : "");
  return text.str();
}

std::string describe_operands(const isa::Instruction& instruction) {
  std::string text;
  for (const Field& field : instruction.form->fields()) {
    text += fmt::format("- {}: {}\n", role_of(instruction, field.slot), choices_of(field));
  }
  using enum Trait;
  return text +
         implicit_operands(instruction, "reads",
                           {{reads_scc, "SCC"}, {reads_vcc, "VCC"}, {reads_exec, "EXEC"}, {reads_m0, "M0"}}) +
         implicit_operands(instruction, "writes", {{writes_scc, "SCC"}, {writes_exec, "EXEC"}, {writes_m0, "M0"}});
}

const std::vector<std::string_view>& translated_mnemonics(const Processor& processor) {
  thread_local std::map<const Processor*, std::vector<std::string_view>> known;
  const auto [entry, is_new] = known.try_emplace(&processor);
  if (is_new) entry->second = try_translations(processor);
  return entry->second;
}

}  // namespace gcnkit::editor
