#include "emulator/check/places.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "asm/analysis/step.hpp"
#include "asm/disassembler/instruction_text.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::checker {

const SourceFacts::Call* Places::call_at(uint64_t address) const {
  const auto after = facts.calls.upper_bound(address);
  return after == facts.calls.begin() || std::prev(after)->second.macro.empty() ? nullptr : &std::prev(after)->second;
}

bool Places::is_built_in(uint64_t address) const {
  const SourceFacts::Call* call = call_at(address);
  return call != nullptr && call->is_built_in;
}

std::string Places::register_at(uint64_t address, unsigned number) const {
  std::string raw = analysis::name_of(analysis::range(number));
  const auto& declared = kernel_facts().registers;
  for (auto each = std::reverse_iterator(declared.upper_bound(address)); each != declared.rend(); ++each) {
    const SourceFacts::NamedRegisters& named = each->second;
    const unsigned start = register_number(named.file, named.first);
    if (number - start >= named.count) continue;
    return named.count == 1 ? fmt::format("{} ({})", raw, named.name)
                            : fmt::format("{} ({}[{}])", raw, named.name, number - start);
  }
  return raw;
}

std::string Places::disassembly_of(const isa::Instruction& instruction, bool is_marked) const {
  const auto offset_of = [&](uint64_t place) { return fmt::format("{:+#x}", static_cast<int64_t>(place - origin())); };
  dis::Text text;
  dis::write_instruction(text, *program.processor, instruction,
                         instruction.has(Trait::branches) ? offset_of(instruction.branch_target()) : "");
  return fmt::format("  {} {:>8}  {}\n", is_marked ? '>' : ' ', offset_of(instruction.address), text.str());
}

std::string Places::disassembly_around(uint64_t address, size_t before, size_t after) const {
  if (!facts.calls.empty() && location_of(program, address).line != 0) return "";
  if (instructions_.empty()) {
    const lifter::Source source(program, {});
    for (const isa::Block& block : source.flow.blocks) {
      std::ranges::copy(block.instructions, std::back_inserter(instructions_));
    }
    std::ranges::sort(instructions_, {}, &isa::Instruction::address);
  }
  const size_t index =
      std::ranges::lower_bound(instructions_, address, {}, &isa::Instruction::address) - instructions_.begin();
  std::string lines;
  for (size_t i = index - std::min(index, before); i <= index + after && i < instructions_.size(); ++i) {
    lines += disassembly_of(instructions_[i], instructions_[i].address == address);
  }
  return lines;
}

Finding::Note Places::note(uint64_t address, const std::string& message) const {
  const SourceLocation location = location_of(program, address);
  const SourceFacts::Call* call = call_at(address);
  if (call == nullptr) return {location, message, disassembly_around(address, 1, 1)};
  const auto with = [&](const std::string& origin) {
    return std::string(message).insert(std::min(message.find('\n'), message.size()),
                                       fmt::format(" (in '{}', {})", call->macro, origin));
  };
  if (call->is_built_in) return {call->location, with(to_string(location))};
  return {location, with("called at " + to_string(call->location))};
}

Finding Places::locate(uint64_t address, Finding finding) const {
  Finding::Note placed = note(address, finding.message);
  finding.location = std::move(placed.location);
  finding.message = std::move(placed.message);
  finding.disassembly = disassembly_around(address, 4, 2);
  return finding;
}

const SourceFacts::OfKernel& Places::kernel_facts() const {
  static const SourceFacts::OfKernel none;
  const auto found = program.kernel != nullptr ? facts.kernels.find(program.kernel->name) : facts.kernels.end();
  return found != facts.kernels.end() ? found->second : none;
}

// A compiler gives no line to an instruction that it has merged from several, so that takes the line before it.
SourceLocation location_of(const lifter::Program& program, uint64_t address) {
  constexpr uint64_t furthest = 256;
  for (uint64_t back = 0; program.object != nullptr && back <= std::min(furthest, address); back += sizeof(uint32_t)) {
    if (const auto location = program.object->source_location(address - back)) return *location;
  }
  return {program.place(address)};
}

unsigned register_number(char file, unsigned index) {
  return index + (file == 'v' ? analysis::first_vgpr : file == 'a' ? analysis::first_agpr : 0);
}

std::string to_string(const SourceLocation& location) {
  return location.line != 0 ? fmt::format("{}:{}", location.file, location.line) : location.file;
}

}  // namespace gcnkit::checker
