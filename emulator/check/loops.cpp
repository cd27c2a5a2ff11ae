#include "emulator/check/loops.hpp"

#include <algorithm>
#include <set>

namespace gcnkit::checker {
namespace {

/// The blocks that `edges` lead to from `pending`, through those that `admits` accepts. They lead no further from
/// `stop`.
std::set<unsigned> reachable(const Code& code, std::vector<unsigned> pending, unsigned stop,
                             std::vector<unsigned> Block::* edges, auto admits) {
  std::set<unsigned> reached;
  while (!pending.empty()) {
    const unsigned index = pending.back();
    pending.pop_back();
    if (!admits(index) || !reached.insert(index).second || index == stop) continue;
    std::ranges::copy(code.blocks()[index].*edges, std::back_inserter(pending));
  }
  return reached;
}

/// A second call of a function leads back too, but closes no loop.
bool ends_in_call(const Code& code, const Block& block) {
  return block.first != block.end && code.sites()[block.end - 1].instruction.opcode->flow == isa::Flow::call;
}

struct BackEdges {
  unsigned head;
  std::vector<unsigned> tails;  ///< ascending
};

/// The shortest come first.
std::vector<BackEdges> back_edges_of(const Code& code) {
  constexpr size_t most_loops_a_head = 8;
  std::vector<BackEdges> all;
  for (unsigned head = 0; head < code.blocks().size(); ++head) {
    size_t count = 0;
    for (const unsigned tail :
         std::set(code.blocks()[head].predecessors.begin(), code.blocks()[head].predecessors.end())) {
      if (tail < head || ends_in_call(code, code.blocks()[tail])) continue;
      if (count++ < most_loops_a_head) all.push_back({head, {}});
      all.back().tails.push_back(tail);
    }
  }
  std::ranges::stable_sort(all, {}, [](const BackEdges& edges) { return edges.tails.back() - edges.head; });
  return all;
}

}  // namespace

std::vector<BlockLoop> loops_without_barriers(const Code& code) {
  // The work grows with the depth of nesting, and nobody waits in the outer loops of a nest as deep as this.
  constexpr size_t deepest_mean_nest = 64;
  std::vector<BlockLoop> loops;
  size_t visited = 0;
  for (const BackEdges& edges : back_edges_of(code)) {
    if (visited > deepest_mean_nest * code.blocks().size()) break;
    const std::set<unsigned> before_tails =
        reachable(code, edges.tails, edges.head, &Block::predecessors,
                  [&](unsigned index) { return index >= edges.head && !code.blocks()[index].has_barrier; });
    const std::set<unsigned> body = reachable(code, {edges.head}, edges.tails.back(), &Block::successors,
                                              [&](unsigned index) { return before_tails.contains(index); });
    visited += before_tails.size();
    if (!body.empty()) loops.emplace_back(body.begin(), body.end());
  }
  return loops;
}

}  // namespace gcnkit::checker
