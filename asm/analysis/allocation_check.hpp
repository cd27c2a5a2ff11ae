// Compares the registers that the code names with those that the descriptor gives each wave.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "asm/analysis/analysis.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::analysis {

struct AllocationFault {
  uint64_t address = 0;
  std::string message;
  /// The registers are the wave's own, but it has two names for one of them.
  bool may_be_meant = false;
};

/// `owner` names the kernel in the messages.
inline std::vector<AllocationFault> check_allocation(const Processor& processor, uint32_t rsrc1, uint32_t rsrc3,
                                                     const RegisterUse& use, std::string_view owner) {
  std::vector<AllocationFault> faults;
  const auto fits = [&](RegisterCount used, unsigned allocated, std::string_view file) {
    if (used.count <= allocated) return true;
    faults.push_back(
        {used.address, fmt::format("this needs {} {}, but {} is given {}", used.count, file, owner, allocated)});
    return false;
  };
  const unsigned vgprs = isa::allocated_vgprs(processor, rsrc1);
  const unsigned first_agpr = isa::first_agpr(processor, rsrc3);
  fits(use.vgprs, vgprs, "VGPRs");
  fits(use.agprs, vgprs - std::min(vgprs, first_agpr), "AGPRs");
  for (unsigned shared = use.agprs.count; faults.empty() && has(processor, Feature::unified_vgprs) && shared-- > 0;) {
    const unsigned alias = first_vgpr + first_agpr + shared;
    if (alias >= agprs.first || !use.named[alias] || !use.named[agprs.first + shared]) continue;
    faults.push_back({use.vgprs.address,
                      fmt::format("v{} and a{} are one register, because the AGPRs of {} start at v{}",
                                  first_agpr + shared, shared, owner, first_agpr),
                      true});
  }
  const unsigned sgprs = isa::allocated_sgprs(processor, rsrc1);
  const unsigned extra = isa::extra_sgprs(processor, use.vcc, use.flat_scratch, use.xnack_mask);
  if (fits(use.sgprs, sgprs, "SGPRs") && use.sgprs.count + extra > sgprs) {
    faults.push_back({use.sgprs.address, fmt::format("s{} overlaps {}, which lies at the end of the kernel's {} SGPRs",
                                                     use.sgprs.count - 1,
                                                     use.flat_scratch ? "FLAT_SCRATCH"
                                                     : use.xnack_mask ? "XNACK_MASK"
                                                                      : "VCC",
                                                     sgprs)});
  }
  return faults;
}

}  // namespace gcnkit::analysis
