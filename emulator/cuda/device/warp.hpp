// Memory operations that a whole warp makes as one. Each gives every thread the same result in a way that ptxas can
// see, so code that is built on them has no branches on which threads differ.
#pragma once

#include "emulator/cuda/control.hpp"

namespace gcnkit::cuda {

inline unsigned thread_in_warp() { return __nvvm_read_ptx_sreg_tid_x() % warp_size; }
inline bool any_thread(bool condition) { return __nvvm_vote_any_sync(whole_warp, condition); }

inline uint32_t broadcast(uint32_t value) {
  return __nvvm_shfl_sync_idx_i32(whole_warp, static_cast<int>(value), 0, warp_size - 1);
}
inline uint64_t broadcast(uint64_t value) {
  return uint64_t{broadcast(static_cast<uint32_t>(value >> 32))} << 32 | broadcast(static_cast<uint32_t>(value));
}

/// Runs one PTX instruction in the first thread. Its operands are the result, the address, and two more.
/// An address that seems to differ between threads keeps ptxas from adding code to combine their atomics.
/// ptxas makes a branch of the predicate. If nothing made the warp meet, it might leave the threads apart and still
/// keep values in the registers that they share.
#define BY_FIRST_THREAD(text, kind, result, address, first, second)                                  \
  asm volatile("{ .reg .pred first; setp.eq.u32 first, %4, 0; @first " text "; } bar.warp.sync -1;"  \
               : "+" kind(result)                                                                    \
               : "l"((address) + thread_in_warp()), kind(first), kind(second), "r"(thread_in_warp()) \
               : "memory")

/// Each thread that is enabled swaps a word of its own, and gets what it held. The others get `expected`.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a type
#define COMPARE_SWAP_IF(type, bits, kind)                                                   \
  inline type compare_swap_if(bool enabled, type* word, type expected, type wanted) {       \
    asm volatile("{ .reg .pred on; setp.ne.u32 on, %3, 0; @on atom.relaxed.gpu.cas.b" #bits \
                 " %0, [%1], %0, %2; } bar.warp.sync -1;"                                   \
                 : "+" kind(expected)                                                       \
                 : "l"(word), kind(wanted), "r"(uint32_t{enabled})                          \
                 : "memory");                                                               \
    return expected;                                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
COMPARE_SWAP_IF(uint32_t, 32, "r")
COMPARE_SWAP_IF(uint64_t, 64, "l")

struct WarpAtomics {
  static uint32_t load(uint32_t& word) {
    uint32_t value = 0;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(&word) : "memory");
    return broadcast(value);
  }
  static uint64_t load(uint64_t& word) {
    uint64_t value = 0;
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(&word) : "memory");
    return broadcast(value);
  }
  /// Loads without the acquire, which would empty the L1.
  static uint32_t peek(const volatile uint32_t& word) { return broadcast(word); }

  static uint64_t fetch_add(uint64_t& word, uint64_t amount) {
    uint64_t old = 0;
    BY_FIRST_THREAD("atom.acquire.gpu.global.add.u64 %0, [%1], %2", "l", old, &word, amount, amount);
    return broadcast(old);
  }
  static uint32_t fetch_add(volatile uint32_t& word, uint32_t amount) {
    uint32_t old = 0;
    BY_FIRST_THREAD("atom.relaxed.gpu.add.u32 %0, [%1], %2", "r", old, &word, amount, amount);
    return broadcast(old);
  }
  static uint32_t exchange(volatile uint32_t& word, uint32_t wanted) {
    uint32_t old = 0;
    BY_FIRST_THREAD("atom.relaxed.gpu.exch.b32 %0, [%1], %2", "r", old, &word, wanted, wanted);
    return broadcast(old);
  }

  static void add(uint64_t& word, uint64_t amount) {
    BY_FIRST_THREAD("red.relaxed.gpu.global.add.u64 [%1], %2", "l", amount, &word, amount, amount);
  }
  static void add(uint32_t& word, uint32_t amount) {
    BY_FIRST_THREAD("red.relaxed.gpu.global.add.u32 [%1], %2", "r", amount, &word, amount, amount);
  }

  static bool compare_swap(uint64_t& word, uint64_t expected, uint64_t wanted) {
    uint64_t old = 0;
    BY_FIRST_THREAD("atom.relaxed.gpu.global.cas.b64 %0, [%1], %2, %3", "l", old, &word, expected, wanted);
    return broadcast(old) == expected;
  }
  static bool compare_swap(uint32_t& word, uint32_t expected, uint32_t wanted) {
    uint32_t old = 0;
    BY_FIRST_THREAD("atom.relaxed.gpu.global.cas.b32 %0, [%1], %2, %3", "r", old, &word, expected, wanted);
    return broadcast(old) == expected;
  }

  static void fence() { asm volatile("fence.acq_rel.gpu;" : : : "memory"); }
};

}  // namespace gcnkit::cuda
