#pragma once

#include "emulator/cuda/congruence.hpp"
#include "emulator/cuda/ptx_access.hpp"
#include "emulator/cuda/range_check.hpp"

namespace gcnkit::cuda {

/// An access is one predicated PTX instruction a lane, after a test that leaves the kernel if a lane is not mapped.
/// One that may be misaligned, or cut by its limit, has a second form in smaller pieces, which still keeps each aligned
/// qword whole.
///
/// There are no calls that return and no branches on which threads differ: either would cost ptxas its knowledge
/// that the warp stays together, and with it the uniform registers.
class WarpMemoryLowering {
 public:
  WarpMemoryLowering(Warp& warp, const lifter::Primitives& primitives, llvm::Value* workspace);

  lifter::ir::Values access(const AccessSite& access);

 private:
  bool is_aligned(const lifter::Access& access, unsigned unit) const;
  /// Whether a thread's two lanes always lie side by side, aligned as one, and are both on or both off.
  bool lanes_adjoin(const lifter::Access& access) const;
  /// `aligned` says that each active lane starts at a multiple of its size.
  MappedAccess locate(const AccessSite& access, bool aligned);
  lifter::ir::Values within_limit(const AccessSite& access);
  /// Performs an access that its limit does not cut.
  lifter::ir::Values whole(const AccessSite& access);
  /// `alignment` is what is certain of the addresses.
  lifter::ir::Values in_aligned_parts(const MappedAccess& piece, unsigned alignment);
  lifter::ir::Values both_lanes(const MappedAccess& piece);
  lifter::ir::Values by_bytes(const MappedAccess& piece);

  Warp& warp_;
  CongruenceAnalysis congruence_;
  RangeCheck ranges_;
  PtxAccess ptx_;
};

}  // namespace gcnkit::cuda
