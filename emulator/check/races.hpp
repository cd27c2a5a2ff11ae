// The check of one access against the shadow of one line, for races.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/check/l2_caches.hpp"
#include "emulator/check/log.hpp"
#include "emulator/check/signals.hpp"
#include "emulator/check/stored_values.hpp"

namespace gcnkit::checker {

/// Compares one instruction's accesses with those in the shadow, and leaves them there.
class Races {
 public:
  /// Whether a store leaves some bytes of a line as they are. It takes the line's address, and a bit for each byte.
  using KeepsBytes = llvm::function_ref<bool(uint64_t, uint64_t)>;

  Races(Log& log, Signalling& signalling, StoredValues& values, L2Caches& l2, ShadowWave& wave, emulation::Space space)
      : log_(log), signalling_(signalling), values_(values), l2_(l2), wave_(wave), space_(space) {}

  /// `line` is an address.
  void access(Records& records, const Record& access, uint64_t line, KeepsBytes keeps_bytes);

 private:
  bool is_ordered(const Stamp& earlier, uint64_t address) const;
  bool is_harmless(const Stamp& earlier, const Stamp& later);
  bool are_both_atomic(const Stamp& earlier, const Stamp& later) const;
  void check_across_dies(const Stamp& write, const Stamp& access, uint64_t address);
  bool store_alike(const Stamp& earlier, const Stamp& later);
  void report(const Stamp& seen, const Stamp& access, uint64_t address);

  Log& log_;
  Signalling& signalling_;
  StoredValues& values_;
  L2Caches& l2_;
  ShadowWave& wave_;
  emulation::Space space_;
};

/// The waves among which an access counts as an atomic one, which does not race with its like.
Scope atomic_scope(const Log& log, const Stamp& access);

struct RaceDiagnosis {
  std::string why;  ///< why nothing orders the two accesses
  std::string fix;
  std::vector<Cause> causes;
  std::optional<Finding::Note> note{};
};

/// `wave` makes `access`, and has found `seen` in the shadow of `address`.
RaceDiagnosis diagnose_race(const Log& log, const ShadowWave& wave, const Stamp& seen, const Stamp& access,
                            emulation::Space space, uint64_t address);

}  // namespace gcnkit::checker
