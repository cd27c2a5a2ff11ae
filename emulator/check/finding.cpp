// Findings as text and as JSON.
#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include <gcnkit/check.hpp>
#include <gcnkit/error.hpp>

#include "asm/support/utf8.hpp"
#include "emulator/check/places.hpp"

namespace gcnkit {
namespace checker {
namespace {

llvm::json::Object json_of(const auto& entry) {
  llvm::json::Object object{
      {"file", valid_utf8(entry.location.file)}, {"line", entry.location.line}, {"message", valid_utf8(entry.message)}};
  if (!entry.disassembly.empty()) object["disassembly"] = entry.disassembly;
  return object;
}

constexpr auto kind_names = std::to_array<std::string_view>(
    {"race-lds", "race-global", "stale-read", "missing-waitcnt", "hazard", "uninit-lds", "uninit-register",
     "out-of-bounds", "register-count", "divergent-barrier", "gws-protocol", "deadlock", "not-resident", "trap",
     "timeout", "misaligned", "unbound-descriptor"});

std::string limited(const auto& entry, uint64_t& earlier, std::string_view what) {
  if (++earlier <= ReportLimit::most_shown) return gcnkit::to_string(entry);
  if (earlier > ReportLimit::most_shown + 1) return "";
  return gcnkit::to_string(Finding::Note{entry.location, fmt::format("from here on, further {} are not shown", what)});
}

}  // namespace
}  // namespace checker

std::string_view name_of(Finding::Kind kind) { return checker::kind_names[static_cast<size_t>(kind)]; }

Finding::Kind parse_finding_kind(std::string_view name) {
  const auto found = std::ranges::find(checker::kind_names, name);
  if (found == checker::kind_names.end()) {
    throw Error(
        fmt::format("unknown kind of finding '{}'; the kinds are {}", name, fmt::join(checker::kind_names, ", ")));
  }
  return static_cast<Finding::Kind>(found - checker::kind_names.begin());
}

std::string ReportLimit::text_of(const Finding& finding) {
  return checker::limited(finding, findings_[finding.kind], fmt::format("{} findings", name_of(finding.kind)));
}

std::string ReportLimit::text_of(const Finding::Note& note) { return checker::limited(note, notes_, "notes"); }

std::string to_string(const Finding::Note& note) {
  return fmt::format("{}: note: {}\n{}", checker::to_string(note.location), note.message, note.disassembly);
}

std::string to_string(const Finding& finding) {
  const std::string place = checker::to_string(finding.location);
  const std::string_view message = finding.message;
  const std::string_view first_line = message.substr(0, message.find('\n'));
  std::string text = fmt::format("{}: error: {}{} [{}]{}\n", place, first_line,
                                 finding.count > 1 ? fmt::format(" ({} times)", finding.count) : "",
                                 name_of(finding.kind), message.substr(first_line.size()));
  text += finding.disassembly;
  for (const Finding::Note& note : finding.notes) text += to_string(note);
  return finding.fix.empty() ? text : text + fmt::format("{}: fix: {}\n", place, finding.fix);
}

std::string to_json(std::span<const Finding> findings) {
  llvm::json::Array list;
  for (const Finding& finding : findings) {
    llvm::json::Array notes;
    for (const Finding::Note& note : finding.notes) notes.push_back(checker::json_of(note));
    llvm::json::Object object = checker::json_of(finding);
    object["kind"] = std::string(name_of(finding.kind));
    object["notes"] = std::move(notes);
    object["fix"] = finding.fix;
    object["count"] = finding.count;
    list.push_back(std::move(object));
  }
  return llvm::formatv("{0:2}\n", llvm::json::Value(llvm::json::Object{{"findings", std::move(list)}}));
}

}  // namespace gcnkit
