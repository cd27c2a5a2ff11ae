#include "runtime/check/places.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

namespace gcnkit::checker {

Finding::Note Places::note(uint64_t address, const std::string& message) const {
  const SourceLocation location = location_of(program, address);
  const auto after = facts.calls.upper_bound(address);
  if (after == facts.calls.begin() || std::prev(after)->second.macro.empty()) return {location, message};
  const SourceFacts::Call& call = std::prev(after)->second;
  const auto with = [&](const std::string& origin) {
    return std::string(message).insert(std::min(message.find('\n'), message.size()),
                                       fmt::format(" (in '{}', {})", call.macro, origin));
  };
  if (call.is_built_in) return {call.location, with(to_string(location))};
  return {location, with("called at " + to_string(call.location))};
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

std::string to_string(const SourceLocation& location) {
  return location.line != 0 ? fmt::format("{}:{}", location.file, location.line) : location.file;
}

}  // namespace gcnkit::checker
