// Hands a debugger each finding at the instruction that it is about, where a report comes only after the launch.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/check/static_checks.hpp"

namespace gcnkit::checker {

class LiveFindings {
 public:
  LiveFindings(const Target& target, const Log& log, const Coverage& coverage) : log_(log), coverage_(coverage) {
    for (const Symptom& symptom : symptoms_of_instructions(target, log.places)) {
      ahead_.emplace(symptom.address, symptom);
    }
  }

  /// A wave has run the instruction.
  std::vector<Finding> after(const CodeSite& site) {
    if (site.starts_block && coverage_.violation_count() != violations_.size()) {
      for (const analysis::Violation& found : coverage_.violations()) {
        if (!violations_.emplace(found.address, found.kind).second) continue;
        ahead_.emplace(found.address, symptom_on_path(log_.code, log_.places, found));
      }
    }
    std::vector<Finding> findings;
    const auto add = [&](const Symptom& symptom) {
      if (auto finding = report_.add(symptom)) findings.push_back(*std::move(finding));
    };
    while (const auto reached = ahead_.extract(site.instruction.address)) add(reached.mapped());
    while (symptoms_taken_ < log_.symptoms().size()) add(log_.symptoms()[symptoms_taken_++]);
    return findings;
  }

 private:
  const Log& log_;
  const Coverage& coverage_;
  RunningReport report_{log_.places};
  /// By address. Waits are checked for a whole block at its start, so their symptoms come before a wave is at them.
  std::multimap<uint64_t, Symptom> ahead_;
  std::set<std::pair<uint64_t, analysis::Violation::Kind>> violations_;
  size_t symptoms_taken_ = 0;
};

}  // namespace gcnkit::checker
