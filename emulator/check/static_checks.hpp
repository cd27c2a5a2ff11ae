// The static checks, as symptoms: the assembler's analysis, and the check that a kernel ends.
#pragma once

#include <vector>

#include "asm/analysis/analysis.hpp"
#include "emulator/check/code.hpp"
#include "emulator/check/report.hpp"

namespace gcnkit::checker {

/// Where the waves of a launch have been, which decides what the static checks can only suspect.
class Coverage {
 public:
  Coverage(const Target& target, const KernelCode& code);

  void enter(analysis::PathCheck::Position& path, unsigned block) {
    has_run_[block] = 1;
    paths_.advance(path, code_.blocks()[block].first, code_.blocks()[block].end);
  }

  bool has_run(uint64_t address) const {
    const CodeSite* site = code_.find(address);
    return site != nullptr && has_run_[site->block] != 0;
  }
  /// The waits and wait states that some wave has missed.
  std::vector<analysis::Violation> violations() const { return paths_.violations(); }
  size_t violation_count() const { return paths_.violation_count(); }

 private:
  const KernelCode& code_;
  analysis::PathCheck paths_;
  std::vector<uint8_t> has_run_;  ///< by block
};

/// A wave that runs past its kernel's last instruction goes where its author never meant it to. Whatever else the
/// launch found would only mislead.
struct OpenEnd {
  const isa::Instruction* last = nullptr;  ///< null if no path runs past the end
  bool is_only_end = false;                ///< The kernel has no s_endpgm of its own.
};

OpenEnd find_open_end(const isa::ControlFlow& flow, const Places& places);
Symptom runs_past(uint64_t last_address);

/// Without a launch, every path counts.
std::vector<Symptom> static_symptoms(const Target& target, const Places& places);
/// One of Coverage::violations().
Symptom symptom_on_path(const KernelCode& code, const Places& places, const analysis::Violation& found);
/// Those that hold for any wave that comes to their instruction, by whatever path.
std::vector<Symptom> symptoms_of_instructions(const Target& target, const Places& places);
/// What lies only on paths that no wave took is a note.
std::vector<Symptom> static_symptoms(const Target& target, const KernelCode& code, const Places& places,
                                     const Coverage& coverage);

}  // namespace gcnkit::checker
