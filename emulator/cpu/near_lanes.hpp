// Loads whose lanes turn out to lie near each other, as where a picture is scaled or a small table is looked up. If
// each row of lanes lies in the lines of the cache that hold its first and its last lane, two loads and a permutation
// serve it in a third of a gather's time. A line can be read whole if any of its bytes can. A table of 256 bytes
// fits in four registers, so two permutations look up a row in it. All this needs AVX-512.
#pragma once

#include <functional>

#include "emulator/lifter/value.hpp"

namespace gcnkit::cpu {

/// Gives the dwords of each active lane, of which one that is loaded in part has other bytes above its own. `gather`
/// gives them where the lanes are not near. The active lanes must be `inside`: they have `bytes` at their offset from
/// `origin`, and offset 0 is in range too.
lifter::ir::Values pick_or_gather(lifter::U64 origin, lifter::U32 offsets, lifter::Bit inside, lifter::Bit active,
                                  unsigned bytes, const std::function<lifter::ir::Values()>& gather);

}  // namespace gcnkit::cpu
