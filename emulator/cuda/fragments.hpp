// A matrix that is spread over the registers of a warp, and how to spread it another way.
//
// In all of AMD's and NVIDIA's layouts, each bit of an element's indices is one bit of the number of its thread or of
// its register. So a layout is a choice of five index bits for the thread, and any layout turns into any other by
// swapping them for bits of the register. One such swap moves half of the registers to a neighbouring thread.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>

#include "emulator/cuda/control.hpp"
#include "emulator/lifter/value.hpp"

namespace gcnkit::cuda {

/// All the indices of an element, in the fields of one word.
using Indices = uint32_t;

inline constexpr unsigned thread_bit_count = std::countr_zero(warp_size);
/// The index bit that each bit of a thread's number stands for.
using ThreadBits = std::array<Indices, thread_bit_count>;

/// The indices that a thread adds to those of each of its registers.
lifter::U32 indices_of_thread(const ThreadBits& bits, lifter::U32 thread);

/// A shuffle that LLVM may merge, move and drop, since every thread of a warp takes the same branches.
lifter::U32 pure_shuffle(lifter::U32 value, lifter::U32 from_thread);
/// Makes them real ones, which stay where they are.
void fix_shuffles();

struct Fragments {
  /// The index bits that tell its registers apart.
  Indices register_bits() const { return registers.rbegin()->first; }
  Fragments rearranged(const ThreadBits& wanted, lifter::U32 thread) const;

  ThreadBits threads{};
  std::map<Indices, lifter::ir::Value> registers;  ///< dwords, by their indices in thread 0
};

}  // namespace gcnkit::cuda
