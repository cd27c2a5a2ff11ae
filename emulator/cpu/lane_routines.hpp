#pragma once

#include "emulator/cpu/context.hpp"

namespace gcnkit::cpu {

/// The value is volatile, so that one instruction moves all of it.
template <class T>
struct [[gnu::packed, gnu::may_alias]] InMemory {
  volatile T value;
};

/// `dwords` points to the first of WorkerContext::data that takes part.
template <class T>
void move_unit(Lanes* dwords, size_t lane, std::byte* memory, bool writes) {
  auto& unit = *reinterpret_cast<InMemory<T>*>(memory);
  if (writes) {
    unit.value = static_cast<T>(dwords[0][lane] | (sizeof(T) == 8 ? uint64_t{dwords[1][lane]} << 32 : 0));
  } else {
    const uint64_t value = unit.value;
    dwords[0][lane] = value;
    if (sizeof(T) == 8) dwords[1][lane] = value >> 32;
  }
}

/// Those for the widest vectors that the host has and GCNKIT_CPU_FEATURES leaves on.
LaneRoutines lane_routines();

}  // namespace gcnkit::cpu
