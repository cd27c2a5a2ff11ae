// What the short form needs to know of a kernel's code, and of the functions that it calls.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/analysis/analysis.hpp"
#include "asm/analysis/scratch_use.hpp"

namespace gcnkit::dis {

struct KernelSurvey {
  /// Some bytes of the arguments.
  struct Load {
    uint32_t offset, size;
  };

  /// Throws OverBudget.
  KernelSurvey(const CodeObject& object, const KernelInfo& kernel, Budget& budget);

  analysis::RegisterUse use;
  /// An index, or a call that cannot be followed, may reach registers of that kind that no instruction names.
  bool hides_vectors = false, hides_scalars = false;
  bool may_use_lds = false;
  analysis::ScratchUse scratch;
  std::set<uint64_t> jump_targets;  ///< where its jumps through registers are known to go, but for returns
  std::vector<std::pair<uint64_t, uint64_t>> blocks;  ///< where each basic block starts and ends
  std::map<uint64_t, Load> argument_loads;            ///< by the address of their instruction
};

}  // namespace gcnkit::dis
