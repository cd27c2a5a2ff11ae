// A kernel or a function under analysis, and the way to carry a state through its branches and loops.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "asm/analysis/analysis.hpp"
#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"

namespace gcnkit::analysis {

using Findings = std::vector<Finding>;
using Node = isa::Outline::Node;

struct Function {
  const Processor& processor() const { return *target.processor; }
  std::span<Step> steps_of(const Node& node) { return std::span(steps).subspan(node.first, node.end - node.first); }
  /// Whether the caller inserts fixes before this step.
  bool inserts(const Step& step) const { return options.inserts && options.inserts(step.place); }
  /// Whether to go on as if the fix were there. Where nothing is ever inserted, that reports each fault once.
  bool assumes_fix(const Step& step) const { return !options.inserts || options.inserts(step.place); }

  const Target& target;
  const Options& options;
  bool is_kernel = false;
  std::vector<Step> steps{};
  std::vector<Node> nodes{};
  uint64_t kinds = 0;  ///< of all its steps together
};

/// Visits blocks until their states settle, and adds what the last visit of each block found. `visit(node, state,
/// findings)` turns the state before a block into the one after it; `State::join` merges another in.
///
/// A visit may assume its own fixes, and then more trouble before a block can mean less after it. So only the heads
/// of loops remember earlier visits, which is enough to make the states settle.
template <class State, class Visit>
void propagate(Function& function, const State& at_entry, Findings& findings, Visit visit) {
  const size_t count = function.nodes.size();
  std::vector<std::optional<State>> after(count), at_loop_head(count);
  std::vector<Findings> found(count);
  std::set<unsigned> this_round, next_round{0};
  while (!this_round.empty() || !next_round.empty()) {
    if (this_round.empty()) std::swap(this_round, next_round);
    const unsigned index = this_round.extract(this_round.begin()).value();
    const Node& node = function.nodes[index];
    std::optional<State> state = at_loop_head[index];
    const auto merge = [&](const State& other) { state ? state->join(other) : void(state = other); };
    if (index == 0) merge(at_entry);
    for (const unsigned predecessor : node.predecessors) {
      if (after[predecessor]) merge(*after[predecessor]);
    }
    if (!node.predecessors.empty() && node.predecessors.back() >= index) at_loop_head[index] = state;
    found[index].clear();
    visit(node, *state, found[index]);
    if (state == after[index]) continue;
    after[index] = std::move(state);
    for (const unsigned successor : node.successors) (successor > index ? this_round : next_round).insert(successor);
  }
  for (Findings& of_block : found) std::ranges::move(of_block, std::back_inserter(findings));
}

// In the order in which they run, since each counts the instructions that the earlier ones put in.
void check_m0(Function& function, Findings& findings);
void check_waits(Function& function, Findings& findings);
void check_hazards(Function& function, Findings& findings);
void check_initialisation(Function& function, Findings& findings);

}  // namespace gcnkit::analysis
