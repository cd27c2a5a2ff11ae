// What is often a mistake in hand-written code, but which a correct kernel may also do. These are not findings.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/check/waves.hpp"

namespace gcnkit::checker {

class Doubts {
 public:
  explicit Doubts(const Log& log);

  /// Before `wave` moves on to `site`.
  void step(Wave& wave, const Site& site, uint64_t exec);
  void access_lds(const Site& site, const cpu::Transfer& transfer);
  /// At most one for a line.
  std::vector<Finding::Note> notes() const;

 private:
  enum class Lanes : uint8_t { not_run, none, some };

  const Log& log_;
  std::vector<Lanes> lanes_;                  ///< by site
  std::vector<bool> loop_heads_;              ///< by site: the target of a branch back on SCC
  std::map<uint32_t, std::string> messages_;  ///< by site
};

}  // namespace gcnkit::checker
