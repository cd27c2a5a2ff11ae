// Vector loads and stores for lanes whose distances from each other are known.
#pragma once

#include <span>

#include "emulator/cpu/affine.hpp"
#include "emulator/cpu/context.hpp"
#include "emulator/lifter/primitive.hpp"

namespace gcnkit::cpu {

/// Where some lanes lie: the whole wave, or one of its rows.
struct Pattern {
  llvm::Value* first_lane;  ///< a host pointer
  Steps steps;
};

bool suits_pattern(lifter::AccessKind kind, const Steps& steps, bool masks_bytes);

/// Every lane must be in range, even those that are off. The data are in units of the kind, or of 8 bytes.
lifter::ir::Values load_patterns(lifter::AccessKind kind, unsigned unit, std::span<const Pattern> patterns);
void store_patterns(const lifter::Access& access, std::span<const Pattern> patterns);

}  // namespace gcnkit::cpu
