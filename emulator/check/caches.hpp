// Finds stale reads: loads that are ordered after a write, but may hit a line that a cache fetched before it.
//
// The emulator has no caches, and a real one would show such a fault only by luck. So each line remembers who may have
// a copy of it (a fill), and which bytes of each copy a write has outdated. Any two workgroups may share a compute
// unit, so a reader may meet anyone's copy, unless the two are known to be on different dies. It is safe from one if
// the workgroup that made the copy has invalidated since, or its own has, in a way that the clocks put before the read.
// A copy that is made while a write is unordered counts as outdated from the start, since it may have been fetched
// first.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

/// read_line() and write_line() follow the copies that caches may hold of a line, and the first reports stale reads.
/// `address` is the line's.
void read_line(Log& log, const ShadowWave& wave, ShadowLine& line, const Record& read, uint64_t address);
void write_line(const ShadowWave& wave, ShadowLine& line, const Record& write);
/// A line in the L1 may be twice as long as one of the shadow, and `line` is then the half that the read did not want.
void read_other_half(const ShadowWave& wave, ShadowLine& line, const Record& read);
/// The times of each wave's s_dcache_wb in its scalar queue, by WaveId::bits.
using ScalarWriteBacks = std::map<uint32_t, std::vector<uint32_t>>;
/// Reports the scalar stores in the line that a read follows, but which may not have left their cache.
void check_scalar_stores(Log& log, const ScalarWriteBacks& write_backs, const ShadowWave& wave, const ShadowLine& line,
                         const Record& read, uint64_t address);
/// Reports the signals in the line that a read is about to acquire, but which lie beyond its reach.
void check_reach(Log& log, const ShadowWave& wave, const ShadowLine& line, const Record& read, uint64_t address);
/// A wave looks for a signal with a load that may hit a cache.
void report_cached_poll(Log& log, const Stamp& poll, const Stamp& write, uint64_t address);
/// The cause that stale reads share if one invalidate would cure them.
Cause invalidate_before(const Log& log, const Stamp& read);

inline constexpr const char* opencl_acquire_fix =
    "read the signal with memory_order_acquire at memory_scope_device, or meet at grid_sync()";

}  // namespace gcnkit::checker
