// What the runtime settles about a launch before any device sees it: its shape, and its use of GWS (global wave sync).
// Each check throws Error.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

inline constexpr uint32_t usual_group_size = 256;

/// `group`, or in place of default_group the kernel's own size, or one that suits the grid.
Dim3 checked_group(const KernelInfo& kernel, Dim3 group, Dim3 grid);
void check_grid(const KernelInfo& kernel, Dim3 grid, Dim3 group);
void check_lds(const CodeObject& object, const KernelInfo& kernel, uint64_t lds_bytes);
/// Its error gives the limiting resource and the largest grid that fits.
void check_resident(const Launch& launch, const Residency& residency);

/// Whether any word could start a GWS instruction. Following the control flow costs far more than this look.
bool may_hold_gws(const CodeObject& object);

/// The GWS instructions that a kernel can reach.
struct GwsUse {
  static GwsUse of(const CodeObject& object, const KernelInfo& kernel);

  bool any = false;
  bool barrier = false;
  bool init = false;
};

/// The initialisations that were asked for, and the one that HIP makes for a kernel that leaves its barrier to the
/// runtime. Throws Error.
std::vector<GwsInit> gws_initialisations(const LaunchOptions& options, GwsUse use, Dim3 group);

}  // namespace gcnkit::detail
