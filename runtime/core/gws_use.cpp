// Finds the GWS instructions that a kernel can reach, and which resources its launch must initialise.
#include <algorithm>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/isa/control_flow.hpp"
#include "asm/isa/decode.hpp"
#include "runtime/core/grid.hpp"
#include "runtime/core/launch_checks.hpp"

namespace gcnkit::detail {

bool may_hold_gws(const CodeObject& object) {
  constexpr std::byte encoding_mask{0xfc}, ds_encoding{0xd8};
  const auto image = object.image();
  for (size_t at = 0; at + 4 <= image.size(); at += 4) {
    if ((image[at + 3] & encoding_mask) != ds_encoding) continue;
    const auto instruction = isa::decode(*object.target().processor, image.subspan(at), at);
    if (instruction && instruction->has(Trait::gws)) return true;
  }
  return false;
}

GwsUse GwsUse::of(const CodeObject& object, const KernelInfo& kernel) {
  GwsUse use;
  const auto note = [&](const isa::Instruction& instruction) {
    use.any |= instruction.has(Trait::gws);
    use.barrier |= instruction.has(Trait::gws_barrier);
    use.init |= instruction.has(Trait::gws_init);
  };
  isa::trace_outline(*object.target().processor, object.image(), kernel.entry_address, note,
                     isa::linkage_of(object, kernel.entry_address));
  return use;
}

std::vector<GwsInit> gws_initialisations(const LaunchOptions& options, GwsUse use, Dim3 group) {
  for (const GwsInit& init : options.gws_init) {
    if (init.resource >= gws_resource_count || init.count >= gws_max_arrivals) {
      throw Error(fmt::format("cannot set GWS resource {} to {}: the resources are 0 to {}, and the counts 0 to {}",
                              init.resource, init.count, gws_resource_count - 1, gws_max_arrivals - 1));
    }
  }
  std::vector<GwsInit> inits = use.any ? options.gws_init : std::vector<GwsInit>{};
  if (use.barrier && !use.init && std::ranges::count(inits, 0U, &GwsInit::resource) == 0) {
    inits.push_back({0, static_cast<unsigned>(group_counts(options.grid, group).volume() - 1)});
  }
  return inits;
}

}  // namespace gcnkit::detail
