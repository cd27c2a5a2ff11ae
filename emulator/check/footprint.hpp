// What an access asks of the LDS banks and of the caches. The profiler counts it, and the timing model gives it a cost.
#pragma once

#include <cstdint>
#include <vector>

#include "asm/isa/features.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

constexpr unsigned lds_banks(const Processor& processor) { return has(processor, Feature::wide_lds) ? 64 : 32; }

/// A line of the vector L1 has 2 to this power of bytes.
constexpr unsigned line_shift(const Processor& processor) { return has(processor, Feature::long_cache_lines) ? 7 : 6; }
/// The same for the scalar and the instruction cache, and for what a store sends to the L2.
inline constexpr unsigned short_line_shift = 6;

/// The cycles that an access to LDS takes beyond the least possible. LDS serves as many lanes in a cycle as its banks
/// have room for, a dword to a bank. Lanes that want one dword share it, unless they are atomic.
unsigned bank_conflicts(const cpu::Transfer& transfer, unsigned banks);

/// How the lanes of an access lie, in the groups of four that the L1 takes together.
struct Quads {
  unsigned cycles = 0;      ///< if it takes one quad at a time
  bool are_regular = true;  ///< Each lane has the address of the one before it, or the next.
};

/// Appends the numbers of the different lines, of 2^shift bytes, that an access touches.
Quads append_lines(const cpu::Transfer& transfer, unsigned shift, std::vector<uint64_t>& lines);

}  // namespace gcnkit::checker
