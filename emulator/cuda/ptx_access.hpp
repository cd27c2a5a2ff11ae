// PTX's loads, stores and atomics, as inline assembly with a predicate.
#pragma once

#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {

/// A run of bytes that each enabled lane accesses. It is mapped, and aligned to its size.
struct MappedAccess {
  lifter::AccessKind kind;
  lifter::U64 address;  ///< CUDA's own
  lifter::Bit enabled;
  lifter::ir::Values data;
  lifter::ir::Values otherwise{};  ///< what a load of dwords gives the other lanes, if that is not 0
};

class PtxAccess {
 public:
  explicit PtxAccess(Warp& warp);

  /// Where LDS starts in shared memory.
  lifter::U32 lds_address();
  /// Performs the access for each of the thread's lanes.
  lifter::ir::Values perform(const MappedAccess& piece);
  /// Emits one instruction, for an access whose values are scalars.
  lifter::ir::Values instruction(const MappedAccess& piece);

 private:
  lifter::ir::Values by_compare_swap(const MappedAccess& piece);

  Warp& warp_;
  lifter::Builder& builder_;
  llvm::GlobalVariable* lds_;
};

}  // namespace gcnkit::cuda
