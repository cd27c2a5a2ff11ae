#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "asm/assembler/text/cursor.hpp"
#include "asm/editor/answers.hpp"
#include "asm/editor/instruction_set.hpp"
#include "asm/editor/names.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/spellings.hpp"
#include "asm/support/utf8.hpp"

namespace gcnkit::editor {
namespace {

constexpr size_t most_instructions = 24;
constexpr size_t most_meanings = 8;
constexpr int most_comment_lines = 12;

/// Markdown leaves the text alone if the fence is longer than any that the text has.
std::string code_block(const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += fence;
  return fmt::format("{0}gcn\n{1}{0}\n\n", fence, text);
}

/// The line of a definition, with the comment above it.
std::string declaration(const View& view, as::Place place) {
  const Lines lines = view.lines_of(place.file);
  const int last = static_cast<int>(place.line) - 1;
  const auto is_comment = [&](int line) {
    return !as::trim(lines[line]).empty() && as::trim(without_comment(lines[line])).empty();
  };
  int first = last;
  while (last - first < most_comment_lines && is_comment(first - 1)) --first;
  std::string text;
  for (int line = first; line <= last; ++line) text.append(as::trim(lines[line]).substr(0, 200)) += '\n';
  return code_block(text);
}

std::string describe_name(const View& view, const std::vector<const Definition*>& meanings) {
  const Definition& first = *meanings.front();
  std::vector<std::string> values;
  for (const Definition* each : meanings | std::views::take(most_meanings)) {
    values.push_back(fmt::format(fmt::runtime(each->value.reg ? "`{}`" : "{}"), value_text(*each)));
  }
  if (meanings.size() > most_meanings) values.emplace_back("and so on");
  std::string text = fmt::format("`{}` is {}{}", first.name.substr(0, first.name.find('#')),
                                 values.size() > 1 ? "in turn " : "", fmt::join(values, ", "));
  if (first.value.reg.variable != 0 && !view.index.object) text += ", which may change once the errors are mended";
  text += "\n\n";
  return first.place.line == 0 ? text : text + declaration(view, place_of_name(view, first));
}

/// The code of a line's first reading, with that of the macro or the file that it calls.
struct LineCode {
  LineCode(const View& view, int line) {
    const SourceIndex& index = view.index;
    const std::vector<size_t> readings = readings_of(view, line);
    times = readings.size();
    if (readings.empty() || !index.object) return;
    const SourceIndex::Reading& own = index.readings[readings.front()];
    // Calls are numbered as they are made, so those within this one have higher numbers than its line has.
    const auto end = std::find_if(index.readings.begin() + readings.front() + 1, index.readings.end(),
                                  [&](const auto& each) { return each.place.expansion <= own.place.expansion; });
    count = (end == index.readings.end() ? index.instructions.size() : end->first_instruction) - own.first_instruction;
    for (const auto& each :
         std::span(index.instructions).subspan(own.first_instruction, std::min(count, most_instructions))) {
      const uint64_t address = index.section_addresses[each.section] + each.offset;
      if (const auto decoded = isa::decode(*index.target.processor, index.object->image().subspan(address), address)) {
        shown.emplace_back(*decoded, each.is_inserted);
      }
    }
    for (auto [cause, last] = index.causes.equal_range(own.place); cause != last; ++cause) causes.insert(cause->second);
  }

  size_t times = 0;
  size_t count = 0;
  std::vector<std::pair<isa::Instruction, bool>> shown;  ///< each with whether it was inserted
  std::set<as::Place> causes;
};

std::string describe_code(const View& view, std::string_view statement, const LineCode& code) {
  if (code.shown.empty()) return "";
  statement = as::trim(without_comment(statement));
  const std::string_view last_word = word_at(statement, statement.data() + statement.size());
  const bool is_branch = isa::find_opcode(as::lower_case(leading_word(statement))).has(Trait::branches);
  std::string listing;
  for (const auto& [instruction, is_inserted] : code.shown) {
    listing += instruction_text(*view.index.target.processor, instruction, is_branch ? last_word : "");
    listing += is_inserted ? "  // inserted\n" : "\n";
  }
  if (code.count > code.shown.size()) listing += fmt::format("// and {} more\n", code.count - code.shown.size());
  if (code.times > 1) listing += fmt::format("// This is the first of {} expansions.\n", code.times);
  for (const as::Place cause : code.causes) {
    const std::string file = std::filesystem::path(view.index.files[cause.file].name).filename();
    listing += fmt::format("// It waits for line {}{}: {}\n", cause.line, cause.file == view.file ? "" : " of " + file,
                           as::trim(without_comment(view.lines_of(cause.file)[static_cast<int>(cause.line) - 1])));
  }
  return code_block(listing);
}

/// The instruction as it was encoded if it was, and otherwise its most general form.
std::optional<isa::Instruction> instruction_called(const Processor& processor, std::string_view mnemonic,
                                                   const LineCode& code) {
  const std::string_view name = isa::find_opcode(mnemonic).name;
  for (const auto& [instruction, is_inserted] : code.shown) {
    if (!is_inserted && instruction.name() == name) return instruction;
  }
  const isa::Form* best = nullptr;
  for (const isa::Form* form : isa::forms(processor)) {
    if (isa::opcodes()[form->opcode].mnemonic != isa::base_name(mnemonic)) continue;
    const auto rank = [](const isa::Form* each) {
      return std::tuple(each->suffix <= isa::Suffix::e64, each->suffix, each->field_count);
    };
    if (best == nullptr || rank(form) > rank(best)) best = form;
  }
  return best != nullptr ? plain_instruction(processor, *best) : std::nullopt;
}

std::string describe_instruction(const Processor& processor, const isa::Instruction& instruction,
                                 const CostText& cost_of) {
  const std::string cost = cost_of ? cost_of(processor, instruction.opcode->mnemonic) : "";
  return fmt::format("`{}` on {}: {} bytes{}{}\n\n{}\n", instruction.opcode->mnemonic, processor.name, instruction.size,
                     cost.empty() ? "" : ", ", cost, describe_operands(instruction));
}

std::string describe_kernel(const View& view, std::string_view name) {
  if (!view.index.object) return "";
  const auto kernels = view.index.object->kernels();
  const auto kernel = std::ranges::find(kernels, name, &KernelInfo::name);
  if (kernel == kernels.end()) return "";
  return fmt::format("`{}` is a kernel for {}, with {} VGPRs, {} SGPRs and {} bytes of LDS\n\n", name,
                     view.index.target.processor->name, kernel->vgpr_count, kernel->sgpr_count,
                     kernel->descriptor.group_segment_fixed_size);
}

}  // namespace

std::optional<lsp::Hover> hover(const View& view, lsp::Position position, const CostText& cost_of) {
  const std::string_view line = view.lines[position.line], word = word_at(line, view.lines.at(position));
  if (word.empty() || word.data() >= line.data() + without_comment(line).size()) return std::nullopt;
  const Processor& processor = *view.index.target.processor;
  const LineCode code(view, position.line);
  const auto meanings =
      is_macro_parameter(line, word) ? std::vector<const Definition*>{} : resolve(view, position.line, word);

  std::string text = meanings.empty() ? "" : describe_kernel(view, word);
  if (text.empty() && !meanings.empty()) text = describe_name(view, meanings);
  if (meanings.empty() && word.data() == leading_word(line).data()) {
    if (const auto instruction = instruction_called(processor, as::lower_case(word), code)) {
      text = describe_instruction(processor, *instruction, cost_of);
    }
  }
  text += describe_code(view, line, code);
  if (text.empty()) return std::nullopt;
  lsp::Hover result(view.lines.range(position.line, word));
  result.contents.value = valid_utf8(text.substr(0, text.find_last_not_of('\n') + 1));
  return result;
}

}  // namespace gcnkit::editor
