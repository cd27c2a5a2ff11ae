#include "emulator/check/places.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "asm/analysis/step.hpp"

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
    const auto& [name, file, first, count] = each->second;
    const unsigned start = register_number(file, first);
    if (number - start >= count) continue;
    return count == 1 ? fmt::format("{} ({})", raw, name) : fmt::format("{} ({}[{}])", raw, name, number - start);
  }
  return raw;
}

Finding::Note Places::note(uint64_t address, const std::string& message) const {
  const SourceLocation location = location_of(program, address);
  const SourceFacts::Call* call = call_at(address);
  if (call == nullptr) return {location, message};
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
