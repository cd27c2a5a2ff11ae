#pragma once

#include <vector>

#include <gcnkit/code_object.hpp>
#include <gcnkit/launch.hpp>

namespace gcnkit::detail {

/// Whether any word could start a GWS instruction. Following the control flow costs far more than this look.
bool may_hold_gws(const CodeObject& object);

/// The GWS instructions that a kernel can reach.
struct GwsUse {
  static GwsUse of(const CodeObject& object, const KernelInfo& kernel);

  bool any = false;
  bool barrier = false;
  bool init = false;
};

/// Those that were asked for, and HIP's for a kernel that leaves its barrier to the runtime. Throws Error.
std::vector<GwsInit> gws_initialisations(const LaunchOptions& options, GwsUse use, Dim3 group);

}  // namespace gcnkit::detail
