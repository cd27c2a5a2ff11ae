// Register allocation for the short form.
//
// A variable is a tuple of consecutive registers: a declared name, an argument, a built-in, or the scratch registers of
// a translation. The promise is that a kernel computes what it would if every variable had registers of its own. There
// is no spilling, no splitting of live ranges and no copying, since the author wrote the instructions and expects just
// those. So the only decision is the first register of each variable.
//
// The allocator works on linked machine code, because only that shows the control flow, with computed jumps and the
// functions that the kernel calls. The first sweep therefore gives provisional numbers, by scope alone, and records
// which operand names which variable (a Mention). Then, for each kernel:
//
//  1. kernel_flow.cpp decodes the code, and says what each instruction does with each variable.
//  2. If that calls for other instructions (the moves of a call, a save for .keep, or a prologue that avoids the raw
//     registers of a callee), the source is swept again first, since those change the live ranges.
//  3. lane_masks.cpp works out which lanes each instruction runs in, and liveness.cpp the live ranges from that.
//  4. FirstFit takes the variables in the order of their declarations, and gives each the lowest aligned registers
//     that hold nothing else anywhere in its live range. It avoids every register that the code names by number.
//  5. If some number differs from the provisional one, the source is swept again with the new ones.
//
// This is right because a live range covers every point at which some lane of the register may still be read, and every
// instruction that names it. Two variables whose ranges are disjoint thus never see each other's values. The new
// numbers cannot change the ranges, since they change no instruction's size or meaning; ShortKernel::finish() refuses a
// source whose text depends on them. Waits are inserted afterwards, and so see the hazards that sharing brings.
//
// Sharing is not free: it makes a listing harder to read, and can hide an unset name from the checker. So variables
// whose scopes overlap keep apart as well, unless sharing makes the kernel fit or lets a SIMD hold more of its waves.
#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/BitVector.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/short_form/functions.hpp"
#include "asm/assembler/short_form/liveness.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::as {
namespace {

/// The code that is linked in one round may call for saves, and for a prologue that avoids the callees' registers. The
/// next gives the numbers. Only kernels that run each other's code need more.
constexpr unsigned max_allocation_rounds = 8;

/// Following every register through more blocks than this takes too long for a kernel that fits anyway.
constexpr size_t most_blocks_for_waves = 1 << 14;

struct Assignment {
  std::vector<uint16_t> firsts;
  PerFile<unsigned> counts{};
  std::optional<std::pair<Place, std::string>> failure;
};

/// Gives each variable in turn the lowest registers that it may have.
class FirstFit {
 public:
  FirstFit(const KernelFlow& flow, const Liveness& liveness, const std::vector<bool>& holds_scope)
      : flow_(flow),
        kernel_(flow.kernel),
        processor_(kernel_.sweep.processor()),
        liveness_(liveness),
        holds_scope_(holds_scope) {
    for (auto& registers : registers_) registers.resize(max_registers);
  }

  Assignment run() {
    Assignment assignment;
    for (const RegisterFile file : allocated_files) assignment.counts.of(file) = first_after(kernel_.plan.raw.of(file));
    for (uint32_t number = kernel_.first_variable; number < kernel_.end_variable; ++number) {
      const Variable& variable = kernel_.sweep.short_form.variables[number];
      const std::optional<unsigned> first = variable.is_fixed ? variable.reg.first : find_room(variable);
      if (!first) {
        assignment.failure = {variable.place, explain(variable.reg)};
        break;
      }
      take(variable, *first);
      assignment.firsts.push_back(*first);
      unsigned& count = assignment.counts.of(variable.reg.file);
      count = std::max(count, *first + variable.reg.count + (variable.needs_next ? 1 : 0));
    }
    return assignment;
  }

 private:
  struct PhysicalRegister {
    llvm::BitVector busy;  ///< the positions at which it holds a live value
    Liveness::Calls calls;
    std::optional<bool> holds_outer_links;
    uint32_t in_scope_to = 0;  ///< the first variable that is outside the scopes of all that have it
    uint32_t held_to = 0;      ///< the same for those that hold it throughout their scope
  };

  bool holds_scope(Register reg) const { return holds_scope_[reg.variable - kernel_.first_variable]; }

  bool is_free(Register reg, unsigned index, unsigned number) const {
    const PhysicalRegister& physical = registers_.of(reg.file)[number];
    if (kernel_.plan.raw.of(reg.file)[number] ||
        reg.variable < (holds_scope(reg) ? physical.in_scope_to : physical.held_to)) {
      return false;
    }
    // Whoever follows the calls later cannot tell a function's callers apart, and so would mix other values into these.
    const bool is_outer_link = kernel_.sweep.short_form.variables[reg.variable].is_outer_link;
    if (physical.holds_outer_links == !is_outer_link) return false;
    if (physical.calls.meets(liveness_.calls_of(reg.variable, index))) return false;
    return physical.busy.empty() ||
           std::ranges::none_of(liveness_.spans_of(reg.variable, index), [&](Liveness::Span span) {
             const int busy = physical.busy.find_first_in(span.first, span.end);
             flow_.budget.spend_work(4 + ((busy < 0 ? span.end : busy) - span.first) / 64);
             return busy >= 0;
           });
  }

  std::optional<unsigned> find_room(const Variable& variable) const {
    const Register reg = variable.reg;
    const unsigned step = variable.is_even ? 2 : register_alignment(processor_, reg.file, reg.count);
    const unsigned limit = register_limit(processor_, reg.file) - (variable.needs_next ? 1 : 0);
    for (unsigned first = 0; first + reg.count <= limit; first += step) {
      unsigned index = 0;
      while (index < reg.count && is_free(reg, index, first + index)) ++index;
      if (index == reg.count) return first;
    }
    return std::nullopt;
  }

  void take(const Variable& variable, unsigned first) {
    const Register reg = variable.reg;
    for (unsigned index = 0; index < reg.count; ++index) {
      PhysicalRegister& physical = registers_.of(reg.file)[first + index];
      const Liveness::Calls calls = liveness_.calls_of(reg.variable, index);
      physical.holds_outer_links = variable.is_outer_link;
      physical.calls.across |= calls.across;
      physical.calls.inside |= calls.inside;
      physical.in_scope_to = std::max(physical.in_scope_to, variable.scope_end);
      if (holds_scope(reg)) physical.held_to = std::max(physical.held_to, variable.scope_end);
      for (const Liveness::Span span : liveness_.spans_of(reg.variable, index)) {
        if (physical.busy.empty()) {
          memory_.add(flow_.steps.size() / 8);
          physical.busy.resize(flow_.steps.size());
        }
        physical.busy.set(span.first, span.end);
      }
    }
  }

  std::string explain(Register reg) const {
    const unsigned limit = register_limit(processor_, reg.file);
    size_t in_use = 0;
    for (unsigned number = 0; number < limit; ++number) in_use += is_free(reg, 0, number) ? 0 : 1;
    return no_room_for(reg, in_use, limit);
  }

  const KernelFlow& flow_;
  const ShortKernel& kernel_;
  const Processor& processor_;
  const Liveness& liveness_;
  const std::vector<bool>& holds_scope_;
  Claim memory_{flow_.budget};
  PerFile<std::vector<PhysicalRegister>> registers_;
};

unsigned waves_per_simd(const ShortKernel& kernel, const Assignment& assignment) {
  if (assignment.failure) return 0;
  const Processor& processor = kernel.sweep.processor();
  const RegisterCounts counts = kernel.counts(assignment.counts);
  const unsigned vgprs = std::max(total_vgprs(processor, counts), 1U), sgprs = total_sgprs(processor, counts);
  return std::min({processor.capacities.waves_per_simd,
                   std::max(processor.vgprs_per_simd() / align_up(vgprs, processor.vgpr_granule()), 1U),
                   processor.sgprs_per_simd() / align_up(sgprs, processor.sgpr_granule())});
}

/// The variables that keep their registers throughout their scope in any case. One that nothing names can only be meant
/// to reserve them, the flow says nothing of code that never runs, and sharing may need waits that must not be added.
std::vector<bool> scope_holders(const KernelFlow& flow, const std::vector<uint32_t>& mention_counts) {
  const ShortKernel& kernel = flow.kernel;
  std::vector<uint32_t> use_counts(kernel.end_variable - kernel.first_variable);
  for (const FlowStep& step : flow.steps) {
    for (const VariableUse& use : flow.uses_of(step)) ++use_counts[use.reg.variable - kernel.first_variable];
  }
  std::vector<bool> holders;
  for (uint32_t number = kernel.first_variable; const uint32_t uses : use_counts) {
    holders.push_back(uses == 0 || uses != mention_counts[number] ||
                      kernel.sweep.short_form.variables[number].is_by_hand);
    ++number;
  }
  return holders;
}

void check_translations(const KernelFlow& flow, const LaneMasks& masks) {
  const ShortKernel& kernel = flow.kernel;
  for (const TranslatedCode& translation : kernel.translations) {
    const auto positions = flow.positions_in(translation.code);
    if (!translation.moves_operands || positions.empty() || !masks.is_indexing_at(positions.front().second)) continue;
    kernel.sweep.diagnostics.error(
        {translation.place},
        fmt::format("{} needs other vector instructions for this, and s_set_gpr_idx_on would index those too",
                    kernel.sweep.processor().name));
  }
}

/// A workgroup's waves all lie on one compute unit, so the registers of each bound its size.
void check_group_fits(const ShortKernel& state) {
  const Processor& processor = state.sweep.processor();
  const Kernel& kernel = state.sweep.object.kernels[state.object_index];
  if (!kernel.group) return;
  const auto [x, y, z] = *kernel.group;
  if (const unsigned most = largest_group(processor, kernel); x * y * z > most) {
    state.sweep.diagnostics.error(
        {state.end_place},
        fmt::format("with {} VGPRs, a workgroup of {} has at most {} work-items, and .group asks for {}", kernel.vgprs,
                    processor.name, most, x * y * z));
  }
}

class Allocator {
 public:
  Allocator(Sweep& sweep, const CodeObject& object)
      : sweep_(sweep),
        object_(object),
        mentions_(link_mentions(sweep)),
        mention_counts_(sweep.short_form.variables.size()) {
    for (const Mention& mention : sweep.short_form.mentions) {
      if (mention.reg.variable < mention_counts_.size()) ++mention_counts_[mention.reg.variable];
    }
  }

  /// Whether the kernel must be assembled again.
  bool changes(const ShortKernel& kernel, RegisterPlan& allocation) {
    const KernelFlow flow(kernel, mentions_, object_);
    if (allocation.calls.empty() && !kernel.functions->calls.empty()) {
      plan_calls(flow, allocation);
      return true;
    }
    if (changes_text(flow, allocation)) {
      allocation.firsts.clear();
      return true;
    }
    const LaneMasks masks(flow);
    check_translations(flow, masks);
    Assignment assignment = assign(flow, masks);
    if (assignment.failure) {
      sweep_.diagnostics.error({assignment.failure->first}, assignment.failure->second);
      return false;
    }
    allocation.firsts = std::move(assignment.firsts);
    allocation.mention_count = kernel.mention_count;
    allocation.is_final = !flow.uses_other_names;
    return !std::ranges::equal(
        allocation.firsts,
        std::span(sweep_.short_form.variables).subspan(kernel.first_variable, allocation.firsts.size()), {}, {},
        [](const Variable& each) { return each.reg.first; });
  }

 private:
  static bool changes_text(const KernelFlow& flow, RegisterPlan& allocation) {
    const size_t keeps = allocation.needed_keeps.size();
    allocation.needed_keeps.merge(needed_keeps(flow));
    bool changes =
        allocation.needed_keeps.size() != keeps || (flow.uses_flat_scratch && !flow.kernel.uses_flat_scratch);
    allocation.callees_use_flat_scratch |= flow.uses_flat_scratch;
    for (const RegisterFile file : allocated_files) {
      const RegisterSet more = flow.raw.of(file) & ~flow.kernel.plan.raw.of(file);
      allocation.of_callees.of(file) |= more;
      changes |= more.any();
    }
    return changes;
  }

  /// A variable whose scope overlaps those of all the others keeps apart from them wherever it is live.
  Assignment assign_apart(const KernelFlow& flow, const LaneMasks& masks) const {
    const ShortKernel& kernel = flow.kernel;
    PerFile<uint32_t> last_start{}, first_end{{UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    for (uint32_t number = kernel.first_variable; number < kernel.end_variable; ++number) {
      const Variable& variable = sweep_.short_form.variables[number];
      if (mention_counts_[number] == 0) continue;
      last_start.of(variable.reg.file) = number;
      first_end.of(variable.reg.file) = std::min(first_end.of(variable.reg.file), variable.scope_end);
    }
    const Liveness liveness(flow, masks, [&](const Variable& each) {
      return each.scope_end <= last_start.of(each.reg.file) || first_end.of(each.reg.file) <= each.reg.variable;
    });
    return FirstFit(flow, liveness, std::vector(kernel.end_variable - kernel.first_variable, true)).run();
  }

  Assignment assign(const KernelFlow& flow, const LaneMasks& masks) const {
    const ShortKernel& kernel = flow.kernel;
    Assignment apart = assign_apart(flow, masks);
    const unsigned waves = waves_per_simd(kernel, apart);
    if (waves == sweep_.processor().capacities.waves_per_simd ||
        (waves != 0 && flow.blocks.size() > most_blocks_for_waves)) {
      return apart;
    }
    const Liveness liveness(flow, masks, [](const Variable&) { return true; });
    Assignment shared = FirstFit(flow, liveness, scope_holders(flow, mention_counts_)).run();
    return waves == 0 || waves_per_simd(kernel, shared) > waves ? shared : apart;
  }

  Sweep& sweep_;
  const CodeObject& object_;
  LinkedMentions mentions_;
  std::vector<uint32_t> mention_counts_;
};

}  // namespace

bool allocate_registers(Sweep& sweep, const CodeObject& object, unsigned round) {
  std::optional<Allocator> allocator;
  bool has_changed = false;
  for (const auto& kernel : sweep.short_form.kernels) {
    RegisterPlan& allocation = sweep.session.allocations[kernel->number];
    if (allocation.is_final) continue;
    if (!allocator) allocator.emplace(sweep, object);
    try {
      if (!allocator->changes(*kernel, allocation)) continue;
      has_changed = true;
      if (round == max_allocation_rounds) {
        sweep.diagnostics.error({kernel->kernel.place}, "this kernel's registers do not settle");
      }
    } catch (const OverBudget& error) {
      allocation.is_final = true;
      if (kernel->mention_count == 0 && kernel->keeps.empty()) continue;
      sweep.diagnostics.error({kernel->kernel.place}, fmt::format("cannot allocate the registers: {}", error.what()));
    }
  }
  if (sweep.diagnostics.error_count() != 0) return false;
  if (has_changed) return true;
  for (const auto& kernel : sweep.short_form.kernels) check_group_fits(*kernel);
  sweep.short_form.mentions = std::vector<Mention>();
  sweep.short_form.mentions_memory.release();
  return false;
}

}  // namespace gcnkit::as
