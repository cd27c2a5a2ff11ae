// Two accesses race if they share a byte, one of them writes, and neither is known to come before the other.
#pragma once

#include "runtime/check/log.hpp"
#include "runtime/check/signals.hpp"

namespace gcnkit::checker {

/// Compares one instruction's accesses with those in the shadow, and leaves them there.
class Races {
 public:
  Races(Log& log, Signalling& signalling, Wave& wave, emulation::Space space)
      : log_(log), signalling_(signalling), wave_(wave), space_(space) {}

  /// `line` is an address. `repeats_value` says that a store writes a value of the whole wave, which is there already.
  void access(Records& records, const Record& access, uint64_t line, bool repeats_value = false);

 private:
  bool is_ordered(const Stamp& earlier, uint64_t address) const;
  bool is_harmless(const Stamp& earlier, const Stamp& later, bool repeats_value);
  void report(const Stamp& seen, const Stamp& access, uint64_t address);
  /// Why nothing orders the two, and the fix.
  std::pair<std::string, std::string> explain(const Stamp& earlier) const;

  Log& log_;
  Signalling& signalling_;
  Wave& wave_;
  emulation::Space space_;
};

}  // namespace gcnkit::checker
