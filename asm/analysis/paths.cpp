#include <map>
#include <ranges>
#include <utility>

#include "asm/analysis/analysis.hpp"
#include "asm/analysis/automaton.hpp"

namespace gcnkit::analysis {

struct PathCheck::State {
  State(const Target& target, Options options) : target(target), options(std::move(options)) {}

  const Target target;
  const Options options;
  Budget budget;
  Routine routine{{}, target, options, budget};
  std::array<std::unique_ptr<Automaton>, std::tuple_size_v<Position>> automata;
  std::vector<bool> is_marked;  ///< by the first step of a block: whether its indexing has been applied
  Violations fresh{budget};
  std::map<std::pair<uint64_t, Violation::Kind>, Violation> found;
};

PathCheck::PathCheck(const Target& target, Options options, std::vector<Step> steps)
    : state_(std::make_unique<State>(target, std::move(options))) {
  Routine& routine = state_->routine;
  routine.steps = std::move(steps);
  state_->is_marked.resize(routine.steps.size() + 1);
  for (const Step& step : routine.steps) routine.kinds |= step.kinds;
  state_->automata = {wait_automaton(routine), hazard_automaton(routine)};
}

PathCheck::~PathCheck() = default;

void PathCheck::advance(Position& position, unsigned first, unsigned end) {
  for (size_t i = 0; i < position.size(); ++i) {
    if (state_->automata[i]->repeat(position[i], first)) continue;
    if (!state_->is_marked[first]) {
      mark_indexing(state_->routine, state_->routine.steps_of({.first = first, .end = end}));
    }
    state_->is_marked[first] = true;
    state_->automata[i]->explore(position[i], {.first = first, .end = end}, state_->fresh);
    for (Violation& violation : state_->fresh.take()) {
      state_->found.try_emplace({violation.address, violation.kind}, std::move(violation));
    }
  }
}

std::vector<Violation> PathCheck::violations() const {
  const auto all = std::views::values(state_->found);
  return {all.begin(), all.end()};
}

size_t PathCheck::violation_count() const { return state_->found.size(); }

}  // namespace gcnkit::analysis
