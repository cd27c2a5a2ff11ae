#include "asm/analysis/paths.hpp"

#include <map>
#include <ranges>
#include <utility>

#include "asm/analysis/automaton.hpp"

namespace gcnkit::analysis {

struct PathCheck::State {
  State(const Target& target, Options options) : target(target), options(std::move(options)) {}

  const Target target;
  const Options options;
  Budget budget;
  Function function{target, options, budget};
  std::array<std::unique_ptr<Automaton>, std::tuple_size_v<Position>> automata;
  std::vector<bool> is_marked;  ///< by the first step of a block: whether its indexing has been applied
  Findings fresh{budget};
  std::map<std::pair<uint64_t, Finding::Kind>, Finding> found;
};

PathCheck::PathCheck(const Target& target, Options options, std::vector<Step> steps)
    : state_(std::make_unique<State>(target, std::move(options))) {
  Function& function = state_->function;
  function.steps = std::move(steps);
  state_->is_marked.resize(function.steps.size() + 1);
  for (const Step& step : function.steps) function.kinds |= step.kinds;
  state_->automata = {wait_automaton(function), hazard_automaton(function)};
}

PathCheck::~PathCheck() = default;

void PathCheck::advance(Position& position, unsigned first, unsigned end) {
  for (size_t i = 0; i < position.size(); ++i) {
    if (state_->automata[i]->repeat(position[i], first)) continue;
    if (!state_->is_marked[first]) {
      mark_indexing(state_->function, state_->function.steps_of({.first = first, .end = end}));
    }
    state_->is_marked[first] = true;
    state_->automata[i]->explore(position[i], {.first = first, .end = end}, state_->fresh);
    for (Finding& finding : state_->fresh.take()) {
      state_->found.try_emplace({finding.address, finding.kind}, std::move(finding));
    }
  }
}

std::vector<Finding> PathCheck::findings() const {
  const auto all = std::views::values(state_->found);
  return {all.begin(), all.end()};
}

}  // namespace gcnkit::analysis
