#include "asm/analysis/copies.hpp"

#include <algorithm>
#include <utility>

namespace gcnkit::analysis {

void Copies::follow(const Step& step) {
  if (!step.is(is::writes_sgpr)) return;
  const auto before = sgprs;
  for (const Range written : step.writes) {
    for (unsigned number = written.first; number < std::min(written.end, scalar_registers.end); ++number) {
      sgprs.reset(number);
    }
  }
  const Range source = step.reads[Step::src0];
  if (!step.has(Trait::scalar_move) || !source.overlaps(scalar_registers)) return;
  for (unsigned number = source.first; number < source.end; ++number) {
    sgprs[step.writes[0].first + number - source.first] = before[number];
  }
}

std::vector<Copies> find_copies(const isa::Outline& outline, std::span<const Step> steps, unsigned sgpr,
                                Budget& budget) {
  constexpr uint64_t work_per_step = 16;
  const Copies all{~Copies().sgprs};
  std::vector<Copies> before(outline.nodes.size()), after(before.size(), all);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    budget.spend_work(work_per_step * steps.size());
    for (size_t index = 0; index < after.size(); ++index) {
      const isa::Outline::Node& node = outline.nodes[index];
      Copies copies = index == 0 ? Copies{Copies().sgprs.set(sgpr)} : all;
      for (const unsigned predecessor : node.predecessors) copies.sgprs &= after[predecessor].sgprs;
      before[index] = copies;
      for (const Step& step : steps.subspan(node.first, node.end - node.first)) copies.follow(step);
      has_changed |= std::exchange(after[index], copies) != copies;
    }
  }
  return before;
}

}  // namespace gcnkit::analysis
