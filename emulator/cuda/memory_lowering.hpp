#pragma once

#include <span>

#include "emulator/cuda/pieces.hpp"
#include "emulator/cuda/range_check.hpp"
#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cuda {

/// Lowers a batch of accesses. One vote asks whether any lane of any of them is out of the ordinary: at fault,
/// misaligned, or cut by its limit. If none is, each access is one predicated PTX instruction a lane. Otherwise the
/// warp leaves the kernel, or takes a second form of the batch, in pieces.
///
/// There are no branches on which threads differ. They would cost ptxas its knowledge that the warp stays together, and
/// with it the uniform registers.
class WarpMemoryLowering {
 public:
  WarpMemoryLowering(Warp& warp, const lifter::Source& source, const lifter::Primitives& primitives,
                     llvm::Value* workspace);

  /// Replaces calls that follow each other. They are in one space, and none needs another's result.
  void lower(std::span<const lifter::Placeholder> calls);

 private:
  AccessSite site_of(const lifter::Placeholder& call, const lifter::ir::Values& kept) const;
  void finish_arithmetic(std::span<const lifter::Placeholder> batch);
  /// Returns the results of all, in order.
  lifter::ir::Values perform(std::span<const AccessSite> batch);
  /// The largest power of two, up to what PTX needs, that the address is known to be a multiple of.
  unsigned alignment_of(const lifter::Access& access) const;
  /// Whether a thread's two lanes always lie side by side, aligned as one, and are both on or both off.
  bool lanes_adjoin(const lifter::Access& access) const;
  lifter::ir::Values whole(const AccessSite& access, const MappedAccess& piece);

  Warp& warp_;
  const lifter::Primitives& primitives_;
  const CongruenceAnalysis congruence_;
  const Origins origins_;
  const CheckedKernel kernel_;
  PtxAccess ptx_;
  Pieces pieces_;
};

}  // namespace gcnkit::cuda
