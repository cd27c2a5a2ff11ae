// Where the waves of a launch have been, which decides what the static checks can only suspect.
#pragma once

#include <vector>

#include "asm/analysis/paths.hpp"
#include "emulator/check/code.hpp"

namespace gcnkit::checker {

inline analysis::Options analysis_options(const lifter::Program& program) {
  return {.descriptor = program.kernel != nullptr ? &program.kernel->descriptor : nullptr, .object = program.object};
}

class Coverage {
 public:
  Coverage(const Target& target, const Code& code)
      : code_(code), paths_(target, analysis_options(code.program), steps_of(code)), has_run_(code.blocks().size()) {}

  void enter(analysis::PathCheck::Position& path, unsigned block) {
    has_run_[block] = 1;
    paths_.advance(path, code_.blocks()[block].first, code_.blocks()[block].end);
  }

  bool has_run(uint64_t address) const {
    const Site* site = code_.find(address);
    return site != nullptr && has_run_[site->block] != 0;
  }
  /// The waits and wait states that some wave has missed.
  std::vector<analysis::Finding> findings() const { return paths_.findings(); }

 private:
  static std::vector<analysis::Step> steps_of(const Code& code) {
    std::vector<analysis::Step> steps;
    for (const Site& site : code.sites()) steps.push_back(site.step);
    return steps;
  }

  const Code& code_;
  analysis::PathCheck paths_;
  std::vector<uint8_t> has_run_;  ///< by block
};

}  // namespace gcnkit::checker
