#include "asm/analysis/analysis.hpp"

#include <algorithm>
#include <set>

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
  for (const Range registers : step.reads) count_registers(processor, registers, step.place, use);
  for (const Range registers : step.writes) count_registers(processor, registers, step.place, use);
  use.flat_scratch |= instruction.encoding == isa::Encoding::scratch;
  return step;
}

/// Decodes a function, at a cost in `memory` of `bytes_each` for each instruction.
template <class Visit>
isa::Outline trace(const Processor& processor, std::span<const std::byte> code, uint64_t entry, Budget& budget,
                   Claim& memory, uint64_t bytes_each, Visit visit) {
  return isa::trace_outline(processor, code, entry, [&](const isa::Instruction& instruction) {
    const uint64_t bytes = isa::flow_of(instruction) == isa::Flow::next ? bytes_each : bytes_per_branch;
    memory.add(bytes);
    budget.spend_work(std::max(bytes, work_per_decode));
    visit(instruction);
  });
}

std::optional<uint64_t> open_end_of(const Function& function) {
  for (const Node& node : function.nodes) {
    const bool is_empty = node.first == node.end;
    if (!node.runs_astray || (is_empty && node.predecessors.empty())) continue;
    const Step& last = function.steps[(is_empty ? function.nodes[node.predecessors[0]] : node).end - 1];
    const std::string_view name = last.opcode->name;
    if (name != "s_trap" && name != "s_swappc_b64" && name != "s_call_b64") return last.place;
  }
  return std::nullopt;
}

/// `visit` takes a function's address, and returns those of the functions that it calls.
void for_each_function(uint64_t entry, const std::function<std::vector<uint64_t>(uint64_t)>& visit) {
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> pending{entry}; !pending.empty();) {
    const uint64_t address = pending.back();
    pending.pop_back();
    if (seen.insert(address).second) std::ranges::copy(visit(address), std::back_inserter(pending));
  }
}

}  // namespace

Report analyse(const Target& target, std::span<const std::byte> code, uint64_t entry, const Options& options) {
  Budget own_budget;
  Budget& budget = options.budget != nullptr ? *options.budget : own_budget;
  Report report;
  Findings findings(budget);
  for_each_function(entry, [&](uint64_t address) {
    Function function{target, options, budget, address == entry};
    Claim memory(budget);
    auto outline =
        trace(*target.processor, code, address, budget, memory, bytes_per_instruction,
              [&](const isa::Instruction& instruction) {
                function.steps.push_back(summarise_and_count(*target.processor, instruction, report.registers));
                function.kinds |= function.steps.back().kinds;
              });
    function.nodes = std::move(outline.nodes);
    if (address == entry) report.open_end = open_end_of(function);
    check_m0(function, findings);
    check_waits(function, findings);
    check_hazards(function, findings);
    check_initialisation(function, findings);
    return outline.callees;
  });
  report.findings = findings.take();
  std::ranges::stable_sort(report.findings, {}, &Finding::address);
  return report;
}

RegisterUse registers_used(const Processor& processor, std::span<const std::byte> code, uint64_t entry,
                           Budget& budget) {
  RegisterUse use;
  const auto count = [&](const isa::Instruction& instruction) { summarise_and_count(processor, instruction, use); };
  for_each_function(entry, [&](uint64_t address) {
    Claim memory(budget);
    return trace(processor, code, address, budget, memory, 2 * sizeof address, count).callees;
  });
  return use;
}

}  // namespace gcnkit::analysis
