// A kernel under analysis, with all that it calls, and the way to carry a state through its branches and loops.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "asm/analysis/analysis.hpp"
#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"
#include "asm/isa/features.hpp"
#include "asm/support/assert.hpp"

namespace gcnkit::analysis {

using Node = isa::Outline::Node;

class Violations {
 public:
  explicit Violations(Budget& budget) : memory_(budget) {}

  void add(Violation violation) {
    memory_.add(2 * sizeof violation + violation.message.capacity() + violation.fix.capacity() +
                violation.note.capacity());
    list_.push_back(std::move(violation));
  }
  std::vector<Violation> take() {
    memory_.release();
    return std::exchange(list_, {});
  }

 private:
  std::vector<Violation> list_;
  Claim memory_;
};

struct Routine : isa::Outline {
  const Processor& processor() const { return *target.processor; }
  std::span<Step> steps_of(const Node& node) { return std::span(steps).subspan(node.first, node.end - node.first); }
  /// Whether the caller inserts fixes before this step.
  bool inserts(const Step& step) const { return options.inserts && options.inserts(step.place); }
  /// Whether it inserts them only for what a region that takes insertions has handed over.
  bool mends(const Step& step) const { return options.mends && options.mends(step.place); }
  bool may_insert(const Step& step) const { return inserts(step) || mends(step); }
  /// Whether such a region may end after this step of a block, so that what is pending is handed over.
  bool hands_over(const Node& node, const Step& step) const {
    return options.mends && inserts(step) && (&step == &steps[node.end - 1] || !inserts((&step)[1]));
  }
  /// Whether to go on as if the fix were there. Where nothing is ever inserted, that reports each fault once.
  bool assumes_fix(const Step& step) const { return !options.inserts || options.inserts(step.place); }
  bool heeds(Standing standing, const Step& step) const { return standing == Standing::agreed || inserts(step); }
  /// A compiled function starts by waiting for everything. It saves registers whether they hold anything or not.
  bool calls_compiled_code(const Node& node) const {
    return node.exit == isa::Flow::call && std::ranges::any_of(node.successors, [&](unsigned next) {
             const Node& callee = nodes[next];
             return callee.first != callee.end && steps[callee.first].has(Trait::waitcnt) &&
                    steps[callee.first].value == 0 && !inserts(steps[callee.first]);
           });
  }
  /// Whether nothing is known after a block. Insertions allow for all that a jump may do, but a warning must be true.
  bool loses_sight(const Node& node) const {
    return node.is_open && (node.exit == isa::Flow::call || !may_insert(steps[node.end - 1]));
  }

  const Target& target;
  const Options& options;
  Budget& budget;
  std::vector<Step> steps{};
  uint64_t kinds = 0;  ///< of all its steps together
};

/// A forward data-flow solver. It visits blocks until their states settle, and adds what the last visit of each block
/// found. `visit(node, state, violations)` turns the state before a block into the one after it; `State::join` merges
/// another in, and `State::size` counts the entries of its list. `unseen` is the state after code that cannot be
/// followed.
///
/// A visit may assume its own fixes, and then more trouble before a block can mean less after it. So only the heads
/// of loops remember earlier visits, which is enough to make the states settle.
template <class State, class Visit>
void propagate(Routine& routine, const State& at_entry, const State& unseen, Violations& violations, Visit visit) {
  constexpr uint64_t bytes_per_entry = 32, work_per_block = 128, work_per_step = 16;
  const size_t count = routine.nodes.size();
  std::vector<std::optional<State>> after(count), at_loop_head(count);
  std::vector<Violations> found;
  found.reserve(count);
  while (found.size() < count) found.emplace_back(routine.budget);
  Claim memory(routine.budget);
  const auto keep = [&](std::optional<State>& place, State state) {
    memory.add(bytes_per_entry * (state.size() - std::min(state.size(), place ? place->size() : 0)));
    place = std::move(state);
  };

  std::set<unsigned> this_round, next_round{0};
  while (!this_round.empty() || !next_round.empty()) {
    if (this_round.empty()) std::swap(this_round, next_round);
    const unsigned index = this_round.extract(this_round.begin()).value();
    const Node& node = routine.nodes[index];
    std::optional<State> state = at_loop_head[index];
    const auto merge = [&](const State& other) {
      routine.budget.spend_work((1 + other.size()) * (work_per_step + (state ? state->size() / 4 : 0)));
      state ? state->join(other) : void(state = other);
    };
    if (index == 0) merge(at_entry);
    for (const unsigned predecessor : node.predecessors) {
      if (after[predecessor]) merge(*after[predecessor]);
    }
    GCNKIT_ASSERT(state.has_value());  // Only a visited predecessor makes a block pending.
    if (!node.predecessors.empty() && node.predecessors.back() >= index) keep(at_loop_head[index], *state);
    found[index].take();
    visit(node, *state, found[index]);
    if (routine.loses_sight(node)) state = unseen;
    routine.budget.spend_work(work_per_block + (node.end - node.first) * (work_per_step + state->size()) +
                              node.predecessors.size());
    if (state == after[index]) continue;
    keep(after[index], std::move(*state));
    for (const unsigned successor : node.successors) (successor > index ? this_round : next_round).insert(successor);
  }
  for (Violations& of_block : found) {
    for (Violation& violation : of_block.take()) violations.add(std::move(violation));
  }
}

/// Propagates against the flow, for a state that only grows by `|=`. Returns the state before each block.
template <class State, class Visit>
std::vector<State> propagate_backwards(Routine& routine, Visit visit) {
  constexpr uint64_t work_per_step = 16;
  std::vector<State> before(routine.nodes.size());
  std::set<unsigned, std::greater<>> pending;
  for (unsigned i = 0; i < before.size(); ++i) pending.insert(pending.begin(), i);
  while (!pending.empty()) {
    const unsigned index = pending.extract(pending.begin()).value();
    const Node& node = routine.nodes[index];
    routine.budget.spend_work(work_per_step * (1 + node.end - node.first + node.successors.size()));
    State state{};
    for (const unsigned successor : node.successors) state |= before[successor];
    visit(node, state);
    if (state == before[index]) continue;
    before[index] = state;
    pending.insert(node.predecessors.begin(), node.predecessors.end());
  }
  return before;
}

void check_errata(const Routine& routine, const Step& step, const isa::Instruction& instruction,
                  Violations& violations);

/// Gives the steps whose registers M0 chooses those that it may choose. The second form knows only of one block.
void mark_indexing(Routine& routine);
void mark_indexing(Routine& routine, std::span<Step> block);

// The checks run in this order, since each counts the instructions that the earlier ones put in.
void check_m0(Routine& routine, Violations& violations);
void check_waits(Routine& routine, Violations& violations);
void check_hazards(Routine& routine, Violations& violations);
void check_initialisation(Routine& routine, Violations& violations);

/// The routine's graph with blocks repeated, so that a return goes back only to its own call, and no path contradicts
/// a test that it has passed. The copies of a block share its steps. There is none if it would be too large.
std::optional<std::vector<Node>> feasible_paths(Routine& routine, std::span<const std::byte> code);

}  // namespace gcnkit::analysis
