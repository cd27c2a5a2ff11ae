#include "emulator/check/flags.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <vector>

#include "emulator/check/loops.hpp"
#include "emulator/check/slice.hpp"

namespace gcnkit::checker {
namespace {

bool is_compare_swap(const Site& site) {
  const std::string_view name = site.instruction.name();
  return name.find("cmpswap") != std::string_view::npos || name.starts_with("ds_cmpst");
}

bool is_exchange(const Site& site) {
  const std::string_view name = site.instruction.name();
  return is_compare_swap(site) || name.find("_atomic_swap") != std::string_view::npos || name.starts_with("ds_wrxchg");
}

bool is_plain_store(const Site& site) { return site.step.is(analysis::is::store) && !site.loads(); }

bool have_one_address(const Site& a, const Site& b) {
  constexpr std::array operands{analysis::Step::address, analysis::Step::base, analysis::Step::offset};
  return a.queue == b.queue && a.instruction.offset == b.instruction.offset &&
         std::ranges::all_of(operands, [&](unsigned i) { return a.step.reads[i] == b.step.reads[i]; });
}

/// Finds what the loads of one loop are for.
class LoopStudy {
 public:
  LoopStudy(const Code& code, std::span<Site> sites, const BlockLoop& loop) : code_(code), sites_(sites), loop_(loop) {
    for (const unsigned index : loop) {
      for (const Site& site : code.sites_of(index)) {
        body_.push_back(&site);
        if (is_plain_store(site)) stores_.push_back(&site);
        if (site.role == Site::Role::invalidate) invalidated_.insert(site.queue);
      }
      if (const Site* branch = code.branch_of(index)) branches_.push_back(Use::of_sources(*branch));
    }
  }

  /// `exchanges` are those that a smaller loop repeats. This loop's are added.
  void mark(std::set<const Site*>& exchanges) {
    if (std::ranges::none_of(body_, &Site::loads)) return;
    const Slice condition = exit_condition();
    if (std::ranges::none_of(condition.sites, &Site::loads)) return;
    find_moving_sites();
    const bool counts = std::ranges::any_of(condition.sites, [&](const Site* site) {
      return moving_.contains(site) && site->dependence != Dependence::lane_masks;
    });
    bool contends = false;
    for (const Site* load : condition.sites) {
      if (!load->loads()) continue;
      contends |= is_exchange(*load) && exchanges.insert(load).second;
      const bool reads_back = mark_stores_read_back(*load);
      // A loop that does work of its own may only be reading its bound again.
      const bool means_to_wait =
          stores_.empty() || load->instruction.glc || load->step.is(analysis::is::store) || (!counts && !reads_back);
      // A compare-and-swap whose operands change is an update, and one whose operands stay is a lock.
      if (means_to_wait && !moving_.contains(load)) mark_spin(sites_[load->index]);
    }
    for (const Site* site : body_) sites_[site->index].contends |= contends;
  }

 private:
  bool contains(unsigned block) const { return std::ranges::binary_search(loop_, block); }

  Slice exit_condition() const {
    std::vector<Use> exits;
    std::ranges::copy_if(branches_, std::back_inserter(exits), [&](const Use& branch) {
      return !std::ranges::all_of(code_.blocks()[branch.site->block].successors,
                                  [&](unsigned next) { return contains(next); });
    });
    Slice condition = backward_slice(code_, exits, stops_at_loads, loop_);
    // Compilers merge the exits of a loop: each of the branches then only sets a constant, which a later one tests.
    const bool tests_constant =
        std::ranges::any_of(condition.sites, [](const Site* site) { return site->sources.empty() && !site->loads(); });
    return tests_constant ? backward_slice(code_, branches_, stops_at_loads, loop_) : condition;
  }

  /// At first every register that the loop writes is taken to change from turn to turn. One turn clears those that it
  /// only sets afresh, and the second shows what is left.
  void find_moving_sites() {
    RegisterSet varying;
    for (const Site* site : body_) {
      for (const analysis::Range range : site->step.writes) varying.set(range);
    }
    follow_turn(follow_turn(varying));
  }

  /// Returns the registers that vary at the end of the turn.
  RegisterSet follow_turn(const RegisterSet& at_head) {
    moving_.clear();
    std::map<unsigned, RegisterSet> before{{loop_.front(), at_head}};
    RegisterSet at_end;
    for (const unsigned index : loop_) {
      RegisterSet varying = before[index];
      for (const Site& site : code_.sites_of(index)) {
        varying.set(analysis::exec, false);
        if (varying.overlaps(RegisterSet::read_by(site))) moving_.insert(&site);
        varying.flow_through(site);
        if (site.loads() && may_differ_each_turn(site)) varying.set(site.step.writes[0]);
      }
      for (const unsigned next : code_.blocks()[index].successors) {
        (next == loop_.front() ? at_end : before[next]).add(varying);
      }
    }
    return at_end;
  }

  bool may_differ_each_turn(const Site& load) const {
    return load.step.is(analysis::is::store) ||
           std::ranges::any_of(stores_, [&](const Site* store) { return have_one_address(*store, load); });
  }

  /// Returns whether the loop stores to the load's address at all.
  bool mark_stores_read_back(const Site& load) {
    bool found = false;
    for (const Site* store : stores_) {
      if (!have_one_address(*store, load)) continue;
      found = true;
      sites_[store->index].is_read_back |= store->block == load.block ? store < &load : store->block < load.block;
    }
    return found;
  }

  void mark_spin(Site& spin) {
    spin.spins = true;
    spin.bypasses_cache |= invalidated_.contains(spin.queue);
    if (!spin_forms_.emplace(spin.instruction.opcode, spin.instruction.offset).second) return;
    for (const unsigned entrance : code_.blocks()[loop_.front()].predecessors) {
      const Site* copy = contains(entrance) ? nullptr : first_turn_of(spin, entrance);
      if (copy == nullptr) continue;
      sites_[copy->index].spins = true;
      sites_[copy->index].bypasses_cache = spin.bypasses_cache;
    }
  }

  /// Compilers and people often copy a loop's first turn to before it. The copy is the last load of the same form on
  /// the way in, if its value decides the last branch there, or one in the loop.
  const Site* first_turn_of(const Site& spin, unsigned entrance) const {
    const auto has_same_form = [&](const Site& site) {
      return site.instruction.opcode == spin.instruction.opcode && site.instruction.offset == spin.instruction.offset &&
             site.instruction.glc == spin.instruction.glc && site.loads();
    };
    constexpr size_t furthest = 8;
    BlockLoop way_in;
    for (unsigned index = entrance; way_in.size() < furthest && !contains(index);) {
      way_in.push_back(index);
      const std::span sites = code_.sites_of(index);
      const auto last = std::find_if(sites.rbegin(), sites.rend(),
                                     [&](const Site& site) { return has_same_form(site) || site.is_barrier(); });
      if (last != sites.rend()) return decides_branch(*last, way_in) ? &*last : nullptr;
      if (index == 0) break;
      index = std::ranges::min(code_.blocks()[index].predecessors);
    }
    return nullptr;
  }

  /// `blocks` lead back from the loop to the load.
  bool decides_branch(const Site& load, BlockLoop blocks) const {
    std::vector<Use> branches = branches_;
    const auto last = std::ranges::find_if(blocks, [&](unsigned index) { return code_.branch_of(index) != nullptr; });
    if (last != blocks.end()) branches.push_back(Use::of_sources(*code_.branch_of(*last)));
    blocks.insert(blocks.end(), loop_.begin(), loop_.end());
    std::ranges::sort(blocks);
    return backward_slice(code_, branches, stops_at_loads, blocks).contains(load);
  }

  const Code& code_;
  std::span<Site> sites_;
  const BlockLoop& loop_;
  std::vector<const Site*> body_, stores_;
  std::vector<Use> branches_;
  std::set<Queue> invalidated_;
  std::set<std::pair<const isa::Opcode*, int32_t>> spin_forms_;  ///< opcodes and offsets
  std::set<const Site*> moving_;                                 ///< those with a source that changes from turn to turn
};

/// Goes backwards through the code, with the registers that decide whether a load runs before the next barrier.
void mark_peeks(std::span<Site> sites) {
  RegisterSet guards;
  bool load_follows = false;
  for (Site& site : std::views::reverse(sites)) {
    if (site.is_barrier()) {
      guards = {};
      load_follows = false;
    }
    const bool feeds_guard = guards.is_written_by(site);
    const bool is_guard =
        load_follows && (site.dependence == Dependence::branch || site.step.writes_to(analysis::exec));
    site.peeks = feeds_guard && site.loads() && site.instruction.glc && !site.spins;
    for (const analysis::Range range : site.step.writes) guards.set(range, false);
    if (feeds_guard || is_guard) guards.add(RegisterSet::read_by(site));
    load_follows |= site.loads() && !site.accesses_only_lds();
  }
}

void mark_guesses(const Code& code, std::span<Site> sites) {
  std::vector<Use> expected;
  for (const Site& site : sites) {
    if (!is_compare_swap(site)) continue;
    analysis::Range data = site.step.reads[analysis::Step::data];
    if (!site.step.is(analysis::is::lds)) data.first = (data.first + data.end) / 2;
    expected.push_back({&site, {data}});
  }
  for (const Site* site : backward_slice(code, expected, stops_at_loads).sites) {
    sites[site->index].guesses = site->loads() && !site->step.is(analysis::is::store);
  }
}

void mark_mailboxes(std::span<Site> sites) {
  Site* last_store = nullptr;
  for (Site& site : sites) {
    if (site.starts_block) last_store = nullptr;
    if (is_plain_store(site)) last_store = &site;
    if (site.step.is(analysis::is::message) && last_store != nullptr) last_store->rings_host = true;
  }
}

}  // namespace

void mark_flag_reads(const Code& code, std::span<Site> sites) {
  std::set<const Site*> exchanges;
  for (const BlockLoop& loop : loops_without_barriers(code)) LoopStudy(code, sites, loop).mark(exchanges);
  mark_guesses(code, sites);
  mark_mailboxes(sites);
  mark_peeks(sites);
}

}  // namespace gcnkit::checker
