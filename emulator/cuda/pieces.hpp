// GCN takes an address of any alignment, and a limit may cut an access short. PTX allows neither, so such an access is
// made of several, each under its own predicate. An aligned qword always stays whole.
#pragma once

#include "emulator/cuda/ptx_access.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

class Pieces {
 public:
  Pieces(Warp& warp, PtxAccess& ptx, const lifter::Source& source) : warp_(warp), ptx_(ptx), source_(source) {}

  /// `alignment` is what is certain of the addresses. A lane accesses its `wanted` bytes, and reads the others as 0.
  lifter::ir::Values perform(const MappedAccess& access, unsigned alignment, lifter::U32 wanted);

 private:
  lifter::ir::Values by_call(const MappedAccess& access, unsigned alignment, lifter::U32 wanted);
  lifter::ir::Values in_line(const MappedAccess& access, unsigned alignment, lifter::U32 wanted);
  lifter::ir::Values load_around(const MappedAccess& access, unsigned alignment, lifter::U32 wanted);
  void store(const MappedAccess& access, unsigned alignment, lifter::U32 wanted);

  Warp& warp_;
  PtxAccess& ptx_;
  const lifter::Source& source_;
};

}  // namespace gcnkit::cuda
