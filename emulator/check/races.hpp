// Two accesses race if they share a byte, one of them writes, and neither is known to come before the other.
#pragma once

#include "emulator/check/log.hpp"
#include "emulator/check/signals.hpp"
#include "emulator/check/stored_values.hpp"

namespace gcnkit::checker {

/// Compares one instruction's accesses with those in the shadow, and leaves them there.
class Races {
 public:
  /// Whether a store leaves some bytes of a line as they are. It takes the line's address, and a bit for each byte.
  using KeepsBytes = llvm::function_ref<bool(uint64_t, uint64_t)>;

  Races(Log& log, Signalling& signalling, StoredValues& values, Wave& wave, emulation::Space space)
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
  Wave& wave_;
  emulation::Space space_;
};

}  // namespace gcnkit::checker
