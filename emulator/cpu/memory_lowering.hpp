#pragma once

#include <span>

#include "emulator/cpu/affine.hpp"
#include "emulator/cpu/emitter.hpp"
#include "emulator/cpu/lowering.hpp"
#include "emulator/cpu/patterns.hpp"
#include "emulator/cpu/reach.hpp"

namespace gcnkit::cpu {

/// An access whose addresses have a known pattern, in the whole wave or in each of its rows, becomes a scalar range
/// check and plain vector loads or stores. Another becomes a gather or a scatter, where those are quick. Anything else,
/// and anything that fails its check, calls Calls::access.
class MemoryLowering : Emitter {
 public:
  MemoryLowering(uint32_t lds_bytes, const lifter::Primitives& primitives, Vectors vectors);

  AffineAnalysis& affine() { return wave_; }
  lifter::Window window(lifter::U64 address);
  lifter::ir::Values access(const lifter::Placeholder& call);
  lifter::ir::Values call_general(const lifter::Access& access, llvm::Value* offsets, int32_t pc);

 private:
  lifter::Window window(lifter::U64 address, unsigned entry);
  Reach reach_of(const lifter::Access& access);
  lifter::ir::Values by_patterns(const lifter::Placeholder& call, std::span<AffineAnalysis> parts);
  void prefetch_next_tile(lifter::AccessKind kind, std::span<const Pattern> rows);
  lifter::ir::Values by_gather(const lifter::Access& access, int32_t pc);

  uint32_t lds_bytes_;
  Vectors vectors_;
  AffineAnalysis wave_;
  std::vector<AffineAnalysis> rows_;
  unsigned lookups_ = 0;
  unsigned tiles_ = 0;
};

}  // namespace gcnkit::cpu
