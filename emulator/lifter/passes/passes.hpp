// Passes over the current Builder's function, between lifting and lowering.
#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::lifter {

/// Folds the primitives whose operands LLVM has simplified, and turns loads from the kernarg segment into inputs.
/// Returns whether anything changed.
bool fold_primitives(const Source& source, Primitives& primitives);

/// Rebuilds the 64-bit phis, selects and sums whose halves the kernel handles apart.
void join_pairs();

/// Does in 32 bits the 64-bit sums whose upper half nothing reads.
void narrow_sums();

/// Leaves to the device's arithmetic each flush of a denormal that it will perform, and spells out the others.
void leave_flushes_to_device();

/// Replaces memory_wait and invalidate with the release and acquire fences that the kernel can depend on.
void place_fences(const Source& source, Primitives& primitives);

/// Whether the loop does floating-point arithmetic.
bool computes_reals(const llvm::Loop& loop);

/// Whether a primitive makes a turn of a loop count as a change. An atomic that returns is judged by its result
/// instead.
bool has_lasting_effect(const Site& site);
/// The lanes in which an atomic may have changed memory, going by what it returned.
Bit changed_memory(const Placeholder& atomic);

/// Makes each poll conditional on a count of turns. Returns whether any loop may be found idle.
bool place_polls(PollPolicy policy, Primitives& primitives);

enum class UnreadLanes : uint8_t { keep, forget };
/// Simplifies lane masks, and with their help the writes under EXEC. Returns whether anything changed.
bool simplify_masks(const Primitives& primitives, UnreadLanes unread);

/// Whether each lane of its result comes from that lane of its operands alone, and no value there makes it trap.
bool is_lanewise(const llvm::Instruction& instruction);

using IsSubset = std::function<bool(ir::Value narrow, ir::Value wide)>;
/// Removes the selects that keep lanes which nothing reads. Returns whether there were any.
bool forget_unread_lanes(const Primitives& primitives, const IsSubset& is_subset);

}  // namespace gcnkit::lifter
