#pragma once

#include <span>

#include "emulator/cpu/affine.hpp"
#include "emulator/cpu/emitter.hpp"
#include "emulator/cpu/passes.hpp"

namespace gcnkit::cpu {

struct Reach;

/// Where some lanes lie: the whole wave, or one of its rows.
struct Pattern {
  llvm::Value* first_lane;  ///< a host pointer
  Steps steps;
};

/// Whether vector loads or stores can perform an access with these steps, and pay.
bool suits_pattern(lifter::AccessKind kind, const Steps& steps, bool masks_bytes);

/// Every lane must be in range, even those that are off. The data are in units of the kind, or of 8 bytes.
lifter::ir::Values load_patterns(lifter::AccessKind kind, unsigned unit, std::span<const Pattern> patterns);
void store_patterns(const lifter::Access& access, std::span<const Pattern> patterns);

/// An access whose addresses have a known pattern, in the whole wave or in each of its rows, becomes a scalar range
/// check and plain vector loads or stores. Another becomes a gather or a scatter, where those are quick. Anything else,
/// and anything that fails its check, calls Callbacks::access.
class HostMemoryLowering : Emitter {
 public:
  HostMemoryLowering(uint32_t lds_bytes, const lifter::Primitives& primitives, VectorFeatures vectors);

  AffineAnalysis& affine() { return wave_; }
  lifter::Window window(lifter::U64 address);
  lifter::ir::Values access(const lifter::Placeholder& call);
  lifter::ir::Values call_general(const lifter::Access& access, llvm::Value* offsets, lifter::I32 pc);

 private:
  lifter::Window window(lifter::U64 address, unsigned entry);
  Reach reach_of(const lifter::Access& access);
  lifter::ir::Values by_patterns(const lifter::Placeholder& call, std::span<AffineAnalysis> parts);
  void prefetch_next_tile(lifter::AccessKind kind, std::span<const Pattern> rows);
  lifter::ir::Values by_gather(const lifter::Access& access, int32_t pc);

  uint32_t lds_bytes_;
  VectorFeatures vectors_;
  AffineAnalysis wave_;
  std::vector<AffineAnalysis> rows_;
  unsigned lookups_ = 0;
  unsigned tiles_ = 0;
};

}  // namespace gcnkit::cpu
