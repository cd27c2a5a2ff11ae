// The checks of one access against the shadow of one line: races, and stale reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/check/signals.hpp"
#include "emulator/check/stored_values.hpp"

namespace gcnkit::checker {

/// Compares one instruction's accesses with those in the shadow, and leaves them there.
class Races {
 public:
  /// Whether a store leaves some bytes of a line as they are. It takes the line's address, and a bit for each byte.
  using KeepsBytes = llvm::function_ref<bool(uint64_t, uint64_t)>;

  Races(Log& log, Signalling& signalling, StoredValues& values, ShadowWave& wave, emulation::Space space)
      : log_(log), signalling_(signalling), values_(values), wave_(wave), space_(space) {}

  /// `line` is an address.
  void access(Records& records, const Record& access, uint64_t line, KeepsBytes keeps_bytes);

 private:
  bool is_ordered(const Stamp& earlier, uint64_t address) const;
  bool is_harmless(const Stamp& earlier, const Stamp& later);
  bool store_alike(const Stamp& earlier, const Stamp& later);
  void report(const Stamp& seen, const Stamp& access, uint64_t address);

  Log& log_;
  Signalling& signalling_;
  StoredValues& values_;
  ShadowWave& wave_;
  emulation::Space space_;
};

struct RaceDiagnosis {
  std::string why;  ///< why nothing orders the two accesses
  std::string fix;
  std::vector<Cause> causes;
  std::optional<Finding::Note> note{};
};

/// `wave` makes `access`, and has found `seen` in the shadow of `address`.
RaceDiagnosis diagnose_race(const Log& log, const ShadowWave& wave, const Stamp& seen, const Stamp& access,
                            emulation::Space space, uint64_t address);

/// read_line() and write_line() follow the copies that caches may hold of a line, and the first reports stale reads.
/// `address` is the line's.
void read_line(Log& log, const ShadowWave& wave, ShadowLine& line, const Record& read, uint64_t address);
void write_line(const ShadowWave& wave, ShadowLine& line, const Record& write);
/// A loop waits for a flag with a load that may hit the cache.
void report_cached_poll(Log& log, const Stamp& poll, const Stamp& write, uint64_t address);

}  // namespace gcnkit::checker
