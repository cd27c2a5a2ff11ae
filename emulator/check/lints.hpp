// What is often a mistake in hand-written code, but which a correct kernel may also do. These become notes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "emulator/check/runs.hpp"
#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

class Lints {
 public:
  explicit Lints(const Log& log);

  /// `wave` is about to move on to `site`.
  void step(ShadowWave& wave, const CodeSite& site, uint64_t exec) {
    OfSite& known = sites_[site.index];
    known.ran = true;
    known.had_lanes |= exec != 0;
    if (known.heads_loop) begin_turn(wave, site, exec);
  }
  void access_lds(const CodeSite& site, const LaneRun& run);
  /// A line gets at most one note.
  std::vector<Finding::Note> notes() const;

 private:
  struct OfSite {
    bool heads_loop = false;   ///< A branch on SCC leads back to it.
    bool closes_loop = false;  ///< It is such a branch.
    bool ran = false;
    bool had_lanes = false;
  };

  void begin_turn(ShadowWave& wave, const CodeSite& site, uint64_t exec);

  const Log& log_;
  const std::map<uint32_t, SourceFacts::LdsArray>& lds_arrays_;
  std::vector<OfSite> sites_;
  std::map<uint32_t, std::string> messages_;  ///< by site
};

}  // namespace gcnkit::checker
