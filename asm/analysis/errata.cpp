// Faults of the hardware that nothing inserted can cure. The first two are LLVM's FeatureNegativeScratchOffsetBug and
// hasShift64HighRegBug.
#include <fmt/format.h>

#include "asm/analysis/function.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::analysis {
namespace {

bool has_negative_scratch_offset(const Step& step, const isa::Instruction& instruction) {
  return step.is(is::scratch) && instruction.sbase && instruction.offset < 0;
}

bool shifts_by_last_vgpr(const Function& function, const Step& step) {
  const KernelDescriptor* descriptor = function.options.descriptor;
  if (!step.is(is::wide_shift) || !function.processor().unified_vgprs || descriptor == nullptr) return false;
  const unsigned allocated = isa::allocated_vgprs(function.processor(), descriptor->compute_pgm_rsrc1);
  return step.reads[Step::src0] == range(std::min<unsigned>(first_vgpr + allocated, vgprs.end) - 1);
}

/// The manuals forbid it outright. LLVM allows a load that it knows to be aligned, since that lies in one page and is
/// never replayed in part. Alignment does not show in the code, so only hand-written short kernels are judged.
bool is_replayed_over_itself(const Function& function, const Step& step) {
  const Range result = step.writes[0];
  return step.is(is::smem) && !step.is(is::store) && function.target.xnack == Target::Feature::on &&
         function.options.inserts && result.end - result.first > 1 && step.reads_from(result);
}

}  // namespace

void check_errata(const Function& function, const Step& step, const isa::Instruction& instruction, Findings& findings) {
  const auto warn = [&](std::string message) {
    findings.add({Finding::Kind::erratum, step.place, std::move(message)});
  };
  if (has_negative_scratch_offset(step, instruction)) {
    warn(fmt::format("on {} a scratch access with an SGPR and a negative offset faults; subtract from the SGPR instead",
                     function.processor().name));
  } else if (shifts_by_last_vgpr(function, step)) {
    warn(
        fmt::format("on {} a 64-bit shift goes wrong if its amount is in the last allocated VGPR, as {} is; use "
                    "another, or allocate more",
                    function.processor().name, name_of(step.reads[Step::src0])));
  } else if (is_replayed_over_itself(function, step)) {
    warn("this load overwrites its own address, and XNACK may replay it; load into other registers");
  }
}

}  // namespace gcnkit::analysis
