// Carries a check's state along single paths, where propagate() joins it over all of them. A state forgets all but the
// recent past, so few different ones arise, and waves and the turns of a loop come to a block in the same ones again
// and again. The states are therefore numbered, and each block is visited only once in each state.
#pragma once

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "asm/analysis/routine.hpp"

namespace gcnkit::analysis {

/// State 0 is the entry's, and a block goes by its first step.
class Automaton {
 public:
  virtual ~Automaton() = default;

  /// Moves `state` past the block, if it has been there before.
  bool repeat(uint32_t& state, unsigned block) const {
    const auto known = std::ranges::find(edges_[state], block, &Edge::block);
    if (known == edges_[state].end()) return false;
    state = known->to;
    return true;
  }

  void explore(uint32_t& state, const Node& block, Violations& violations) {
    const uint32_t to = visit(state, block, violations);
    if (to == edges_.size()) edges_.emplace_back();
    edges_[std::exchange(state, to)].push_back({block.first, to});
  }

 private:
  struct Edge {
    unsigned block;
    uint32_t to;
  };

  /// Returns a state that is known, or else the next number.
  virtual uint32_t visit(uint32_t state, const Node& block, Violations& violations) = 0;

  std::vector<std::vector<Edge>> edges_ = std::vector<std::vector<Edge>>(1);  ///< by state
};

/// `State` and `Visit` are as for propagate(), and a new State has nothing in flight.
template <class State, class Visit>
class AutomatonOf final : public Automaton {
 public:
  AutomatonOf(State at_entry, Visit visit) : visit_(std::move(visit)) { states_.push_back(std::move(at_entry)); }

 private:
  /// Past this, a wave forgets what is in flight. That can hide a fault, but cannot invent one.
  static constexpr size_t most_states_a_block = 256;

  uint32_t visit(uint32_t from, const Node& block, Violations& violations) override {
    State state = states_[from];
    visit_(block, state, violations);
    std::vector<uint32_t>& known = states_after_[block.first];
    const auto same = std::ranges::find_if(known, [&](uint32_t each) { return states_[each] == state; });
    if (same != known.end()) return *same;
    if (known.size() > most_states_a_block) return known.back();
    states_.push_back(known.size() < most_states_a_block ? std::move(state) : State());
    return known.emplace_back(states_.size() - 1);
  }

  Visit visit_;
  std::vector<State> states_;
  std::unordered_map<unsigned, std::vector<uint32_t>> states_after_;  ///< by block
};

template <class State, class Visit>
std::unique_ptr<Automaton> make_automaton(State at_entry, Visit visit) {
  return std::make_unique<AutomatonOf<State, Visit>>(std::move(at_entry), std::move(visit));
}

/// Both automata need only the routine's steps, and not its nodes.
std::unique_ptr<Automaton> wait_automaton(Routine& routine);
std::unique_ptr<Automaton> hazard_automaton(Routine& routine);

}  // namespace gcnkit::analysis
