#include "asm/analysis/analysis.hpp"

#include <algorithm>
#include <set>

#include "asm/analysis/function.hpp"

namespace gcnkit::analysis {
namespace {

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
  Report report;
  for_each_function(entry, [&](uint64_t address) {
    Function function{target, options, address == entry};
    auto outline = isa::trace_outline(*target.processor, code, address, [&](const isa::Instruction& instruction) {
      function.steps.push_back(summarise_and_count(*target.processor, instruction, report.registers));
      function.kinds |= function.steps.back().kinds;
    });
    function.nodes = std::move(outline.nodes);
    check_m0(function, report.findings);
    check_waits(function, report.findings);
    check_hazards(function, report.findings);
    check_initialisation(function, report.findings);
    return outline.callees;
  });
  std::ranges::stable_sort(report.findings, {}, &Finding::address);
  return report;
}

RegisterUse registers_used(const Processor& processor, std::span<const std::byte> code, uint64_t entry) {
  RegisterUse use;
  const auto count = [&](const isa::Instruction& instruction) { summarise_and_count(processor, instruction, use); };
  for_each_function(entry,
                    [&](uint64_t address) { return isa::trace_outline(processor, code, address, count).callees; });
  return use;
}

}  // namespace gcnkit::analysis
