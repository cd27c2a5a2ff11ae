#include "runtime/check/doubts.hpp"

#include <bit>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "runtime/check/runs.hpp"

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

Doubts::Doubts(const Log& log) : log_(log), lanes_(log.code.sites().size()), loop_heads_(lanes_.size()) {
  for (const Site& site : log.code.sites()) {
    const Site* head = branches_back_on_scc(site) ? log.code.find(site.instruction.branch_target()) : nullptr;
    if (head != nullptr) loop_heads_[head->index] = true;
  }
}

void Doubts::step(Wave& wave, const Site& site, uint64_t exec) {
  lanes_[site.index] = std::max(lanes_[site.index], exec != 0 ? Lanes::some : Lanes::none);
  if (!loop_heads_[site.index]) return;
  const uint64_t lost = std::exchange(wave.exec_at_loop_heads[site.index], exec) & ~exec;
  if (lost == 0 || wave.site->index < site.index || !branches_back_on_scc(*wave.site)) return;
  if (messages_.contains(wave.site->index)) return;
  messages_[wave.site->index] =
      fmt::format("{} goes round this loop without its lane {}, which began the turn; is EXEC not restored?",
                  log_.names.who(wave.id), std::countr_zero(lost));
}

void Doubts::access_lds(const Site& site, const cpu::Transfer& transfer) {
  const auto& arrays = log_.places.kernel_facts().lds_arrays;
  if (arrays.size() < 2 || messages_.contains(site.index)) return;
  for_each_run(transfer, [&](const Run& run) {
    const auto next = arrays.upper_bound(run.address);
    if (next == arrays.begin() || next == arrays.end() || next->first >= run.address + run.extent()) return;
    messages_[site.index] = fmt::format("the lanes of this access run on from LDS array '{}' into '{}'",
                                        std::prev(next)->second.name, next->second.name);
  });
}

std::vector<Finding::Note> Doubts::notes() const {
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
    if (stores_lanes(site) && lanes_[site.index] == Lanes::some) settle(site);
  }
  for (const Site& site : log_.code.sites()) {
    if (!stores_lanes(site) || lanes_[site.index] != Lanes::none) continue;
    add(site, "this store ran, but never with an active lane; is EXEC not restored?");
  }
  return notes;
}

}  // namespace gcnkit::checker
