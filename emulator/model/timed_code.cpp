#include "emulator/model/timed_code.hpp"

#include <algorithm>
#include <map>

#include "asm/analysis/loops.hpp"
#include "emulator/model/rates.hpp"

namespace gcnkit::timing {
namespace {

namespace is = analysis::is;
using checker::CodeSite;

void classify(const CodeSite& site, const Chip& chip, TimedSite& timed) {
  using enum TimedSite::Kind;
  const analysis::Step& step = site.step;
  const auto set = [&](TimedSite::Kind kind, Gate gate = Gate::none) {
    timed.kind = kind;
    timed.gate = gate;
  };
  const uint16_t immediate = site.instruction.simm16;
  if (step.is(is::matrix)) {
    set(matrix, Gate::matrix);
    const bool blocks =
        step.is(is::double_matrix) || (step.is(is::single_matrix) && chip.design.f32_matrix_blocks != 0);
    timed.value = blocks ? timed.cycles : chip.design.matrix_to_vector * (step.has(Trait::matrix_sparse) ? 2 : 1);
  } else if (step.is(is::valu)) {
    set(vector, Gate::vector);
    timed.delays_scalars = step.is(is::writes_sgpr);
  } else if (step.is(is::lds | is::gds)) {
    set(step.is(is::gws) ? gws : lds, Gate::lds);
  } else if (step.is(is::vmem)) {
    set(vector_memory, Gate::l1);
    timed.is_flat = step.is(is::flat);
  } else if (step.is(is::smem)) {
    set(scalar_memory, Gate::scalar);
  } else if (step.has(Trait::waitcnt)) {
    set(wait);
    timed.counts = isa::counts_of(chip.processor, immediate);
  } else if (step.has(Trait::barrier)) {
    set(barrier);
  } else if (step.has(Trait::nop)) {
    timed.cycles = issue_period * isa::nop_states(chip.processor, immediate);
  } else if (step.opcode == &isa::find_opcode("s_sleep")) {
    set(sleep);
    timed.cycles = 64 * (immediate & 127);
  } else if (step.opcode == &isa::find_opcode("s_setprio")) {
    set(set_priority);
    timed.value = immediate & 3;
  } else if (step.is(is::end)) {
    set(end);
  } else if (step.opcode->flow == isa::Flow::next) {
    set(scalar, Gate::scalar);
  } else {
    set(scalar);  // Branches have a unit of their own.
  }
}

bool sets_flag_of(const CodeSite& before, const CodeSite& branch) {
  const bool sets_mask = before.step.writes_to(analysis::vcc) || before.step.writes_to(analysis::exec);
  if (branch.step.has(Trait::branches_on_scc)) return sets_mask || before.step.has(Trait::writes_scc);
  return sets_mask && branch.step.has(Trait::branches_on_vcc, Trait::branches_on_exec);
}

bool always_jumps(isa::Flow flow) {
  return flow == isa::Flow::jump || flow == isa::Flow::call || flow == isa::Flow::leave;
}

/// Whether a loop draws its work from a counter in global memory, as opposed to retrying one update.
bool draws_tickets(const checker::KernelCode& code) {
  const auto draws = [](const CodeSite& site) {
    return site.effect.returns_old_value && site.effect.scope >= analysis::Scope::die && !site.contends;
  };
  return std::ranges::any_of(code.sites(), draws) &&
         std::ranges::any_of(analysis::find_loops(code.flow()), [&](const analysis::Loop& loop) {
           return std::ranges::any_of(loop.blocks,
                                      [&](unsigned block) { return std::ranges::any_of(code.sites_of(block), draws); });
         });
}

}  // namespace

TimedCode::TimedCode(const lifter::Program& program, const Chip& chip) : code(program) {
  std::map<const isa::Opcode*, unsigned> cycles;
  const CodeSite* before = nullptr;
  for (const CodeSite& site : code.sites()) {
    const auto pc = static_cast<int32_t>(site.instruction.address - program.entry);
    if (before == nullptr) first_pc_ = pc;
    indices_.resize((pc - first_pc_) / 4 + 1, site.index);

    unsigned& of_opcode = cycles[site.step.opcode];
    if (of_opcode == 0 || site.step.is(is::matrix)) of_opcode = cost_of(chip.processor, site.instruction).cycles;
    TimedSite& timed = sites.emplace_back();
    timed.cycles = of_opcode;
    timed.effect = site.effect;
    timed.first_block = site.instruction.address >> block_shift;
    timed.last_block = (site.instruction.address + site.instruction.size - 1) >> block_shift;
    if (before != nullptr && sets_flag_of(*before, site)) timed.flag_delay = chip.design.flag_to_branch;
    timed.follows_jump = before != nullptr && always_jumps(before->step.opcode->flow);
    classify(site, chip, timed);
    before = &site;
  }
  overflows_instruction_cache = 4.0 * indices_.size() > 1024 * chip.design.instruction_cache_kib;
  find_ordered_sites();
}

void TimedCode::find_ordered_sites() {
  const auto any = [&](const auto& matches) { return std::ranges::any_of(code.sites(), matches); };
  const auto is_global_spin = [](const CodeSite& site) { return site.spins && !site.accesses_only_lds(); };
  depends_on_time = (code.program.kernel != nullptr && code.program.kernel->cooperative) || any(is_global_spin) ||
                    any([](const CodeSite& site) { return site.step.has(Trait::gws, Trait::reads_clock); }) ||
                    draws_tickets(code);
  const bool signals_in_memory = depends_on_time || any([](const CodeSite& site) { return site.effect.may_observe(); });
  const bool signals_in_lds = any([](const CodeSite& site) { return site.spins && site.accesses_only_lds(); });
  // Tuned matrix kernels rely on their waves running in step, as lifter/pacing.hpp explains.
  const bool orders_lds_writes = signals_in_lds || any([](const CodeSite& site) { return site.step.is(is::matrix); });
  const bool invalidates = any([](const CodeSite& site) { return site.effect.invalidates(); });
  for (const CodeSite& site : code.sites()) {
    const bool in_lds = site.accesses_only_lds();
    const bool writes_lds = site.step.is(is::load_to_lds) || (in_lds && site.effect.writes());
    const bool may_signal = !in_lds && (site.effect.writes() || site.effect.may_observe());
    sites[site.index].is_ordered = site.spins || site.step.has(Trait::gws, Trait::reads_clock) ||
                                   (writes_lds && orders_lds_writes) || (may_signal && signals_in_memory);
    sites[site.index].may_watch =
        site.loads() && !in_lds && !site.contends && (site.effect.may_observe() || invalidates);
  }
}

}  // namespace gcnkit::timing
