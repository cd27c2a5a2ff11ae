#include "asm/disassembler/listing.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "asm/assembler/text/cursor.hpp"
#include "asm/disassembler/instruction_text.hpp"
#include "asm/isa/counters.hpp"
#include "asm/isa/decode.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::dis {
namespace {

using isa::Instruction;

constexpr size_t comment_column = 64;
constexpr uint64_t bytes_per_mark = 256;
constexpr size_t flushed_bytes = 64 << 10;
/// A text that outgrows this gets room for the whole budget at once, since growing again would hold it twice.
constexpr size_t most_copied_bytes = 256 << 20;

uint32_t word_at(std::span<const std::byte> image, uint64_t address) {
  uint32_t word = 0;
  std::memcpy(&word, &image[address], sizeof word);
  return word;
}

/// Calls `visit(address, instruction)` for each instruction, and with none for each other whole word, until that
/// returns false.
template <class Visit>
uint64_t sweep(const Processor& processor, std::span<const std::byte> image, Extent code, Visit visit) {
  uint64_t address = code.first;
  while (address % 4 == 0 && address + 4 <= code.end) {
    const auto instruction = isa::decode(processor, image.subspan(address, code.end - address), address);
    if (!visit(address, instruction)) return code.end;
    address += instruction ? instruction->size : 4;
  }
  return address;
}

/// Fills the room after code: s_nop 0, or zeros.
bool is_padding(std::span<const std::byte> image, Extent bytes) {
  for (; bytes.first + 4 <= bytes.end; bytes.first += 4) {
    if (const uint32_t word = word_at(image, bytes.first); word != isa::nop_word && word != 0) return false;
  }
  return bytes.first == bytes.end;
}

void write_address_comment(Text& text, size_t line_start, std::span<const std::byte> image, Extent words) {
  static const std::string spaces(comment_column, ' ');
  text << std::string_view(spaces).substr(std::min(text.size() - line_start, comment_column - 1));
  text.format(FMT_COMPILE("// {:06x}:"), words.first);
  for (uint64_t at = words.first; at < words.end; at += 4) text.format(FMT_COMPILE(" {:08x}"), word_at(image, at));
}

}  // namespace

Listing::Mark& Listing::mark(uint64_t address, std::string_view lines) {
  const auto [entry, is_new] = marks_.try_emplace(address);
  memory_.add((is_new ? bytes_per_mark : 0) + 2 * lines.size());
  entry->second.text += lines;
  return entry->second;
}

Listing::Mark& Listing::define(uint64_t address, const std::string& name, std::string_view heading) {
  Mark& found = mark(address);
  memory_.add(2 * (sizeof(std::string) + name.size() + heading.size()));
  found.heading += heading;
  found.names.push_back(name);
  if (found.label.empty() && is_plain(name)) found.label = name;
  return found;
}

const std::string& Listing::label(uint64_t address) {
  Mark& found = mark(address);
  if (found.label.empty()) define(address, fmt::format(".L{:x}", address), "");
  return found.label;
}

void Listing::spell_number(uint64_t address, std::string expression) {
  memory_.add(bytes_per_mark + expression.size());
  expressions_[address] = std::move(expression);
}

void Listing::remark(uint64_t address, std::string comment) {
  memory_.add(bytes_per_mark + comment.size());
  remarks_[address] = std::move(comment);
}

void Listing::precede(uint64_t address, std::string_view directive) {
  memory_.add(bytes_per_mark + 2 * directive.size());
  directives_[address].append(directive) += '\n';
}

void Listing::fix_layout(uint64_t anchor) {
  label(anchor);
  mark(anchor).is_shared = true;
  anchor_ = anchor;
}

std::optional<uint64_t> Listing::kernel_at(uint64_t address) const {
  const auto next = kernels_.upper_bound(address);
  if (next == kernels_.begin()) return std::nullopt;
  const auto [start, end] = *std::prev(next);
  return address < end ? std::optional(start) : std::nullopt;
}

const std::string& Listing::refer(uint64_t from, uint64_t to) {
  mark(to).is_shared |= kernel_at(from) != kernel_at(to);
  return label(to);
}

template <class OnMark, class OnBytes>
void Listing::walk(Extent extent, OnMark on_mark, OnBytes on_bytes) const {
  uint64_t address = extent.first;
  for (auto mark = marks_.lower_bound(address); mark != marks_.end() && mark->first < extent.end; ++mark) {
    if (mark->first > address) on_bytes(Extent{address, mark->first});
    if (mark->first >= address) {
      on_mark(mark->first, mark->second);
    } else if (!mark->second.label.empty()) {  // inside what an earlier mark covers
      on_mark(address, Mark{.text = fmt::format("{} = . - {}\n", mark->second.label, address - mark->first)});
    }
    address = std::max(address, mark->first + mark->second.covers);
  }
  if (address < extent.end) on_bytes(Extent{address, extent.end});
}

Listing::Unlabelled Listing::find_labels(Extent code) {
  Unlabelled rest;
  std::vector<std::pair<uint64_t, uint64_t>> branches;
  std::vector<bool> is_start((code.end - code.first + 3) / 4);
  const auto visit = [&](uint64_t address, const std::optional<Instruction>& instruction) {
    is_start[(address - code.first) / 4] = true;
    if (instruction && instruction->has(Trait::gets_pc)) rest.pc_readers.push_back(address);
    if (!instruction || !instruction->has(Trait::branches)) return true;
    branches.emplace_back(address, instruction->branch_target());
    if (!assembles_back(processor_, *instruction)) rest.branches.push_back(address);
    return true;
  };
  walk(code, [](uint64_t, const Mark&) {}, [&](Extent part) { sweep(processor_, image_, part, visit); });
  for (const auto& [from, target] : branches) {
    if (code.contains(target) && is_start[(target - code.first) / 4]) {
      refer(from, target);
      marks_[target].is_code = true;
    } else {
      rest.branches.push_back(from);
    }
  }
  return rest;
}

void Listing::write_distance(uint64_t address) {
  if (!anchor_) return;
  text_ << ".assert_distance " << marks_.at(*anchor_).label << ", ., " << static_cast<int64_t>(address - *anchor_);
  end_line();
}

void Listing::write_run_of_data(Extent bytes) {
  write_distance(bytes.first);
  write_bytes(bytes);
}

void Listing::write_mark(uint64_t address, const Mark& mark) {
  text_ << mark.heading;
  for (const std::string& name : mark.names) {
    const bool leaves_kernel = mark.is_shared && kernel_at(address);
    leaves_kernel ? text_ << ".equiv " << name << ", .\n" : text_ << name << ":\n";
  }
  text_ << mark.text;
}

void Listing::write_bytes(Extent bytes) {
  constexpr uint64_t bytes_per_line = 16;
  for (uint64_t address = bytes.first; address < bytes.end;) {
    const auto rest = image_.subspan(address, bytes.end - address);
    const uint64_t zeros =
        std::ranges::find_if(rest, [](std::byte each) { return each != std::byte{}; }) - rest.begin();
    if (zeros >= bytes_per_line || zeros == rest.size()) {
      const uint64_t count = zeros == rest.size() ? zeros : zeros / 4 * 4;
      text_ << "  .zero " << count;
      address += count;
    } else if (address % 4 != 0 || rest.size() < 4) {
      text_ << "  .byte " << Hex{std::to_integer<uint64_t>(image_[address++])};
    } else {
      const uint64_t end = address + std::min(rest.size() / 4 * 4, bytes_per_line);
      for (const char* lead = "  .long "; address < end; address += 4) {
        text_.format(FMT_COMPILE("{}0x{:08x}"), std::exchange(lead, ", "), word_at(image_, address));
      }
    }
    end_line();
  }
}

std::string_view Listing::symbol_for(const Instruction& instruction) const {
  if (instruction.has(Trait::branches)) {
    const auto target = marks_.find(instruction.branch_target());
    return target == marks_.end() || !target->second.is_code ? std::string_view() : target->second.label;
  }
  const auto literal = expressions_.find(instruction.address);
  return literal == expressions_.end() ? std::string_view() : literal->second;
}

void Listing::write_line(uint64_t address, const std::optional<Instruction>& instruction) {
  const Extent words{address, address + (instruction ? instruction->size : 4)};
  write_distance(address);
  if (const auto lines = directives_.find(address); lines != directives_.end()) text_ << lines->second;
  const size_t line_start = text_.size();
  text_ << "  ";
  if (!instruction || !assembles_back(processor_, *instruction)) {
    text_.format(FMT_COMPILE("{} 0x{:08x}"), instruction && options_.short_form ? ".inst" : ".long",
                 word_at(image_, address));
    for (uint64_t at = address + 4; at < words.end; at += 4) {
      text_.format(FMT_COMPILE(", 0x{:08x}"), word_at(image_, at));
    }
    if (instruction) text_ << "  // ";
  }
  if (instruction) write_instruction(text_, processor_, *instruction, symbol_for(*instruction));
  if (options_.addresses) write_address_comment(text_, line_start, image_, words);
  if (const auto comment = remarks_.find(address); comment != remarks_.end()) text_ << "  // " << comment->second;
  end_line();
}

/// Padding that nothing runs is left out, and an alignment keeps what follows it in its place. A fixed layout keeps it
/// as data. `end` is where the caller's code ends.
bool Listing::passes_padding(Extent rest, uint64_t end) {
  constexpr uint64_t longest_gap = 64;
  if (!is_padding(image_, rest)) return false;
  if (anchor_) {
    write_bytes(rest);
    return true;
  }
  if (rest.end == end) return true;
  const uint64_t size = rest.end - rest.first, alignment = std::gcd<uint64_t>(rest.end, object::kernel_alignment);
  if (size >= alignment && size < longest_gap) return false;
  text_ << ".p2align " << std::countr_zero(alignment) << '\n';
  return true;
}

void Listing::write_instructions(Extent code, uint64_t end, const CodeObject* source_of_lines) {
  SourceLocation last;
  const auto visit = [&](uint64_t address, const std::optional<Instruction>& instruction) {
    if (!falls_through_ && options_.short_form && passes_padding({address, code.end}, end)) return false;
    falls_through_ = !instruction || isa::falls_through(instruction->opcode->flow);
    const auto place = source_of_lines != nullptr ? source_of_lines->source_location(address) : std::nullopt;
    if (place && (place->line != last.line || place->file != last.file)) {
      text_.format(FMT_COMPILE("  // {}:{}\n"), printable(place->file), place->line);
      last = *place;
    }
    write_line(address, instruction);
    return true;
  };
  write_bytes({sweep(processor_, image_, code, visit), code.end});
}

void Listing::write_code(Extent code, const CodeObject* source_of_lines) {
  bool is_data = false;
  const auto on_mark = [&](uint64_t address, const Mark& mark) {
    is_data = mark.is_data;
    falls_through_ |= mark.is_code || mark.is_data;
    write_mark(address, mark);
  };
  falls_through_ = kernels_.contains(code.first) || !kernel_at(code.first - 1);
  walk(code, on_mark,
       [&](Extent part) { is_data ? write_run_of_data(part) : write_instructions(part, code.end, source_of_lines); });
}

void Listing::write_data(Extent data) {
  walk(data, std::bind_front(&Listing::write_mark, this), std::bind_front(&Listing::write_run_of_data, this));
}

void Listing::end_line() {
  text_ << '\n';
  if (text_.size() >= flushed_bytes) flush();
}

void Listing::flush() {
  memory_.add(text_.size());
  if (const size_t size = finished_.size() + text_.size(); size > finished_.capacity()) {
    const Claim copy(budget_, finished_.size());
    finished_.reserve(size > most_copied_bytes ? Budget::default_bytes : size);
  }
  finished_ += text_.view();
  text_.clear();
}

std::string Listing::finish() && {
  flush();
  return std::move(finished_);
}

bool is_plain(std::string_view name) {
  return !name.empty() && as::starts_name(name.front()) && std::ranges::all_of(name, as::is_word_character);
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

}  // namespace gcnkit::dis
