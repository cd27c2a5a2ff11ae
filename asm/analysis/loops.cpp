#include "asm/analysis/loops.hpp"

#include <algorithm>
#include <iterator>

#include "asm/support/assert.hpp"

namespace gcnkit::analysis {
namespace {

/// The blocks that `edges` lead to from `pending`, through those that `admits` accepts. They lead no further from
/// `stop`.
std::set<unsigned> reachable(const isa::ControlFlow& flow, std::vector<unsigned> pending, unsigned stop,
                             std::vector<unsigned> isa::Block::* edges, auto admits) {
  std::set<unsigned> reached;
  while (!pending.empty()) {
    const unsigned index = pending.back();
    pending.pop_back();
    if (!admits(index) || !reached.insert(index).second || index == stop) continue;
    std::ranges::copy(flow.blocks[index].*edges, std::back_inserter(pending));
  }
  return reached;
}

struct BackEdges {
  unsigned head;
  std::vector<unsigned> tails;  ///< in ascending order
};

/// The shortest come first. Where a head has very many, the longer ones share a loop.
std::vector<BackEdges> back_edges_of(const isa::ControlFlow& flow, Cycles cycles) {
  constexpr size_t most_loops_a_head = 8;
  std::vector<BackEdges> all;
  for (unsigned head = 0; head < flow.blocks.size(); ++head) {
    const std::vector<unsigned>& predecessors = flow.blocks[head].predecessors;
    size_t count = 0;
    for (const unsigned tail : std::set(std::ranges::lower_bound(predecessors, head), predecessors.end())) {
      if (cycles == Cycles::spins && flow.blocks[tail].exit == isa::Flow::call) continue;
      if (count++ < most_loops_a_head) all.push_back({head, {}});
      all.back().tails.push_back(tail);
    }
  }
  std::ranges::stable_sort(all, {}, [](const BackEdges& edges) { return edges.tails.back() - edges.head; });
  return all;
}

struct BlockEffects {
  explicit BlockEffects(const isa::Block& block) {
    for (const isa::Instruction& instruction : block.instructions) {
      const MemoryEffect effect = memory_effect(instruction);
      if (effect.invalidates()) invalidated.insert(effect.cache);
      writes_global |= effect.writes() && effect.space != MemorySpace::lds;
      synchronises |= effect.action == MemoryEffect::Action::synchronise;
    }
  }

  std::set<Cache> invalidated;
  bool writes_global = false, synchronises = false;
};

}  // namespace

bool Loop::contains(unsigned block) const { return std::ranges::binary_search(blocks, block); }

std::vector<Loop> find_loops(const isa::ControlFlow& flow, Cycles cycles) {
  // The work grows with the depth of nesting, and nobody waits in the outer loops of a nest as deep as this.
  constexpr size_t deepest_mean_nest = 64;
  const std::vector<BlockEffects> effects(flow.blocks.begin(), flow.blocks.end());
  std::vector<Loop> loops;
  size_t visited = 0;
  for (const BackEdges& edges : back_edges_of(flow, cycles)) {
    if (visited > deepest_mean_nest * flow.blocks.size()) break;
    const std::set<unsigned> before_tails = reachable(
        flow, edges.tails, edges.head, &isa::Block::predecessors,
        [&](unsigned index) { return index >= edges.head && (cycles == Cycles::all || !effects[index].synchronises); });
    const std::set<unsigned> body = reachable(flow, {edges.head}, edges.tails.back(), &isa::Block::successors,
                                              [&](unsigned index) { return before_tails.contains(index); });
    visited += before_tails.size();
    if (body.empty()) continue;
    Loop& loop = loops.emplace_back(Loop{{body.begin(), body.end()}, edges.tails.back()});
    GCNKIT_ASSERT(loop.head() == edges.head);
    for (const unsigned index : body) {
      loop.invalidated.insert(effects[index].invalidated.begin(), effects[index].invalidated.end());
      loop.writes_global |= effects[index].writes_global;
    }
  }
  return loops;
}

std::set<uint64_t> watching_reads(const isa::ControlFlow& flow) {
  std::vector<bool> polls(flow.blocks.size());
  for (const Loop& loop : find_loops(flow)) {
    for (const unsigned index : loop.blocks) polls[index] = polls[index] || loop.polls_through_cache();
  }
  const bool knows_die = std::ranges::any_of(
      flow.blocks, [](const isa::Block& block) { return std::ranges::any_of(block.instructions, reads_die); });
  std::set<uint64_t> addresses;
  for (unsigned index = 0; index < flow.blocks.size(); ++index) {
    for (const isa::Instruction& instruction : flow.blocks[index].instructions) {
      const MemoryEffect effect = memory_effect(instruction);
      const bool only_streams = effect.scope == Scope::die && !knows_die;
      if ((effect.reads_coherently() && !only_streams) || (effect.reads() && polls[index])) {
        addresses.insert(instruction.address);
      }
    }
  }
  return addresses;
}

}  // namespace gcnkit::analysis
