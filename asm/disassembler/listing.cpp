#include "asm/disassembler/listing.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "asm/disassembler/instruction_text.hpp"
#include "asm/isa/decode.hpp"

namespace gcnkit::dis {
namespace {

using isa::Instruction;

constexpr size_t comment_column = 64;
constexpr uint64_t bytes_per_mark = 144;
constexpr size_t flushed_bytes = 64 << 10;
/// A text that outgrows this gets room for the whole budget at once, since growing again would hold it twice.
constexpr size_t most_copied_bytes = 256 << 20;

uint32_t word_at(std::span<const std::byte> image, uint64_t address) {
  uint32_t word = 0;
  std::memcpy(&word, &image[address], sizeof word);
  return word;
}

/// Calls `visit(address, instruction)` for each instruction, and with none for each other whole word.
template <class Visit>
uint64_t sweep(const Processor& processor, std::span<const std::byte> image, Extent code, Visit visit) {
  uint64_t address = code.first;
  while (address % 4 == 0 && address + 4 <= code.end) {
    const auto instruction = isa::decode(processor, image.subspan(address, code.end - address), address);
    visit(address, instruction);
    address += instruction ? instruction->size : 4;
  }
  return address;
}

/// The address that s_getpc_b64 at `address` and the two additions after it compute.
std::optional<uint64_t> computed_address(const Processor& processor, std::span<const std::byte> code,
                                         const Instruction& getpc) {
  uint64_t sum = getpc.next_address();
  for (unsigned half = 0; half < 2; ++half) {
    const uint64_t address = getpc.next_address() + 8 * half;
    const auto add = isa::decode(processor, code.subspan(address), address);
    if (!add || add->size != 8 || add->name() != (half == 0 ? "s_add_u32" : "s_addc_u32") ||
        add->src[0].index != getpc.dst.index + half) {
      return std::nullopt;
    }
    sum += add->src[1].bits << 32 * half;
  }
  return sum;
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

const std::string& Listing::label(uint64_t address) {
  Mark& found = mark(address);
  if (found.label.empty()) {
    found.label = fmt::format(".L{:x}", address);
    found.text.insert(0, found.label + ":\n");
  }
  return found.label;
}

template <class OnMark, class OnBytes>
void Listing::walk(Extent extent, OnMark on_mark, OnBytes on_bytes) const {
  uint64_t address = extent.first;
  for (auto mark = marks_.lower_bound(address); mark != marks_.end() && mark->first < extent.end; ++mark) {
    if (mark->first > address) on_bytes(Extent{address, mark->first});
    if (mark->first >= address) {
      on_mark(mark->second.text);
    } else if (!mark->second.label.empty()) {  // inside what an earlier mark covers
      on_mark(fmt::format("{} = . - {}\n", mark->second.label, address - mark->first));
    }
    address = std::max(address, mark->first + mark->second.covers);
  }
  if (address < extent.end) on_bytes(Extent{address, extent.end});
}

bool Listing::find_labels(Extent code, const std::function<bool(uint64_t)>& is_elsewhere) {
  std::vector<uint64_t> targets;
  std::vector<std::pair<uint64_t, uint64_t>> references;
  std::vector<bool> is_start((code.end - code.first + 3) / 4);
  const auto visit = [&](uint64_t address, const std::optional<Instruction>& instruction) {
    is_start[(address - code.first) / 4] = true;
    if (!instruction) return;
    if (instruction->has(Trait::branches)) targets.push_back(instruction->branch_target());
    if (!instruction->has(Trait::gets_pc)) return;
    const auto target = computed_address(processor_, image_.first(code.end), *instruction);
    if (target && !code.contains(*target) && is_elsewhere(*target)) references.emplace_back(address, *target);
  };
  walk(code, [](const std::string&) {}, [&](Extent part) { sweep(processor_, image_, part, visit); });
  for (const uint64_t target : targets) {
    if (!code.contains(target) || !is_start[(target - code.first) / 4]) continue;
    label(target);
    marks_[target].is_code = true;
  }
  // The literals lie 4 and 12 bytes after the address that s_getpc_b64 gives.
  for (const auto& [getpc, target] : references) {
    memory_.add(2 * (bytes_per_mark + label(target).size()));
    symbolic_literals_[getpc + 4] = label(target) + "@rel32@lo+4";
    symbolic_literals_[getpc + 12] = label(target) + "@rel32@hi+12";
  }
  return !references.empty();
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
  const auto literal = symbolic_literals_.find(instruction.address);
  return literal == symbolic_literals_.end() ? std::string_view() : literal->second;
}

void Listing::write_line(uint64_t address, const std::optional<Instruction>& instruction) {
  const Extent words{address, address + (instruction ? instruction->size : 4)};
  const size_t line_start = text_.size();
  text_ << "  ";
  if (!instruction || !assembles_back(processor_, *instruction)) {
    text_.format(FMT_COMPILE(".long 0x{:08x}"), word_at(image_, address));
    for (uint64_t at = address + 4; at < words.end; at += 4) {
      text_.format(FMT_COMPILE(", 0x{:08x}"), word_at(image_, at));
    }
    if (instruction) text_ << "  // ";
  }
  if (instruction) write_instruction(text_, processor_, *instruction, symbol_for(*instruction));
  if (options_.addresses) write_address_comment(text_, line_start, image_, words);
  end_line();
}

void Listing::write_instructions(Extent code, const CodeObject* source_of_lines) {
  SourceLocation last;
  const auto visit = [&](uint64_t address, const std::optional<Instruction>& instruction) {
    const auto place = source_of_lines != nullptr ? source_of_lines->source_location(address) : std::nullopt;
    if (place && (place->line != last.line || place->file != last.file)) {
      text_.format(FMT_COMPILE("  // {}:{}\n"), printable(place->file), place->line);
      last = *place;
    }
    write_line(address, instruction);
  };
  write_bytes({sweep(processor_, image_, code, visit), code.end});
}

void Listing::write_code(Extent code, const CodeObject* source_of_lines) {
  walk(
      code, [&](const std::string& lines) { text_ << lines; },
      [&](Extent part) { write_instructions(part, source_of_lines); });
}

void Listing::write_data(Extent data) {
  walk(data, [&](const std::string& lines) { text_ << lines; }, [&](Extent part) { write_bytes(part); });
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

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, '?');
  return text;
}

}  // namespace gcnkit::dis
