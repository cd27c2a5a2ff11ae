#include "asm/analysis/analysis.hpp"

#include <algorithm>
#include <set>

#include "asm/analysis/routine.hpp"

namespace gcnkit::analysis {
namespace {

/// The cost of the blocks that a branch starts, with their edges and the fixed part of their states.
constexpr uint64_t bytes_per_branch = 1024;
constexpr uint64_t work_per_decode = 64;

void count_registers(const Processor& processor, Range registers, uint64_t address, RegisterUse& use) {
  const auto raise = [&](RegisterCount& file, unsigned count) {
    if (count > file.count) file = {count, address};
  };
  const unsigned numbered = processor.addressable_sgprs();
  for (unsigned i = registers.first; i < registers.end; ++i) use.named[i] = true;
  if (registers.first >= first_agpr) {
    raise(use.agprs, registers.end - first_agpr);
  } else if (registers.first >= first_vgpr) {
    raise(use.vgprs, registers.end - first_vgpr);
  } else if (registers.first < numbered) {
    raise(use.sgprs, registers.end);
  } else {
    use.vcc |= registers.overlaps(vcc);
    use.flat_scratch |= registers.overlaps(flat_scratch(processor));
    use.xnack_mask |= has(processor, Feature::xnack_mask) && registers.overlaps(range(numbered + 2, 2));
  }
}

/// Decodes a program, at a cost in `memory` of `bytes_each` for each instruction.
template <class Visit>
isa::Outline trace(const Processor& processor, std::span<const std::byte> code, uint64_t entry,
                   const isa::Linkage& linkage, Budget& budget, Claim& memory, uint64_t bytes_each, Visit visit) {
  const auto pay_and_visit = [&](const isa::Instruction& instruction) {
    const uint64_t bytes = instruction.opcode->flow == isa::Flow::next ? bytes_each : bytes_per_branch;
    memory.add(bytes);
    budget.spend_work(std::max(bytes, work_per_decode));
    visit(instruction);
  };
  return isa::trace_outline(processor, code, entry, pay_and_visit, linkage, &budget);
}

/// The place of the instruction after which a block runs out of code. Compilers put nothing after a trap, or after a
/// call that does not return.
std::optional<uint64_t> open_end_of(const Routine& routine, const Node& node) {
  const bool is_empty = node.first == node.end;
  if (!node.runs_astray || (is_empty && node.predecessors.empty())) return std::nullopt;
  const Step& last = routine.steps[(is_empty ? routine.nodes[node.predecessors[0]] : node).end - 1];
  return last.has(Trait::trap) || last.calls() ? std::nullopt : std::optional<uint64_t>(last.place);
}

/// Only the blocks count that can be reached without guessing where a jump goes.
void survey(Routine& routine, KernelReport& report) {
  const std::vector<bool> is_certain = routine.reachable(
      {0}, [](const Node& node) { return std::span(node.successors).first(node.successors.size() - node.guesses); });
  for (size_t index = 0; index < is_certain.size(); ++index) {
    if (!is_certain[index]) continue;
    const Node& node = routine.nodes[index];
    for (const Step& step : routine.steps_of(node)) {
      analysis::count_registers(routine.processor(), step, report.registers);
    }
    if (!report.open_end) report.open_end = open_end_of(routine, node);
    for (size_t i = 0; node.is_computed && i < node.successors.size() - node.guesses; ++i) {
      report.computed_jumps.emplace_back(routine.steps[node.end - 1].place, routine.nodes[node.successors[i]].address);
    }
  }
}

void mark_ends_of_insertion(Routine& routine) {
  const auto takes_insertions = [&](unsigned index) {
    const Node& node = routine.nodes[index];
    return node.first != node.end && routine.may_insert(routine.steps[node.first]);
  };
  for (const Node& node : routine.nodes) {
    if (node.first == node.end) continue;
    Step& last = routine.steps[node.end - 1];
    last.leaves_insertion = last.is(is::call) && routine.may_insert(last) &&
                            (node.is_open || !std::ranges::all_of(node.successors, takes_insertions));
  }
}

std::vector<Violation> check_timing(Routine& routine) {
  Violations violations(routine.budget);
  check_waits(routine, violations);
  check_hazards(routine, violations);
  return violations.take();
}

/// Insertions may as well serve paths that no wave takes. Warnings are sought again without those, which costs sound
/// code nothing.
std::vector<Violation> check_timing_of_feasible_paths(Routine& routine, std::span<const std::byte> code) {
  std::vector<Violation> found = check_timing(routine);
  if (found.empty() || std::ranges::any_of(routine.steps, std::bind_front(&Routine::inserts, &routine))) {
    return found;
  }
  auto unfolded = feasible_paths(routine, code);
  if (!unfolded) return found;
  std::swap(routine.nodes, *unfolded);
  found = check_timing(routine);
  std::swap(routine.nodes, *unfolded);
  std::set<std::pair<uint64_t, Violation::Kind>> seen;
  std::erase_if(found, [&](const Violation& each) { return !seen.emplace(each.address, each.kind).second; });
  return found;
}

}  // namespace

void count_registers(const Processor& processor, const Step& step, RegisterUse& use) {
  for (const Range registers : step.reads) count_registers(processor, registers, step.place, use);
  for (const Range registers : step.writes) count_registers(processor, registers, step.place, use);
  use.flat_scratch |= step.has(Trait::scratch);
}

KernelReport analyse(const Target& target, std::span<const std::byte> code, uint64_t entry, const Options& options) {
  Budget own_budget;
  Budget& budget = options.budget != nullptr ? *options.budget : own_budget;
  KernelReport report;
  Violations violations(budget);
  Routine routine{{}, target, options, budget};
  Claim memory(budget);
  const auto keep = [&](const isa::Instruction& instruction) {
    routine.steps.push_back(summarise(*target.processor, instruction));
    check_errata(routine, routine.steps.back(), instruction, violations);
    routine.kinds |= routine.steps.back().kinds;
  };
  const isa::Linkage linkage = options.object != nullptr ? isa::linkage_of(*options.object, entry) : isa::Linkage();
  routine.nodes = trace(*target.processor, code, entry, linkage, budget, memory, bytes_per_instruction, keep).nodes;
  survey(routine, report);
  mark_ends_of_insertion(routine);
  mark_indexing(routine);
  check_m0(routine, violations);
  for (Violation& violation : check_timing_of_feasible_paths(routine, code)) violations.add(std::move(violation));
  check_initialisation(routine, violations);
  report.violations = violations.take();
  // A wait goes first, since nothing may come between a GWS operation and its wait.
  std::ranges::stable_sort(report.violations, {}, [](const Violation& each) {
    return std::pair(each.address, each.kind != Violation::Kind::missing_wait);
  });
  return report;
}

RegisterUse registers_used(const Processor& processor, std::span<const std::byte> code, uint64_t entry,
                           Budget& budget) {
  RegisterUse use;
  const auto count = [&](const isa::Instruction& instruction) {
    count_registers(processor, summarise(processor, instruction), use);
  };
  Claim memory(budget);
  trace(processor, code, entry, {}, budget, memory, 2 * sizeof entry, count);
  return use;
}

}  // namespace gcnkit::analysis
