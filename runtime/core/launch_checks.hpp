// What any device refuses of a launch's shape. Each throws Error.
#pragma once

#include <cstdint>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

inline constexpr uint32_t usual_group_size = 256;

/// `group`, or in place of default_group the kernel's own size, or one that suits the grid.
Dim3 checked_group(const KernelInfo& kernel, Dim3 group, Dim3 grid);
void check_grid(const KernelInfo& kernel, Dim3 grid, Dim3 group);
void check_lds(const CodeObject& object, const KernelInfo& kernel, uint64_t lds_bytes);
/// Its error is NotResident, and gives the limiting resource and the largest grid that fits.
void check_resident(const Launch& launch, const Residency& residency);

}  // namespace gcnkit::detail
