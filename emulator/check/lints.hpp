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

  /// Before `wave` moves on to `site`.
  void step(Wave& wave, const Site& site, uint64_t exec) {
    OfSite& known = sites_[site.index];
    known.ran = true;
    known.had_lanes |= exec != 0;
    if (known.heads_loop) begin_turn(wave, site, exec);
  }
  void access_lds(const Site& site, const Run& run);
  /// At most one for a line.
  std::vector<Finding::Note> notes() const;

 private:
  struct OfSite {
    bool heads_loop = false;  ///< a branch on SCC leads back to it
    bool ran = false;
    bool had_lanes = false;
  };

  void begin_turn(Wave& wave, const Site& site, uint64_t exec);

  const Log& log_;
  const std::map<uint32_t, SourceFacts::LdsArray>& lds_arrays_;
  std::vector<OfSite> sites_;
  std::map<uint32_t, std::string> messages_;  ///< by site
};

}  // namespace gcnkit::checker
