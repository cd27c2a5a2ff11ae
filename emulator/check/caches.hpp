// Stale reads. Each line remembers who may have a copy of it, and which dwords of each copy a write has outdated. Any
// two workgroups may share a compute unit, so a reader may meet anyone's copy. It is safe from one if the workgroup
// that made the copy has invalidated since, or its own has, in a way that is known to come before the read.
#pragma once

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

/// `address` is the line's.
void read_line(Log& log, const Wave& wave, Line& line, const Record& read, uint64_t address);
void write_line(const Wave& wave, Line& line, const Record& write);
/// A loop waits for a flag with a load that may hit the cache.
void report_cached_poll(Log& log, const Stamp& poll, const Stamp& write, uint64_t address);

}  // namespace gcnkit::checker
