#include "emulator/check/lints.hpp"

#include <bit>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "asm/analysis/loops.hpp"

namespace gcnkit::checker {
namespace {

bool stores_lanes(const CodeSite& site) {
  return site.effect.writes() && (site.queue == vector_queue || site.queue == lds_queue);
}

}  // namespace

Lints::Lints(const Log& log)
    : log_(log), lds_arrays_(log.places.kernel_facts().lds_arrays), sites_(log.code.sites().size()) {
  const KernelCode& code = log.code;
  for (const analysis::Loop& loop : analysis::find_loops(code.flow())) {
    const CodeSite* latch = code.branch_of(loop.latch);
    if (latch == nullptr || !latch->step.has(Trait::branches_on_scc)) continue;
    sites_[latch->index].closes_loop = sites_[code.blocks()[loop.head()].first].heads_loop = true;
  }
}

void Lints::begin_turn(ShadowWave& wave, const CodeSite& site, uint64_t exec) {
  const uint64_t lost = std::exchange(wave.exec_at_loop_heads[site.index], exec) & ~exec;
  if (lost == 0 || wave.site->block < site.block || !sites_[wave.site->index].closes_loop) return;
  if (messages_.contains(wave.site->index)) return;
  messages_[wave.site->index] =
      fmt::format("{} goes round this loop without its lane {}, which began the turn; is EXEC not restored?",
                  log_.names.who(wave.id), std::countr_zero(lost));
}

void Lints::access_lds(const CodeSite& site, const LaneRun& run) {
  if (lds_arrays_.size() < 2) return;
  const auto next = lds_arrays_.upper_bound(run.address);
  if (next == lds_arrays_.begin() || next == lds_arrays_.end() || next->first >= run.address + run.extent()) return;
  if (messages_.contains(site.index)) return;
  messages_[site.index] = fmt::format("the lanes of this access run on from LDS array '{}' into '{}'",
                                      std::prev(next)->second.name, next->second.name);
}

std::vector<Finding::Note> Lints::notes() const {
  if (log_.places.facts.is_opencl) return {};
  std::vector<Finding::Note> notes;
  std::set<std::string> settled_lines;
  const auto settle = [&](const CodeSite& site) {
    return settled_lines.insert(to_string(log_.note(site, "").location)).second;
  };
  const auto add = [&](const CodeSite& site, const std::string& message) {
    if (!log_.places.is_built_in(site.instruction.address) && settle(site)) notes.push_back(log_.note(site, message));
  };
  for (const auto& [index, message] : messages_) add(log_.code.sites()[index], message);
  // The copies of an unrolled store count as one.
  for (const CodeSite& site : log_.code.sites()) {
    if (stores_lanes(site) && sites_[site.index].had_lanes) settle(site);
  }
  for (const CodeSite& site : log_.code.sites()) {
    if (!stores_lanes(site) || !sites_[site.index].ran || sites_[site.index].had_lanes) continue;
    add(site, "this store ran, but never with an active lane; is EXEC not restored?");
  }
  return notes;
}

}  // namespace gcnkit::checker
