#include "asm/analysis/analysis.hpp"

#include <algorithm>
#include <set>

#include "asm/analysis/feasible_paths.hpp"
#include "asm/analysis/function.hpp"

namespace gcnkit::analysis {
namespace {

/// The blocks that a branch starts, with their edges and the fixed part of their states.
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
    use.xnack_mask |= processor.generation >= 8 && registers.overlaps(range(numbered + 2, 2));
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

/// The blocks that can be reached without guessing where a jump goes.
std::vector<bool> certain_nodes(const std::vector<Node>& nodes) {
  std::vector<bool> is_certain(nodes.size());
  for (std::vector<unsigned> pending{0}; !pending.empty();) {
    const unsigned index = pending.back();
    pending.pop_back();
    if (is_certain[index]) continue;
    is_certain[index] = true;
    pending.insert(pending.end(), nodes[index].successors.begin(),
                   nodes[index].successors.end() - nodes[index].guesses);
  }
  return is_certain;
}

/// The place of the instruction after which a block runs out of code. Compilers put nothing after a trap, or after a
/// call that does not return.
std::optional<uint64_t> open_end_of(const Function& function, const Node& node) {
  const bool is_empty = node.first == node.end;
  if (!node.runs_astray || (is_empty && node.predecessors.empty())) return std::nullopt;
  const Step& last = function.steps[(is_empty ? function.nodes[node.predecessors[0]] : node).end - 1];
  return last.opcode->name == "s_trap" || last.is(is::links) ? std::nullopt : std::optional<uint64_t>(last.place);
}

void survey(Function& function, Report& report) {
  const std::vector<bool> is_certain = certain_nodes(function.nodes);
  for (size_t index = 0; index < is_certain.size(); ++index) {
    if (!is_certain[index]) continue;
    const Node& node = function.nodes[index];
    for (const Step& step : function.steps_of(node)) {
      analysis::count_registers(function.processor(), step, report.registers);
    }
    if (!report.open_end) report.open_end = open_end_of(function, node);
    for (size_t i = 0; node.is_computed && i < node.successors.size() - node.guesses; ++i) {
      report.computed_jumps.emplace_back(function.steps[node.end - 1].place,
                                         function.nodes[node.successors[i]].address);
    }
  }
}

void mark_ends_of_insertion(Function& function) {
  const auto takes_insertions = [&](unsigned index) {
    const Node& node = function.nodes[index];
    return node.first != node.end && function.inserts(function.steps[node.first]);
  };
  for (const Node& node : function.nodes) {
    if (node.first == node.end) continue;
    Step& last = function.steps[node.end - 1];
    last.leaves_insertion = last.is(is::call) && function.inserts(last) &&
                            (node.is_open || !std::ranges::all_of(node.successors, takes_insertions));
  }
}

std::vector<Finding> check_timing(Function& function) {
  Findings findings(function.budget);
  check_waits(function, findings);
  check_hazards(function, findings);
  return findings.take();
}

/// Insertions may as well serve paths that no wave takes. Warnings are sought again without those, which costs sound
/// code nothing.
std::vector<Finding> check_timing_of_feasible_paths(Function& function, std::span<const std::byte> code) {
  std::vector<Finding> found = check_timing(function);
  if (found.empty() || std::ranges::any_of(function.steps, std::bind_front(&Function::inserts, &function))) {
    return found;
  }
  auto unfolded = feasible_paths(function, code);
  if (!unfolded) return found;
  std::swap(function.nodes, *unfolded);
  found = check_timing(function);
  std::swap(function.nodes, *unfolded);
  std::set<std::pair<uint64_t, Finding::Kind>> seen;
  std::erase_if(found, [&](const Finding& each) { return !seen.emplace(each.address, each.kind).second; });
  return found;
}

}  // namespace

void count_registers(const Processor& processor, const Step& step, RegisterUse& use) {
  for (const Range registers : step.reads) count_registers(processor, registers, step.place, use);
  for (const Range registers : step.writes) count_registers(processor, registers, step.place, use);
  use.flat_scratch |= step.is(is::scratch);
}

Report analyse(const Target& target, std::span<const std::byte> code, uint64_t entry, const Options& options) {
  Budget own_budget;
  Budget& budget = options.budget != nullptr ? *options.budget : own_budget;
  Report report;
  Findings findings(budget);
  Function function{target, options, budget};
  Claim memory(budget);
  const auto keep = [&](const isa::Instruction& instruction) {
    function.steps.push_back(summarise(*target.processor, instruction));
    check_errata(function, function.steps.back(), instruction, findings);
    function.kinds |= function.steps.back().kinds;
  };
  const isa::Linkage linkage = options.object != nullptr ? isa::linkage_of(*options.object, entry) : isa::Linkage();
  function.nodes = trace(*target.processor, code, entry, linkage, budget, memory, bytes_per_instruction, keep).nodes;
  survey(function, report);
  mark_ends_of_insertion(function);
  mark_indexing(function);
  check_m0(function, findings);
  for (Finding& finding : check_timing_of_feasible_paths(function, code)) findings.add(std::move(finding));
  check_initialisation(function, findings);
  report.findings = findings.take();
  // A wait goes first, since nothing may come between a GWS operation and its wait.
  std::ranges::stable_sort(report.findings, {}, [](const Finding& each) {
    return std::pair(each.address, each.kind != Finding::Kind::missing_wait);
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
