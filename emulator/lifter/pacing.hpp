// Keeps the waves of a workgroup in step where hand-written kernels rely on it.
//
// A card runs those waves side by side. Tuned matrix kernels count on that: after a barrier they read LDS, work for
// long, and overwrite it with no second barrier. That is a race, and the checker reports it, but a card always wins it.
// `cpu` would always lose, since it runs one wave as far as its next barrier before it starts on another. So a wave
// that has read LDS lets the others catch up before it writes there. This is never wrong, because it only chooses among
// the orders that the kernel allows. It costs a switch of waves, which only matrix instructions are slow enough to
// hide.
#pragma once

#include <cstdint>
#include <set>

#include "emulator/lifter/source.hpp"

namespace gcnkit::lifter {

/// The addresses of the instructions that Primitive::pace comes before.
std::set<uint64_t> paced_writes(const Source& source);

}  // namespace gcnkit::lifter
