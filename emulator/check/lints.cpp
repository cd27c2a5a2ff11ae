#include "emulator/check/lints.hpp"

#include <bit>
#include <set>
#include <utility>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

bool branches_back_on_scc(const Site& site) {
  const isa::Instruction& instruction = site.instruction;
  return instruction.name().starts_with("s_cbranch_scc") && instruction.branch_target() <= instruction.address;
}

bool stores_lanes(const Site& site) {
  return site.step.is(analysis::is::store) && (site.queue == vector_queue || site.queue == lds_queue);
}

}  // namespace

Lints::Lints(const Log& log)
    : log_(log), lds_arrays_(log.places.kernel_facts().lds_arrays), sites_(log.code.sites().size()) {
  for (const Site& site : log.code.sites()) {
    const Site* head = branches_back_on_scc(site) ? log.code.find(site.instruction.branch_target()) : nullptr;
    if (head != nullptr) sites_[head->index].heads_loop = true;
  }
}

void Lints::begin_turn(Wave& wave, const Site& site, uint64_t exec) {
  const uint64_t lost = std::exchange(wave.exec_at_loop_heads[site.index], exec) & ~exec;
  if (lost == 0 || wave.site->index < site.index || !branches_back_on_scc(*wave.site)) return;
  if (messages_.contains(wave.site->index)) return;
  messages_[wave.site->index] =
      fmt::format("{} goes round this loop without its lane {}, which began the turn; is EXEC not restored?",
                  log_.names.who(wave.id), std::countr_zero(lost));
}

void Lints::access_lds(const Site& site, const Run& run) {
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
  const auto settle = [&](const Site& site) {
    return settled_lines.insert(to_string(log_.note(site, "").location)).second;
  };
  const auto add = [&](const Site& site, const std::string& message) {
    if (!log_.places.is_built_in(site.instruction.address) && settle(site)) notes.push_back(log_.note(site, message));
  };
  for (const auto& [index, message] : messages_) add(log_.code.sites()[index], message);
  // The copies of an unrolled store count as one.
  for (const Site& site : log_.code.sites()) {
    if (stores_lanes(site) && sites_[site.index].had_lanes) settle(site);
  }
  for (const Site& site : log_.code.sites()) {
    if (!stores_lanes(site) || !sites_[site.index].ran || sites_[site.index].had_lanes) continue;
    add(site, "this store ran, but never with an active lane; is EXEC not restored?");
  }
  return notes;
}

}  // namespace gcnkit::checker
