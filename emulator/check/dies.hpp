// Which workgroups a kernel may take to share a die, and with it an L2 cache.
//
// Nothing promises where a workgroup runs. So two workgroups count as sharing a die only once both have asked the
// hardware, through XCC_ID, and have got the same answer. Of any other two, each check assumes the worse: that they
// have different L2s when one writes for the other, and the same L1 when one leaves a stale copy there.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "asm/analysis/memory_model.hpp"
#include "asm/isa/features.hpp"

namespace gcnkit::checker {

using analysis::Scope;

class Dies {
 public:
  explicit Dies(const Processor& processor)
      : are_several(has(processor, Feature::several_dies)), members_(processor.dies) {}

  /// A wave of the workgroup has read XCC_ID.
  void reveal(uint32_t group, unsigned die) {
    if (known_.emplace(group, die).second) members_[die].push_back(group);
  }

  std::optional<unsigned> of(uint32_t group) const {
    const auto found = known_.find(group);
    return found != known_.end() ? std::optional(found->second) : std::nullopt;
  }
  /// The workgroups that are known to run on a die.
  std::span<const uint32_t> members(unsigned die) const { return members_[die]; }

  /// The narrowest scope that is certain to hold both workgroups.
  Scope distance(uint32_t a, uint32_t b) const {
    if (a == b) return Scope::workgroup;
    return !are_several || (of(a) && of(a) == of(b)) ? Scope::die : Scope::device;
  }
  /// Whether the workgroups are certain to share no cache.
  bool are_apart(uint32_t a, uint32_t b) const { return of(a) && of(b) && of(a) != of(b); }

  const bool are_several;

 private:
  std::unordered_map<uint32_t, unsigned> known_;
  std::vector<std::vector<uint32_t>> members_;
};

}  // namespace gcnkit::checker
