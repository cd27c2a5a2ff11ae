// Decides what the calls of each subroutine must move, from code in which they move nothing yet.
//
// A register of a parameter is moved in if its old value may be seen: by a read that no whole write comes before, or by
// the caller, to whom it returns. It is moved out if the subroutine writes it. Neither is needed where all the calls
// pass the same variable, and nothing else could see it change early. The parameter then shares that variable.
//
// Callees are planned first, so that a call inside a subroutine counts as reading and writing its arguments.
#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/BitVector.h>

#include "asm/assembler/short_form/functions.hpp"
#include "asm/assembler/short_form/liveness.hpp"
#include "asm/assembler/short_form/translator.hpp"
#include "asm/isa/decode.hpp"

namespace gcnkit::as {
namespace {

class CallPlanner {
 public:
  CallPlanner(const KernelFlow& flow, const LaneMasks& masks)
      : flow_(flow), masks_(masks), plans_(subroutines_.size()), reach_(plans_.size()), calls_of_(plans_.size()) {
    for (const Call& call : flow.kernel.functions->calls) {
      calls_of_[call.callee].push_back(&call);
      if (const auto position = flow.position_at(call.code.section, call.jump)) calls_at_[*position] = &call;
    }
  }

  std::vector<CallPlan> run() {
    for (size_t index = 0; index < plans_.size(); ++index) plan(index);
    return std::move(plans_);
  }

 private:
  using Role = FunctionParameter::Role;

  /// The variables that a subroutine names, with all that it calls, and whether it writes each.
  using Reach = std::map<uint32_t, bool>;

  /// What a step does with variables: sources first.
  std::vector<VariableUse> uses_at(Position position) const {
    std::vector<VariableUse> uses;
    const FlowStep& step = flow_.steps[position];
    for (const VariableUse& use : flow_.uses_of(step)) {
      uses.push_back(as_executed(flow_, masks_, position, use));
      uses.back().is_result |= step.has(FlowStep::swaps_operands);
    }
    if (const auto call = calls_at_.find(position); call != calls_at_.end()) add_arguments(*call->second, uses);
    std::ranges::stable_partition(uses, [](const VariableUse& use) { return use.read != no_half; });
    flow_.budget.spend_work(64 * (1 + uses.size()));
    return uses;
  }

  void add_arguments(const Call& call, std::vector<VariableUse>& uses) const {
    for (size_t index = 0; index < call.arguments.size(); ++index) {
      const Register reg = call.arguments[index].reg;
      const CallPlan::Parameter& parameter = plans_[call.callee].parameters[index];
      const bool receives = can_receive(call.arguments[index], subroutines_[call.callee].shapes[index]);
      for (unsigned word = 0; flow_.kernel.owns(reg) && word < reg.count; ++word) {
        if (parameter.in[word]) uses.push_back({reg.part(word), false, both_halves});
        if (parameter.out[word] && receives) uses.push_back({reg.part(word), true, no_half, both_halves});
      }
    }
  }

  /// Visits the number of a parameter, and the place in it, of each register of a use.
  void for_each_word(const Subroutine& subroutine, Register reg, const auto& visit) const {
    const auto found = std::ranges::find(subroutine.parameters, uint32_t{reg.variable},
                                         [](Register each) { return uint32_t{each.variable}; });
    for (unsigned word = 0; found != subroutine.parameters.end() && word < reg.count; ++word) {
      visit(found - subroutine.parameters.begin(), reg.first - found->first + word);
    }
  }

  void plan(size_t index) {
    if (reach_[index]) return;
    const Subroutine& subroutine = subroutines_[index];
    CallPlan& plan = plans_[index];
    plan.parameters.resize(subroutine.parameters.size());
    Reach& reach = reach_[index].emplace();
    for (const size_t callee : subroutine.callees) {
      this->plan(callee);
      plan.reads_other_lanes |= plans_[callee].reads_other_lanes;
      flow_.budget.spend_work(256 * reach_[callee]->size());
      memory_.add(cost::table_entry * reach_[callee]->size());
      for (const auto& [variable, is_written] : *reach_[callee]) reach[variable] |= is_written;
    }
    const auto entry = flow_.position_at(subroutine.code.section, subroutine.code.start);
    if (!entry) return;
    std::vector<RegisterSet> written(plan.parameters.size());
    for (const auto& [address, position] : flow_.positions_in(subroutine.code)) {
      plan.changes_exec |=
          masks_.exec_at(position) != masks_.exec_at(*entry) || flow_.steps[position].has(FlowStep::writes_exec);
      plan.reads_other_lanes |= flow_.steps[position].has(FlowStep::reads_any_lane | FlowStep::reads_first_lane);
      for (const VariableUse& use : uses_at(position)) {
        reach[use.reg.variable] |= use.is_result;
        if (!use.is_result) continue;
        for_each_word(subroutine, use.reg, [&](size_t number, unsigned word) { written[number].set(word); });
      }
    }
    plan.reads_other_lanes |= plan.changes_exec;
    for (size_t number = 0; const FunctionParameter& parameter : subroutine.function->parameters) {
      if (parameter.role != Role::input) plan.parameters[number].out = written[number];
      if (parameter.role == Role::result && written[number].none()) {
        error(subroutine.function->place,
              fmt::format("function '{}' never writes its result '{}'", subroutine.function->name, parameter.name));
      }
      plan.parameters[number].is_shared = can_share(index, number, written[number].any());
      ++number;
    }
    find_inputs(subroutine, *entry, plan);
  }

  /// Carries forwards the registers that may still hold what the caller passed.
  void find_inputs(const Subroutine& subroutine, Position entry, CallPlan& plan) {
    using Unwritten = std::vector<RegisterSet>;
    const unsigned first = flow_.steps[entry].block;
    std::map<unsigned, Unwritten> before{{first, Unwritten(plan.parameters.size(), ~RegisterSet())}};
    for (std::set<unsigned> pending{first}; !pending.empty();) {
      const unsigned index = pending.extract(pending.begin()).value();
      const FlowBlock& block = flow_.blocks[index];
      Unwritten unwritten = before[index];
      for (Position position = block.first; position < block.end; ++position) {
        step(subroutine, entry, position, unwritten, plan);
      }
      for (size_t number = 0; block.exit == isa::Flow::leave && number < unwritten.size(); ++number) {
        CallPlan::Parameter& parameter = plan.parameters[number];
        if (subroutine.function->parameters[number].role != Role::result) {
          parameter.in |= unwritten[number] & parameter.out;
        }
      }
      for (const unsigned next : successors_inside(subroutine, block)) {
        const auto [known, is_new] = before.try_emplace(next, unwritten.size());
        if (is_new) memory_.add(cost::table_entry + unwritten.size() * sizeof(RegisterSet));
        bool grew = is_new;
        for (size_t number = 0; number < unwritten.size(); ++number) {
          grew |= (unwritten[number] & ~known->second[number]).any();
          known->second[number] |= unwritten[number];
        }
        if (grew) pending.insert(next);
      }
    }
  }

  void step(const Subroutine& subroutine, Position entry, Position position, std::vector<RegisterSet>& unwritten,
            CallPlan& plan) const {
    const bool has_all_lanes = masks_.contains(masks_.exec_at(position), masks_.exec_at(entry));
    for (const VariableUse& use : uses_at(position)) {
      const bool is_whole = use.replaced == both_halves && (has_all_lanes || use.reg.file == RegisterFile::sgpr);
      for_each_word(subroutine, use.reg, [&](size_t number, unsigned word) {
        if (use.read != no_half && unwritten[number][word]) plan.parameters[number].in.set(word);
        const bool is_result = subroutine.function->parameters[number].role == Role::result;
        if (is_whole || (use.is_result && is_result)) unwritten[number].reset(word);
      });
    }
  }

  std::vector<unsigned> successors_inside(const Subroutine& subroutine, const FlowBlock& block) const {
    if (block.exit == isa::Flow::call) {
      return block.after_call ? std::vector{*block.after_call} : std::vector<unsigned>();
    }
    Sweep& sweep = flow_.kernel.sweep;
    const uint64_t start = sweep.object.address_of(subroutine.code.section, subroutine.code.start);
    std::vector<unsigned> inside;
    for (const unsigned next : block.successors) {
      if (flow_.blocks[next].address - start < subroutine.code.end - subroutine.code.start) {
        inside.push_back(next);
      } else if (!block.is_computed) {
        error(sweep.object.place_of(flow_.steps[block.end - 1].address),
              fmt::format("this branch leaves function '{}'; use 'ret', or a label of its own",
                          subroutine.function->name));
      }
    }
    return inside;
  }

  bool can_share(size_t index, size_t number, bool is_written) const {
    const Subroutine& subroutine = subroutines_[index];
    const Register reg = calls_of_[index].front()->arguments[number].reg;
    if (!flow_.kernel.owns(reg) || reg.file != subroutine.shapes[number].file) return false;
    if (is_written && subroutine.function->parameters[number].role == Role::input) return false;
    const Sweep& sweep = flow_.kernel.sweep;
    const unsigned place = reg.first - sweep.short_form.variables[reg.variable].reg.first;
    const Variable& own = sweep.short_form.variables[subroutine.parameters[number].variable];
    if (place % (own.is_even ? 2 : register_alignment(sweep.processor(), reg.file, reg.count)) != 0) return false;
    const auto named = reach_[index]->find(reg.variable);
    if (named != reach_[index]->end() && (is_written || named->second)) return false;
    return std::ranges::all_of(calls_of_[index], [&](const Call* call) {
      const auto overlaps = [&](const Value& other) { return overlap(other.reg, reg); };
      return call->arguments[number].reg == reg &&
             (!is_written || std::ranges::count_if(call->arguments, overlaps) == 1);
    });
  }

  void error(Place place, const std::string& message) const { flow_.kernel.sweep.diagnostics.error({place}, message); }

  const KernelFlow& flow_;
  const LaneMasks& masks_;
  const std::vector<Subroutine>& subroutines_ = flow_.kernel.functions->subroutines;
  Claim memory_{flow_.budget};
  std::vector<CallPlan> plans_;
  std::vector<std::optional<Reach>> reach_;
  std::vector<std::vector<const Call*>> calls_of_;
  std::map<Position, const Call*> calls_at_;
};

/// s_call_b64 reaches 128 KiB. That leaves room for the moves and the waits, of which there are none yet.
bool calls_are_near(const ShortKernel& kernel) {
  constexpr uint64_t most_bytes = 24 << 10, bytes_per_word = 32;
  uint64_t bytes = kernel.functions->subroutines.back().code.end - kernel.kernel.entry.number;
  for (const Call& call : kernel.functions->calls) {
    for (const Register shape : kernel.functions->subroutines[call.callee].shapes) {
      bytes += shape.count * bytes_per_word / 4;
    }
  }
  const auto is_call = [](const isa::Opcode* each) { return each->name == "s_call_b64"; };
  return bytes <= most_bytes && std::ranges::any_of(isa::opcodes(kernel.sweep.processor()), is_call);
}

}  // namespace

void plan_calls(const KernelFlow& flow, RegisterPlan& allocation) {
  const LaneMasks masks(flow);
  allocation.calls = CallPlanner(flow, masks).run();
  allocation.calls_are_near = calls_are_near(flow.kernel);
}

}  // namespace gcnkit::as
