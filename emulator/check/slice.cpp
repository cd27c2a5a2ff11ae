#include "emulator/check/slice.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace gcnkit::checker {

RegisterSet::RegisterSet(std::initializer_list<analysis::Range> ranges) {
  for (const analysis::Range range : ranges) set(range);
}

RegisterSet RegisterSet::read_by(const Site& site) {
  RegisterSet read;
  for (const unsigned number : site.sources) read.bits_[number] = true;
  if (site.step.is(analysis::is::reads_m0)) read.set(analysis::m0);
  if (site.step.is(analysis::is::vccz_branch)) read.set(analysis::vcc);
  if (site.reads_exec) read.set(analysis::exec);
  return read;
}

bool RegisterSet::overlaps(analysis::Range range) const {
  for (unsigned number = range.first; number < range.end; ++number) {
    if (bits_[number]) return true;
  }
  return false;
}

bool RegisterSet::is_written_by(const Site& site) const {
  return std::ranges::any_of(site.targets, [&](unsigned number) { return bits_[number]; });
}

void RegisterSet::set(analysis::Range range, bool value) {
  for (unsigned number = range.first; number < range.end; ++number) bits_[number] = value;
}

void RegisterSet::flow_through(const Site& site) {
  const bool is_fed = overlaps(read_by(site));
  for (const unsigned number : site.targets) bits_[number] = is_fed;
}

bool Slice::contains(const Site& site) const { return std::ranges::binary_search(sites, &site); }

// Each register is carried into a block at most once, since what it leads to does not depend on the others.
Slice backward_slice(const Code& code, std::span<const Use> uses, llvm::function_ref<bool(const Site&)> follows,
                     std::span<const unsigned> blocks) {
  Slice slice;
  std::set<const Site*> found;
  std::map<unsigned, RegisterSet> carried, pending;  // by block, at its end
  const auto walk = [&](unsigned index, uint32_t end, RegisterSet wanted) {
    const Block& block = code.blocks()[index];
    for (uint32_t i = end; i-- > block.first;) {
      const Site& site = code.sites()[i];
      if (!wanted.is_written_by(site)) continue;
      found.insert(&site);
      for (const analysis::Range range : site.step.writes) {
        if (!site.instruction.has(Trait::merges)) wanted.set(range, false);
      }
      if (follows(site)) wanted.add(RegisterSet::read_by(site));
      if (wanted.empty()) return;
    }
    if (index == 0) slice.at_entry.add(wanted);
    for (const unsigned predecessor : block.predecessors) {
      if (!blocks.empty() && !std::ranges::binary_search(blocks, predecessor)) continue;
      RegisterSet added = wanted;
      added.remove(carried[predecessor]);
      if (added.empty()) continue;
      carried[predecessor].add(added);
      pending[predecessor].add(added);
    }
  };
  for (const auto& [site, registers] : uses) walk(site->block, site->index, registers);
  while (!pending.empty()) {
    const auto last = pending.extract(std::prev(pending.end()));
    walk(last.key(), code.blocks()[last.key()].end, last.mapped());
  }
  slice.sites.assign(found.begin(), found.end());
  return slice;
}

}  // namespace gcnkit::checker
