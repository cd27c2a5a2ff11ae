#include "emulator/check/slice.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace gcnkit::checker {

RegisterMask::RegisterMask(std::initializer_list<analysis::Range> ranges) {
  for (const analysis::Range range : ranges) set(range);
}

RegisterMask RegisterMask::read_by(const CodeSite& site) {
  RegisterMask read;
  for (const unsigned number : site.sources) read.bits_[number] = true;
  if (site.step.is(analysis::is::reads_m0)) read.set(analysis::m0);
  if (site.step.is(analysis::is::vccz_branch)) read.set(analysis::vcc);
  if (site.reads_exec) read.set(analysis::exec);
  return read;
}

bool RegisterMask::overlaps(analysis::Range range) const {
  for (unsigned number = range.first; number < range.end; ++number) {
    if (bits_[number]) return true;
  }
  return false;
}

bool RegisterMask::is_written_by(const CodeSite& site) const {
  return std::ranges::any_of(site.targets, [&](unsigned number) { return bits_[number]; });
}

void RegisterMask::set(analysis::Range range, bool value) {
  for (unsigned number = range.first; number < range.end; ++number) bits_[number] = value;
}

void RegisterMask::flow_through(const CodeSite& site) {
  const bool is_fed = overlaps(read_by(site));
  for (const unsigned number : site.targets) bits_[number] = is_fed;
}

bool Slice::contains(const CodeSite& site) const { return std::ranges::binary_search(sites, &site); }

// Each register is carried into a block at most once, since what it leads to does not depend on the others.
Slice backward_slice(const KernelCode& code, std::span<const Criterion> uses,
                     llvm::function_ref<bool(const CodeSite&)> follows, std::span<const unsigned> blocks) {
  Slice slice;
  std::set<const CodeSite*> found;
  std::map<unsigned, RegisterMask> carried, pending;  // by block, at its end
  const auto walk = [&](unsigned index, uint32_t end, RegisterMask wanted) {
    const isa::Block& block = code.blocks()[index];
    for (uint32_t i = end; i-- > block.first;) {
      const CodeSite& site = code.sites()[i];
      if (!wanted.is_written_by(site)) continue;
      found.insert(&site);
      for (const analysis::Range range : site.step.writes) {
        if (!site.instruction.has(Trait::merges)) wanted.set(range, false);
      }
      if (follows(site)) wanted.add(RegisterMask::read_by(site));
      if (wanted.empty()) return;
    }
    if (index == 0) slice.at_entry.add(wanted);
    for (const unsigned predecessor : block.predecessors) {
      if (!blocks.empty() && !std::ranges::binary_search(blocks, predecessor)) continue;
      RegisterMask added = wanted;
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
