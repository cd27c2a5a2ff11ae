// Faults of the hardware that nothing inserted can cure. The first two are LLVM's FeatureNegativeScratchOffsetBug and
// hasShift64HighRegBug. The short form avoids all three by its choice of registers, unless its translations are off.
#include <fmt/format.h>

#include "asm/analysis/routine.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::analysis {
namespace {

bool has_negative_scratch_offset(const Processor& processor, const isa::Instruction& instruction) {
  return instruction.has(Trait::scratch) && has(processor, Erratum::negative_scratch_offset) && instruction.sbase &&
         instruction.offset < 0;
}

bool shifts_by_last_vgpr(const Routine& routine, const Step& step) {
  const KernelDescriptor* descriptor = routine.options.descriptor;
  if (!step.has(Trait::wide_shift) || !has(routine.processor(), Erratum::shift64_last_vgpr) || descriptor == nullptr) {
    return false;
  }
  const unsigned allocated = isa::allocated_vgprs(routine.processor(), descriptor->compute_pgm_rsrc1);
  return step.reads[Step::src0] == range(std::min<unsigned>(first_vgpr + allocated, vgprs.end) - 1);
}

/// The manuals forbid it outright. LLVM allows a load that it knows to be aligned, since that lies in one page and is
/// never replayed in part. Alignment does not show in the code, so only hand-written short kernels are judged.
bool is_replayed_over_itself(const Routine& routine, const Step& step) {
  const Range result = step.writes[0];
  return step.is(is::smem) && !step.is(is::store) && routine.target.xnack == Target::Feature::on &&
         routine.options.inserts && result.end - result.first > 1 && step.reads_from(result);
}

}  // namespace

void check_errata(const Routine& routine, const Step& step, const isa::Instruction& instruction,
                  Violations& violations) {
  const auto warn = [&](std::string message) {
    violations.add({Violation::Kind::erratum, step.place, std::move(message)});
  };
  if (has_negative_scratch_offset(routine.processor(), instruction)) {
    warn(fmt::format("on {} a scratch access with an SGPR and a negative offset faults; subtract from the SGPR instead",
                     routine.processor().name));
  } else if (shifts_by_last_vgpr(routine, step)) {
    warn(
        fmt::format("on {} a 64-bit shift goes wrong if its amount is in the last allocated VGPR, as {} is; use "
                    "another, or allocate more",
                    routine.processor().name, name_of(step.reads[Step::src0])));
  } else if (is_replayed_over_itself(routine, step)) {
    warn("this load overwrites its own address, and XNACK may replay it; load into other registers");
  }
}

}  // namespace gcnkit::analysis
