// A kernel's instructions, gathered by the source line that they come from, as a profile shows them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "emulator/check/code.hpp"
#include "emulator/check/places.hpp"

namespace gcnkit::checker {

class SourceLines {
 public:
  struct Line {
    SourceLocation location;
    const CodeSite* first;  ///< that is no padding, if there is one
  };

  explicit SourceLines(const KernelCode& code) {
    std::map<std::string, uint32_t> indices;
    for (const CodeSite& site : code.sites()) {
      const SourceLocation location = location_of(code.program, site.instruction.address);
      const auto [entry, is_new] = indices.try_emplace(to_string(location), lines_.size());
      if (is_new) lines_.push_back({location, &site});
      Line& line = lines_[line_of_site_.emplace_back(entry->second)];
      if (is_padding(*line.first) && !is_padding(site)) line.first = &site;
    }
  }

  /// In the order of the code.
  const std::vector<Line>& lines() const { return lines_; }
  uint32_t line_of(const CodeSite& site) const { return line_of_site_[site.index]; }
  /// What the assembler inserts before an instruction does not count as an execution of that line.
  bool counts(const CodeSite& site) const { return !is_padding(site) || is_padding(*lines_[line_of(site)].first); }

 private:
  static bool is_padding(const CodeSite& site) { return site.step.has(Trait::waitcnt, Trait::nop); }

  std::vector<Line> lines_;
  std::vector<uint32_t> line_of_site_;
};

}  // namespace gcnkit::checker
