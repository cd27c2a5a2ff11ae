#include "emulator/check/checker.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "emulator/check/accesses.hpp"
#include "emulator/check/gws_protocol.hpp"
#include "emulator/check/lints.hpp"
#include "emulator/check/live_findings.hpp"
#include "emulator/check/pitfalls.hpp"
#include "emulator/check/static_checks.hpp"
#include "emulator/check/waves.hpp"
#include "runtime/core/occupancy.hpp"

namespace gcnkit::checker {

class Checker::Watching {
 public:
  Watching(const Target& target, const cpu::Dispatch& dispatch, const SourceFacts& facts,
           std::span<const NamedBuffer> buffers, const Schedule& schedule)
      : code(dispatch.program),
        log(code, dispatch, facts, buffers),
        coverage(target, code),
        lints(log),
        pitfalls(log),
        dies(processor()),
        l2(log, dies),
        accesses(log, lints, l2, dispatch),
        gws(log, dispatch),
        schedule_(schedule),
        dispatch_(dispatch),
        total_groups_(detail::group_counts(dispatch.grid, dispatch.group).volume()),
        groups_begun_(dispatch.first_group) {
    if (code.sites().size() >> Stamp::site_bits != 0 || total_groups_ > UINT32_MAX / most_waves_in_group) {
      throw Error(ErrorCode::limit, "the checker takes fewer than 2^21 instructions and 2^28 workgroups");
    }
  }

  void step(const Position& position) {
    const auto id = WaveId::of(position.group, position.wave);
    if (wave == nullptr || wave->id != id) wave = &group_of(position).waves[position.wave];
    const CodeSite& site = code.at(position.pc);
    if (wave->site == nullptr) wave->first_exec = position.exec;
    if (site.starts_block) coverage.enter(wave->path, site.block);
    lints.step(*wave, site, position.exec);
    wave->site = last_site = &site;
    exec = position.exec;
    log.next_instruction();
    if (wave->awaited != nullptr) wave->clock.acquire(*std::exchange(wave->awaited, nullptr));
    wave->registers.step(site, exec, position.choice);
    if (site.queue != no_queue) {
      accesses.next_instruction();
      wave->issue(processor());
    }
    switch (site.role) {
      case CodeSite::Role::wait: return wave->wait(processor(), isa::counts_of(processor(), site.instruction.simm16));
      case CodeSite::Role::invalidate: wave->invalidate(site.queue); return l2.invalidate(*wave);
      case CodeSite::Role::write_back: return l2.write_back(*wave);
      case CodeSite::Role::scalar_write_back: return accesses.note_scalar_write_back(*wave);
      case CodeSite::Role::idle_cache_operation: return l2.note_idle(site);
      case CodeSite::Role::reads_die:
        return dies.reveal(position.group, schedule_.die_of(position.group, processor().dies));
      case CodeSite::Role::barrier: return reach_barrier(log, *wave, exec);
      case CodeSite::Role::end: return end();
      case CodeSite::Role::other: break;
    }
  }

  void explain_standstill(const cpu::Fault& fault) {
    const CodeSite* site = last_site;
    for (const auto& [number, group] : groups_) {
      for (const ShadowWave& each : group.waves) {
        if (each.site != nullptr && !each.ended && !each.at_barrier) site = each.site;
      }
    }
    if (site == nullptr) throw fault;
    const bool is_deadlock = fault.cause == cpu::Fault::Cause::deadlock;
    Symptom* symptom = log.add(is_deadlock ? Finding::Kind::deadlock : Finding::Kind::timeout, *site, *site);
    if (symptom == nullptr) return;
    symptom->message = fault.what();
    if (!is_deadlock) {
      symptom->fix = "if the kernel does end, give it more time or a smaller grid; the checker slows it down";
      return;
    }
    const bool polls_barrier_state = site->queue != gws_queue && log.places.is_built_in(site->instruction.address);
    if (polls_barrier_state && groups_begun_ == total_groups_) {
      symptom->fix =
          "give grid_barrier_init four zeroed dwords (a failed launch may not leave them so), and let every workgroup "
          "reach each barrier";
    }
    gws.explain_deadlock();
    if (groups_begun_ != total_groups_) report_not_resident(*site);
  }

  std::vector<Symptom> symptoms(const Target& target) {
    if (const isa::Instruction* last = find_open_end(code.flow(), log.places).last) {
      const bool trapped_there = has_trapped && last_site->instruction.address == last->address;
      if (trapped_there || coverage.has_run(last->next_address())) return {runs_past(last->address)};
    }
    pitfalls.finish();
    std::vector<Symptom> all = static_symptoms(target, code, log.places, coverage);
    std::ranges::copy(log.symptoms(), std::back_inserter(all));
    return all;
  }

  KernelCode code;
  Log log;
  Coverage coverage;
  Lints lints;
  Pitfalls pitfalls;
  Dies dies;
  L2Caches l2;
  Accesses accesses;
  GwsProtocol gws;
  ShadowWave* wave = nullptr;
  const CodeSite* last_site = nullptr;
  uint64_t exec = 0;
  bool has_trapped = false;

 private:
  const Processor& processor() const { return *code.program.processor; }

  ShadowGroup& group_of(const Position& position) {
    const auto [place, is_new] = groups_.try_emplace(position.group);
    ShadowGroup& group = place->second;
    if (!is_new) return group;
    ++groups_begun_;
    group.living = position.waves_in_group;
    group.lds.resize((dispatch_.lds_bytes + line_bytes - 1) / line_bytes);
    group.waves.resize(group.living);
    for (unsigned index = 0; ShadowWave& each : group.waves) {
      each.id = WaveId::of(position.group, index++);
      each.group = &group;
      each.dies = &dies;
      each.clock = {position.group, GroupTimes(group.living)};
      each.registers.begin(each.id, log);
    }
    return group;
  }

  void end() {
    wave->wait(processor(), {0, 0, 0});
    leave_group(log, *wave);
    if (wave->group->living == 0) groups_.erase(std::exchange(wave, nullptr)->id.group());
  }

  void report_not_resident(const CodeSite& site) {
    Symptom* symptom = log.add(Finding::Kind::not_resident, site, site);
    if (symptom == nullptr) return;
    const Residency residency =
        detail::hsa_residency(processor(), 1, code.program.rsrc1, dispatch_.group, dispatch_.lds_bytes);
    symptom->message = fmt::format("all {} resident workgroups wait, and the other {} cannot start until one ends: {}",
                                   groups_.size(), total_groups_ - groups_begun_, residency.limit);
    symptom->fix = fmt::format("launch at most {} workgroups, or use less of that resource", dispatch_.resident_groups);
  }

  const Schedule& schedule_;
  const cpu::Dispatch dispatch_;
  const uint64_t total_groups_;
  uint64_t groups_begun_;
  std::map<uint32_t, ShadowGroup> groups_;
};

std::vector<NamedBuffer> buffers_of(const KernelInfo& kernel, std::span<const Argument> arguments) {
  std::vector<NamedBuffer> buffers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* buffer = std::get_if<RawBuffer>(&arguments[i].content)) {
      const std::optional<uint32_t> offset = arguments[i].offset;
      buffers.push_back({offset ? fmt::format("argument @{}", *offset) : argument_title(kernel, i), buffer->address(),
                         buffer->size_bytes()});
    }
  }
  return buffers;
}

Checker::Checker(const Target& target, SourceFacts facts, std::vector<NamedBuffer> buffers, const Schedule& schedule)
    : target_(target), facts_(std::move(facts)), buffers_(std::move(buffers)), schedule_(schedule) {}

Checker::~Checker() = default;

void Checker::begin(const cpu::Dispatch& dispatch) {
  watching_ = std::make_unique<Watching>(target_, dispatch, facts_, buffers_, schedule_);
}

unsigned Checker::delay(const Position& next) { return schedule_.delay(next, watching_->code); }

void Checker::step(const Position& position) { watching_->step(position); }

void Checker::access(const cpu::Transfer& transfer) {
  if (transfer.request.active == 0) return;
  watching_->pitfalls.access(*watching_->last_site, transfer);
  watching_->accesses.access(*watching_->wave, transfer);
}

void Checker::remark(lifter::Remark remark, uint64_t lanes, uint64_t address) {
  if (remark.kind == lifter::Remark::Kind::scratch_descriptor) return watching_->accesses.note_scratch_descriptor();
  watching_->pitfalls.remark(*watching_->wave, remark, lanes, address);
}

void Checker::gws(emulation::GwsOperation operation, unsigned resource, uint32_t value) {
  watching_->gws.operate(*watching_->wave, operation, resource, value, watching_->exec);
}

void Checker::explain(const cpu::Fault& fault) {
  using Cause = cpu::Fault::Cause;
  if (fault.cause == Cause::deadlock || fault.cause == Cause::stopped) return watching_->explain_standstill(fault);
  if (watching_->last_site == nullptr) throw fault;
  const CodeSite& site = *watching_->last_site;
  const auto kind = fault.cause == Cause::memory ? Finding::Kind::out_of_bounds
                    : fault.cause == Cause::gws  ? Finding::Kind::gws_protocol
                                                 : Finding::Kind::trap;
  watching_->has_trapped = kind == Finding::Kind::trap;
  Symptom* symptom = watching_->log.add(kind, site, site);
  if (symptom == nullptr) return;
  symptom->message = fault.description();
}

std::function<void()> Checker::undo_variables() const {
  if (watching_->accesses.wrote_elsewhere()) return {};
  return std::bind_front(&SavedVariables::restore, watching_->accesses.variables());
}

bool Checker::peeked_early() const { return watching_->accesses.peeked_early(); }

std::vector<Finding> Checker::take_findings() {
  if (watching_->last_site == nullptr) return {};
  if (!live_) live_ = std::make_unique<LiveFindings>(target_, watching_->log, watching_->coverage);
  return live_->after(*watching_->last_site);
}

Report Checker::report(std::span<const Finding::Kind> allowed) {
  Report report = report_of(watching_->symptoms(target_), watching_->log.places, allowed);
  const std::vector<Finding::Note> lints = watching_->lints.notes();
  report.notes.insert(report.notes.begin(), lints.begin(), lints.end());
  report.assumptions = watching_->pitfalls.notes();
  return report;
}

}  // namespace gcnkit::checker
