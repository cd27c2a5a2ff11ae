#include "runtime/check/loops.hpp"

#include <algorithm>
#include <set>

#include "asm/isa/flow.hpp"

namespace gcnkit::checker {
namespace {

/// The blocks that `edges` lead to from `start`, through those that `admits` accepts. They lead no further from `stop`.
std::set<unsigned> reachable(const Code& code, unsigned start, unsigned stop, std::vector<unsigned> Block::* edges,
                             auto admits) {
  std::set<unsigned> reached;
  for (std::vector<unsigned> pending{start}; !pending.empty();) {
    const unsigned index = pending.back();
    pending.pop_back();
    if (!admits(index) || !reached.insert(index).second || index == stop) continue;
    std::ranges::copy(code.blocks()[index].*edges, std::back_inserter(pending));
  }
  return reached;
}

/// A second call of a function leads back too, but closes no loop.
bool ends_in_call(const Code& code, const Block& block) {
  return block.first != block.end && isa::flow_of(code.sites()[block.end - 1].instruction) == isa::Flow::call;
}

}  // namespace

std::vector<BlockLoop> loops_without_barriers(const Code& code) {
  std::vector<BlockLoop> loops;
  for (unsigned tail = 0; tail < code.blocks().size(); ++tail) {
    for (const unsigned head : code.blocks()[tail].successors) {
      if (head > tail || ends_in_call(code, code.blocks()[tail])) continue;
      const std::set<unsigned> before_tail = reachable(code, tail, head, &Block::predecessors, [&](unsigned index) {
        return index >= head && !code.blocks()[index].has_barrier;
      });
      const std::set<unsigned> body =
          reachable(code, head, tail, &Block::successors, [&](unsigned index) { return before_tail.contains(index); });
      if (!body.empty()) loops.emplace_back(body.begin(), body.end());
    }
  }
  std::ranges::stable_sort(loops, {}, [](const BlockLoop& loop) { return loop.size(); });
  return loops;
}

}  // namespace gcnkit::checker
