// A GPU hides a load's latency behind other waves, so its kernels walk memory in any order they like. A core hides it
// behind the next few hundred instructions, or if its prefetcher sees the pattern. In a loop that computes much for
// each access neither helps, so there an access also fetches what it will need in the next turn.
#pragma once

#include <cstdint>
#include <unordered_set>

#include "runtime/lifter/primitive.hpp"

namespace gcnkit::cpu {

/// The instructions, by their pc, whose accesses should look ahead.
std::unordered_set<int32_t> accesses_to_prefetch(const lifter::Primitives& primitives);

/// Guesses that this access will move on as far as it did last time.
void prefetch_next_turn(lifter::U64 host_address, uint64_t bytes);

}  // namespace gcnkit::cpu
