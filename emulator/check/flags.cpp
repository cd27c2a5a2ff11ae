// Finds the loads and stores that signal between waves, so that the race check can tell them from data.
//
// Nothing in the machine code marks a word as a flag: a plain store sets it, and a load reads it. What tells that load
// from one that races is the code round it. The main case is the spin, a load that waits for another wave. It is sought
// in each loop of the shared graph that a wave can go round without passing a barrier:
//
// 1. A backward slice from the loop's exits gives the loads whose values decide when the loop ends.
// 2. Of those, a spin reads the same place in every turn. So none of its operands may vary with the loop, which rules
//    out a search through an array or a list.
// 3. The loop must mean to wait. It does if it stores nothing, if the load goes past the cache, or if nothing but the
//    loaded value can end it.
//
// The other idioms are a flag that is read only once, the first guess of a compare-and-swap loop, and the mailbox of a
// call to the host. These marks only change how an access is judged. One that is missing shows as a reported race.
#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "asm/analysis/loops.hpp"
#include "asm/isa/features.hpp"
#include "emulator/check/slice.hpp"

namespace gcnkit::checker {
namespace {

bool is_plain_store(const CodeSite& site) { return site.effect.writes() && !site.loads(); }

bool reads_signals(const CodeSite& site) {
  return site.effect.reads_coherently() && site.effect.cache != analysis::Cache::none;
}

bool have_one_address(const CodeSite& a, const CodeSite& b) {
  constexpr std::array operands{analysis::Step::address, analysis::Step::base, analysis::Step::offset};
  return a.queue == b.queue && a.instruction.offset == b.instruction.offset &&
         std::ranges::all_of(operands, [&](unsigned i) { return a.step.reads[i] == b.step.reads[i]; });
}

/// Finds what the loads of one loop are for.
class LoopStudy {
 public:
  LoopStudy(const KernelCode& code, std::span<CodeSite> sites, const analysis::Loop& loop)
      : code_(code), sites_(sites), loop_(loop) {
    for (const unsigned index : loop.blocks) {
      for (const CodeSite& site : code.sites_of(index)) {
        body_.push_back(&site);
        if (is_plain_store(site)) stores_.push_back(&site);
      }
      if (const CodeSite* branch = code.branch_of(index)) branches_.push_back(Criterion::of_sources(*branch));
    }
  }

  /// `exchanges` are those that a smaller loop repeats. This loop's are added.
  void mark(std::set<const CodeSite*>& exchanges) {
    if (std::ranges::none_of(body_, &CodeSite::loads)) return;
    const Slice condition = exit_condition();
    if (std::ranges::none_of(condition.sites, &CodeSite::loads)) return;
    find_varying_sites();
    const bool counts = std::ranges::any_of(condition.sites, [&](const CodeSite* site) {
      return varying_.contains(site) && site->taint != TaintRule::lane_masks;
    });
    bool contends = false;
    for (const CodeSite* load : condition.sites) {
      if (!load->loads()) continue;
      contends |= load->step.has(Trait::exchange, Trait::compare_swap) && exchanges.insert(load).second;
      const bool reads_back = mark_stores_read_back(*load);
      // A loop that does work of its own may only be reading its bound again.
      const bool means_to_wait =
          stores_.empty() || reads_signals(*load) || load->effect.is_atomic() || (!counts && !reads_back);
      // A compare-and-swap whose operands change is an update, and one whose operands stay is a lock.
      if (means_to_wait && !varying_.contains(load)) mark_spin(sites_[load->index]);
    }
    for (const CodeSite* site : body_) sites_[site->index].contends |= contends;
  }

 private:
  Slice exit_condition() const {
    std::vector<Criterion> exits;
    std::ranges::copy_if(branches_, std::back_inserter(exits), [&](const Criterion& branch) {
      return !std::ranges::all_of(code_.blocks()[branch.site->block].successors,
                                  [&](unsigned next) { return loop_.contains(next); });
    });
    Slice condition = backward_slice(code_, exits, stops_at_loads, loop_.blocks);
    // Compilers merge the exits of a loop: each of the branches then only sets a constant, which a later one tests.
    const bool tests_constant = std::ranges::any_of(
        condition.sites, [](const CodeSite* site) { return site->sources.empty() && !site->loads(); });
    return tests_constant ? backward_slice(code_, branches_, stops_at_loads, loop_.blocks) : condition;
  }

  /// At first every register that the loop writes is taken to change from turn to turn. One turn clears those that it
  /// only sets afresh, and the second shows what is left.
  void find_varying_sites() {
    RegisterMask varying;
    for (const CodeSite* site : body_) {
      for (const analysis::Range range : site->step.writes) varying.set(range);
    }
    follow_turn(follow_turn(varying));
  }

  /// Returns the registers that vary at the end of the turn.
  RegisterMask follow_turn(const RegisterMask& at_head) {
    varying_.clear();
    std::map<unsigned, RegisterMask> before{{loop_.head(), at_head}};
    RegisterMask at_end;
    for (const unsigned index : loop_.blocks) {
      RegisterMask varying = before[index];
      for (const CodeSite& site : code_.sites_of(index)) {
        varying.set(analysis::exec, false);
        if (varying.overlaps(RegisterMask::read_by(site))) varying_.insert(&site);
        varying.flow_through(site);
        if (site.loads() && may_differ_each_turn(site)) varying.set(site.step.writes[0]);
      }
      for (const unsigned next : code_.blocks()[index].successors) {
        (next == loop_.head() ? at_end : before[next]).add(varying);
      }
    }
    return at_end;
  }

  bool may_differ_each_turn(const CodeSite& load) const {
    return load.effect.is_atomic() ||
           std::ranges::any_of(stores_, [&](const CodeSite* store) { return have_one_address(*store, load); });
  }

  /// Returns whether the loop stores to the load's address at all.
  bool mark_stores_read_back(const CodeSite& load) {
    bool found = false;
    for (const CodeSite* store : stores_) {
      if (!have_one_address(*store, load)) continue;
      found = true;
      sites_[store->index].is_read_back |= store->block == load.block ? store < &load : store->block < load.block;
    }
    return found;
  }

  void mark_spin(CodeSite& spin) {
    spin.spins = true;
    if (loop_.invalidated.contains(spin.effect.cache)) {
      const bool keeps_l2 =
          has(*code_.program.processor, Feature::several_dies) && !loop_.invalidated.contains(analysis::Cache::vector);
      spin.reach = std::max(spin.reach, keeps_l2 ? analysis::Scope::die : analysis::Scope::device);
    }
    if (!spin_forms_.emplace(spin.instruction.opcode, spin.instruction.offset).second) return;
    for (const unsigned entrance : code_.blocks()[loop_.head()].predecessors) {
      const CodeSite* copy = loop_.contains(entrance) ? nullptr : first_turn_of(spin, entrance);
      if (copy == nullptr) continue;
      sites_[copy->index].spins = true;
      sites_[copy->index].reach = spin.reach;
    }
  }

  /// Compilers and people often copy a loop's first turn to before it. The copy is the last load of the same form on
  /// the way in, if its value decides the last branch there, or one in the loop.
  const CodeSite* first_turn_of(const CodeSite& spin, unsigned entrance) const {
    const auto has_same_form = [&](const CodeSite& site) {
      return site.instruction.opcode == spin.instruction.opcode && site.instruction.offset == spin.instruction.offset &&
             site.effect.scope == spin.effect.scope && site.loads();
    };
    constexpr size_t furthest = 8;
    std::vector<unsigned> way_in;
    for (unsigned index = entrance; way_in.size() < furthest && !loop_.contains(index);) {
      way_in.push_back(index);
      const std::span sites = code_.sites_of(index);
      const auto last = std::find_if(sites.rbegin(), sites.rend(),
                                     [&](const CodeSite& site) { return has_same_form(site) || site.is_barrier(); });
      if (last != sites.rend()) return decides_branch(*last, way_in) ? &*last : nullptr;
      if (index == 0) break;
      index = std::ranges::min(code_.blocks()[index].predecessors);
    }
    return nullptr;
  }

  /// `blocks` lead back from the loop to the load.
  bool decides_branch(const CodeSite& load, std::vector<unsigned> blocks) const {
    std::vector<Criterion> branches = branches_;
    const auto last = std::ranges::find_if(blocks, [&](unsigned index) { return code_.branch_of(index) != nullptr; });
    if (last != blocks.end()) branches.push_back(Criterion::of_sources(*code_.branch_of(*last)));
    blocks.insert(blocks.end(), loop_.blocks.begin(), loop_.blocks.end());
    std::ranges::sort(blocks);
    return backward_slice(code_, branches, stops_at_loads, blocks).contains(load);
  }

  const KernelCode& code_;
  std::span<CodeSite> sites_;
  const analysis::Loop& loop_;
  std::vector<const CodeSite*> body_, stores_;
  std::vector<Criterion> branches_;
  std::set<std::pair<const isa::Opcode*, int32_t>> spin_forms_;  ///< opcodes and offsets
  std::set<const CodeSite*> varying_;                            ///< those with a source that changes from turn to turn
};

/// Goes backwards through the code, with the registers that decide whether a load runs before the next barrier.
void mark_peeks(std::span<CodeSite> sites) {
  RegisterMask guards;
  bool load_follows = false;
  for (CodeSite& site : std::views::reverse(sites)) {
    if (site.is_barrier()) {
      guards = {};
      load_follows = false;
    }
    const bool feeds_guard = guards.is_written_by(site);
    const bool is_guard = load_follows && (site.taint == TaintRule::branch || site.step.writes_to(analysis::exec));
    site.peeks = feeds_guard && site.loads() && reads_signals(site) && !site.spins;
    for (const analysis::Range range : site.step.writes) guards.set(range, false);
    if (feeds_guard || is_guard) guards.add(RegisterMask::read_by(site));
    load_follows |= site.loads() && !site.accesses_only_lds();
  }
}

void mark_guesses(const KernelCode& code, std::span<CodeSite> sites) {
  std::vector<Criterion> expected;
  for (const CodeSite& site : sites) {
    if (!site.step.has(Trait::compare_swap)) continue;
    analysis::Range data = site.step.reads[analysis::Step::data];
    if (!site.step.is(analysis::is::lds)) data.first = (data.first + data.end) / 2;
    expected.push_back({&site, {data}});
  }
  for (const CodeSite* site : backward_slice(code, expected, stops_at_loads).sites) {
    sites[site->index].guesses = site->loads() && !site->effect.is_atomic();
  }
}

void mark_mailboxes(std::span<CodeSite> sites) {
  CodeSite* last_store = nullptr;
  for (CodeSite& site : sites) {
    if (site.starts_block) last_store = nullptr;
    if (is_plain_store(site)) last_store = &site;
    if (site.step.is(analysis::is::message) && last_store != nullptr) last_store->rings_host = true;
  }
}

/// Goes backwards through the blocks, with whether every path from here writes the L2 back before it spins or ends. A
/// block starts by assuming so, and the answers only ever fall.
void mark_written_back(const KernelCode& code, std::span<CodeSite> sites) {
  if (std::ranges::count(sites, CodeSite::Role::write_back, &CodeSite::role) == 0) return;
  std::vector<bool> at_start(code.blocks().size(), true);
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t index = at_start.size(); index-- > 0;) {
      const std::vector<unsigned>& next = code.blocks()[index].successors;
      bool follows = !next.empty() && std::ranges::all_of(next, [&](unsigned each) -> bool { return at_start[each]; });
      for (const CodeSite& site : std::views::reverse(code.sites_of(index))) {
        sites[site.index].is_written_back_soon = follows;
        follows = site.role == CodeSite::Role::write_back || (follows && !site.spins);
      }
      changed |= at_start[index] != follows;
      at_start[index] = follows;
    }
  }
}

}  // namespace

void mark_flag_reads(const KernelCode& code, std::span<CodeSite> sites) {
  std::set<const CodeSite*> exchanges;
  for (const analysis::Loop& loop : analysis::find_loops(code.flow(), analysis::Cycles::spins)) {
    LoopStudy(code, sites, loop).mark(exchanges);
  }
  mark_guesses(code, sites);
  mark_mailboxes(sites);
  mark_peeks(sites);
  mark_written_back(code, sites);
}

}  // namespace gcnkit::checker
