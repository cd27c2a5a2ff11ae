#pragma once

#include "runtime/cpu/affine.hpp"
#include "runtime/cpu/emitter.hpp"
#include "runtime/lifter/primitive.hpp"

namespace gcnkit::cpu {

/// An access whose addresses have a known pattern becomes one range check and plain vector loads or stores. Anything
/// else, and anything that fails the check, calls Calls::access.
class MemoryLowering : Emitter {
 public:
  explicit MemoryLowering(uint32_t lds_bytes) : lds_bytes_(lds_bytes), affine_(builder.function) {}

  AffineAnalysis& affine() { return affine_; }
  lifter::Window window(lifter::U64 address);
  lifter::ir::Values access(const lifter::Access& access, int32_t pc);
  lifter::ir::Values call_general(const lifter::Access& access, llvm::Value* offsets, int32_t pc);

 private:
  lifter::ir::Values load_lanes(const lifter::Access& access, llvm::Value* lane0, const Steps& steps);
  void store_lanes(const lifter::Access& access, llvm::Value* lane0, const Steps& steps);

  uint32_t lds_bytes_;
  AffineAnalysis affine_;
  unsigned lookups_ = 0;
};

}  // namespace gcnkit::cpu
