#include "runtime/check/flags.hpp"

#include <algorithm>
#include <bitset>
#include <set>
#include <vector>

#include "asm/isa/flow.hpp"

namespace gcnkit::checker {
namespace {

namespace is = analysis::is;
using analysis::Range;
using analysis::Step;

// In instructions.
constexpr size_t longest_loop = 64;
constexpr size_t longest_copied_turn = 16;

class Registers {
 public:
  bool any(Range range) const {
    for (unsigned i = range.first; i < range.end; ++i) {
      if (bits_[i]) return true;
    }
    return false;
  }
  void set(Range range, bool value = true) {
    for (unsigned i = range.first; i < range.end; ++i) bits_[i] = value;
  }
  bool feed(const Step& step) const {
    return std::ranges::any_of(step.reads, [&](Range range) { return any(range); });
  }
  /// The results are in the set if a source is.
  void flow_through(const Step& step) {
    const bool fed = feed(step);
    for (const Range range : step.writes) set(range, fed);
  }

 private:
  std::bitset<analysis::register_count> bits_;
};

bool meets_others(const Site& site) { return site.step.is(is::barrier | is::gws); }

bool branches_on(const Site& site, const Registers& registers) {
  const bool on_exec = site.instruction.name().starts_with("s_cbranch_exec") && registers.any(analysis::exec);
  const bool on_vcc = site.step.is(is::vccz_branch) && registers.any(analysis::vcc);
  return site.dependence == Dependence::branch && (on_exec || on_vcc || registers.feed(site.step));
}

/// `turn` starts with the load.
bool decides_branch(std::span<const Site* const> turn) {
  Registers loaded;
  loaded.set(turn.front()->step.writes[0]);
  for (const Site* site : turn.subspan(1)) {
    if (branches_on(*site, loaded)) return true;
    loaded.flow_through(site->step);
  }
  return false;
}

/// The registers whose values pass from one turn to the next.
Registers carried_by(std::span<const Site> loop) {
  Registers carried;
  for (const Site& site : loop) {
    for (const Range range : site.step.writes) carried.set(range);
  }
  carried.set(analysis::exec, false);
  return carried;
}

bool is_compare_swap(const Site& site) {
  const std::string_view name = site.instruction.name();
  return name.find("cmpswap") != std::string_view::npos || name.starts_with("ds_cmpst");
}

std::vector<const Site*> pointers_to(std::span<const Site> sites) {
  std::vector<const Site*> pointers;
  for (const Site& site : sites) pointers.push_back(&site);
  return pointers;
}

/// Compilers often copy a loop's first turn to before it.
void mark_first_turn(std::span<Site> before, const Site& spin) {
  const auto near = before.last(std::min(before.size(), longest_copied_turn));
  const auto copy = std::ranges::find_if(near.rbegin(), near.rend(), [&](const Site& site) {
    return site.instruction.opcode == spin.instruction.opcode && site.instruction.offset == spin.instruction.offset;
  });
  if (copy == near.rend() || copy->instruction.glc != spin.instruction.glc) return;
  if (!decides_branch(pointers_to(before.subspan(copy->index)))) return;
  copy->spins = true;
  copy->bypasses_cache = spin.bypasses_cache;
}

void study_loop(std::span<Site> before, std::span<Site> loop) {
  Registers varying = carried_by(loop);
  std::vector<const Site*> turn = pointers_to(loop);
  const bool only_waits =
      std::ranges::none_of(loop, [](const Site& site) { return site.step.is(is::store) && !site.loads(); });
  for (Site& site : loop) {
    // A compare-and-swap whose operands change is an update, and one whose operands stay is a lock.
    const bool moves = varying.feed(site.step);
    const bool means_to_wait = only_waits || site.instruction.glc || site.step.is(is::store);
    if (site.loads() && !moves && means_to_wait && decides_branch(turn)) {
      site.spins = true;
      site.bypasses_cache |= std::ranges::any_of(
          loop, [&](const Site& other) { return other.role == Site::Role::invalidate && other.queue == site.queue; });
      mark_first_turn(before, site);
    }
    varying.flow_through(site.step);
    if (site.loads()) varying.set(site.step.writes[0]);
    std::ranges::rotate(turn, turn.begin() + 1);
  }
}

/// `rest` starts with a load. These are the instructions that follow it closely, up to any barrier.
std::span<const Site> aftermath(std::span<const Site> rest) {
  const auto near = rest.first(std::min(rest.size(), longest_loop)).subspan(1);
  return {near.begin(), std::ranges::find_if(near, meets_others)};
}

bool guards_a_load(std::span<const Site> rest) {
  Registers loaded;
  loaded.set(rest.front().step.writes[0]);
  bool is_guarded = false;
  for (const Site& site : aftermath(rest)) {
    if (is_guarded && site.loads() && site.queue != lds_queue) return true;
    is_guarded |= branches_on(site, loaded);
    loaded.flow_through(site.step);
    is_guarded |= loaded.any(analysis::exec);
  }
  return false;
}

bool feeds_compare_swap(std::span<const Site> rest) {
  Registers loaded;
  loaded.set(rest.front().step.writes[0]);
  for (const Site& site : aftermath(rest)) {
    const Range data = site.step.reads[Step::data];
    const Range expected{static_cast<uint16_t>(site.step.is(is::lds) ? data.first : (data.first + data.end) / 2),
                         data.end};
    if (is_compare_swap(site) && loaded.any(expected)) return true;
    loaded.flow_through(site.step);
  }
  return false;
}

/// Null unless the instruction branches to one of `sites`.
const Site* target_of(std::span<const Site> sites, const Site& site) {
  if (!site.instruction.opcode->has(isa::Opcode::branches) || site.step.is(is::call)) return nullptr;
  const auto target = std::ranges::lower_bound(sites, site.instruction.branch_target(), {},
                                               [](const Site& each) { return each.instruction.address; });
  return target != sites.end() ? &*target : nullptr;
}

/// Whether a short path leads from one to the other. A branch backwards need not close a loop: compilers share exits.
bool leads_to(std::span<const Site> sites, const Site& from, const Site& to) {
  std::set<const Site*> reached{&from};
  for (size_t length = 0; length < longest_loop && !reached.contains(&to); ++length) {
    std::set<const Site*> next;
    for (const Site* site : reached) {
      if (const Site* target = target_of(sites, *site)) next.insert(target);
      const isa::Flow flow = isa::flow_of(site->instruction);
      const bool goes_on = flow != isa::Flow::end && flow != isa::Flow::jump;
      if (goes_on && site != &sites.back()) next.insert(site + 1);
    }
    reached = std::move(next);
  }
  return reached.contains(&to);
}

void mark_spins(std::span<Site> sites) {
  for (const Site& last : sites) {
    const Site* first = target_of(sites, last);
    if (first == nullptr || first->index > last.index || last.index - first->index >= longest_loop) continue;
    const std::span loop = sites.subspan(first->index, last.index - first->index + 1);
    if (std::ranges::any_of(loop, meets_others) || !leads_to(sites, *first, last)) continue;
    study_loop(sites.first(first->index), loop);
  }
}

}  // namespace

void mark_flag_reads(std::span<Site> sites) {
  mark_spins(sites);
  const bool has_compare_swap = std::ranges::any_of(sites, is_compare_swap);
  for (Site& site : sites) {
    if (!site.loads()) continue;
    const std::span rest = sites.subspan(site.index);
    site.peeks = !site.spins && site.instruction.glc && guards_a_load(rest);
    site.guesses = has_compare_swap && !site.step.is(is::store) && feeds_compare_swap(rest);
  }
}

}  // namespace gcnkit::checker
