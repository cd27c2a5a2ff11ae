#include "asm/analysis/analysis.hpp"

#include <algorithm>

#include "asm/analysis/function.hpp"
#include "asm/isa/flow.hpp"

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
  if (registers.first >= first_agpr) {
    raise(use.agprs, registers.end - first_agpr);
  } else if (registers.first >= first_vgpr) {
    raise(use.vgprs, registers.end - first_vgpr);
  } else if (registers.first < numbered) {
    raise(use.sgprs, registers.end);
  } else {
    use.vcc |= registers.overlaps(vcc);
    use.flat_scratch |= registers.overlaps(range(numbered, 2));
    use.xnack_mask |= processor.generation >= 8 && registers.overlaps(range(numbered + 2, 2));
  }
}

Step summarise_and_count(const Processor& processor, const isa::Instruction& instruction, RegisterUse& use) {
  const Step step = summarise(processor, instruction);
  analysis::count_registers(processor, step, use);
  use.flat_scratch |= instruction.encoding == isa::Encoding::scratch;
  return step;
}

/// Decodes a program, at a cost in `memory` of `bytes_each` for each instruction.
template <class Visit>
isa::Outline trace(const Processor& processor, std::span<const std::byte> code, uint64_t entry,
                   const isa::Linkage& linkage, Budget& budget, Claim& memory, uint64_t bytes_each, Visit visit) {
  const auto pay_and_visit = [&](const isa::Instruction& instruction) {
    const uint64_t bytes = isa::flow_of(instruction) == isa::Flow::next ? bytes_each : bytes_per_branch;
    memory.add(bytes);
    budget.spend_work(std::max(bytes, work_per_decode));
    visit(instruction);
  };
  return isa::trace_outline(processor, code, entry, pay_and_visit, linkage, &budget);
}

std::optional<uint64_t> open_end_of(const Function& function) {
  for (const Node& node : function.nodes) {
    const bool is_empty = node.first == node.end;
    if (!node.runs_astray || (is_empty && node.predecessors.empty())) continue;
    const Step& last = function.steps[(is_empty ? function.nodes[node.predecessors[0]] : node).end - 1];
    if (last.opcode->name != "s_trap" && !last.is(is::call)) return last.place;
  }
  return std::nullopt;
}

}  // namespace

void count_registers(const Processor& processor, const Step& step, RegisterUse& use) {
  for (const Range registers : step.reads) count_registers(processor, registers, step.place, use);
  for (const Range registers : step.writes) count_registers(processor, registers, step.place, use);
}

Report analyse(const Target& target, std::span<const std::byte> code, uint64_t entry, const Options& options) {
  Budget own_budget;
  Budget& budget = options.budget != nullptr ? *options.budget : own_budget;
  Report report;
  Findings findings(budget);
  Function function{target, options, budget, true};
  Claim memory(budget);
  const auto keep = [&](const isa::Instruction& instruction) {
    function.steps.push_back(summarise_and_count(*target.processor, instruction, report.registers));
    function.kinds |= function.steps.back().kinds;
  };
  const isa::Linkage linkage = options.object != nullptr ? isa::linkage_of(*options.object, entry) : isa::Linkage();
  function.nodes = trace(*target.processor, code, entry, linkage, budget, memory, bytes_per_instruction, keep).nodes;
  report.open_end = open_end_of(function);
  check_m0(function, findings);
  check_waits(function, findings);
  check_hazards(function, findings);
  check_initialisation(function, findings);
  report.findings = findings.take();
  std::ranges::stable_sort(report.findings, {}, &Finding::address);
  return report;
}

RegisterUse registers_used(const Processor& processor, std::span<const std::byte> code, uint64_t entry,
                           Budget& budget) {
  RegisterUse use;
  const auto count = [&](const isa::Instruction& instruction) { summarise_and_count(processor, instruction, use); };
  Claim memory(budget);
  trace(processor, code, entry, {}, budget, memory, 2 * sizeof entry, count);
  return use;
}

}  // namespace gcnkit::analysis
