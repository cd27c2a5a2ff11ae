// The scratch of a kernel under `.prologue off` grows to hold each access at a constant address. Only the linked code
// shows those, since functions outside the kernel make them too.
#include <fmt/format.h>

#include "asm/analysis/analysis.hpp"
#include "asm/analysis/scratch_use.hpp"
#include "asm/assembler/kernels/amdhsa_kernel.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"

namespace gcnkit::as {
namespace {

analysis::ScratchUse scratch_use_of(const ShortKernel& state, const CodeObject& object) {
  const Sweep& sweep = state.sweep;
  Budget& budget = sweep.session.budget;
  const uint64_t entry = sweep.object.address_of(state.kernel.entry);
  Claim memory(budget);
  std::vector<analysis::Step> steps;
  const auto keep = [&](const isa::Instruction& instruction) {
    memory.add(analysis::bytes_per_instruction);
    steps.push_back(analysis::summarise(sweep.processor(), instruction));
  };
  const auto code = object.image().first(sweep.object.code_end());
  const isa::Outline outline =
      isa::trace_outline(sweep.processor(), code, entry, keep, isa::linkage_of(object, entry), &budget);
  return analysis::find_scratch_use(sweep.processor(), code, state.kernel.descriptor, outline, steps, budget);
}

/// Returns whether it has grown.
bool size_scratch_of(const ShortKernel& state, const CodeObject& object) {
  Sweep& sweep = state.sweep;
  const KernelDescriptor& descriptor = state.kernel.descriptor;
  const analysis::ScratchUse use = scratch_use_of(state, object);
  if (!use.access) return false;
  const auto refuse = [&](const std::string& message) {
    sweep.diagnostics.error({sweep.object.place_of(*use.access)}, message);
    return false;
  };
  if (isa::rsrc2::enable_private_segment.get(descriptor.compute_pgm_rsrc2) == 0) {
    return refuse(has(sweep.processor(), Feature::architected_scratch)
                      ? "this kernel has no scratch; ask for it with .descriptor enable_private_segment=1"
                      : "this kernel has no scratch; ask for it with .descriptor "
                        "system_sgpr_private_segment_wavefront_offset=1, and add that SGPR to the address");
  }
  const bool has_stack = state.stated->get("uses_dynamic_stack", 0) != 0;
  if (use.bytes <= descriptor.private_segment_fixed_size) {
    const bool has_bytes = descriptor.private_segment_fixed_size != 0 || has_stack;
    return has_bytes ? false : refuse("this kernel's scratch has no bytes; state how many it needs with .scratch");
  }
  if (has_stack) {
    return refuse(fmt::format("this reaches past the kernel's {} bytes of scratch, where its stack may lie",
                              descriptor.private_segment_fixed_size));
  }
  sweep.session.allocations[state.number].scratch_bytes = align_up(use.bytes, 4);
  return true;
}

}  // namespace

bool size_scratch(Sweep& sweep, const CodeObject& object) {
  bool has_grown = false;
  for (const auto& kernel : sweep.short_form.kernels) {
    if (!kernel->stated || kernel->stated->find("private_segment_fixed_size")) continue;
    const uint16_t properties = kernel->kernel.descriptor.kernel_code_properties;
    if (kernel->uses_flat_scratch || isa::enabled(properties, isa::UserSgpr::private_segment_buffer)) {
      has_grown |= size_scratch_of(*kernel, object);
    }
  }
  return has_grown && sweep.diagnostics.error_count() == 0;
}

}  // namespace gcnkit::as
