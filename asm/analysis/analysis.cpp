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

/// Returns the functions that it calls.
std::vector<uint64_t> analyse_function(Function function, std::span<const std::byte> code, uint64_t entry,
                                       Report& report) {
  const Processor& processor = function.processor();
  isa::Outline outline = isa::trace_outline(processor, code, entry, [&](const isa::Instruction& instruction) {
    const Step& step = function.steps.emplace_back(summarise(processor, instruction));
    function.kinds |= step.kinds;
    for (const Range registers : step.reads) count_registers(processor, registers, step.place, report.registers);
    for (const Range registers : step.writes) count_registers(processor, registers, step.place, report.registers);
    report.registers.flat_scratch |= instruction.encoding == isa::Encoding::scratch;
  });
  function.nodes = std::move(outline.nodes);
  check_m0(function, report.findings);
  check_waits(function, report.findings);
  check_hazards(function, report.findings);
  check_initialisation(function, report.findings);
  return std::move(outline.callees);
}

}  // namespace

Report analyse(const Target& target, std::span<const std::byte> code, uint64_t entry, const Options& options) {
  Report report;
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> pending{entry}; !pending.empty();) {
    const uint64_t address = pending.back();
    pending.pop_back();
    if (!seen.insert(address).second) continue;
    const auto callees = analyse_function({target, options, address == entry}, code, address, report);
    pending.insert(pending.end(), callees.begin(), callees.end());
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::address);
  return report;
}

}  // namespace gcnkit::analysis
