#include "emulator/check/open_end.hpp"

#include <algorithm>

namespace gcnkit::checker {
namespace {

/// Where the next kernel begins, or else the section ends.
uint64_t end_of_code(const lifter::Program& program) {
  uint64_t end = UINT64_MAX;
  const auto bound_by = [&](uint64_t address) { end = address > program.entry ? std::min(end, address) : end; };
  for (const SectionInfo& section : program.object->sections()) {
    if (section.executable) bound_by(section.address + section.size);
  }
  for (const KernelInfo& kernel : program.object->kernels()) bound_by(kernel.entry_address);
  return end;
}

/// Compilers put nothing after a trap, or after a call that does not return.
bool falls_through(const isa::Instruction& instruction) {
  const isa::Flow flow = instruction.opcode->flow;
  return (flow == isa::Flow::next || flow == isa::Flow::branch) && instruction.name() != "s_trap";
}

}  // namespace

OpenEnd find_open_end(const Code& code, const SourceFacts& facts) {
  if (code.program.object == nullptr || facts.is_opencl) return {};
  const uint64_t end = end_of_code(code.program);
  const auto last =
      std::ranges::find(code.sites(), end, [](const Site& site) { return site.instruction.next_address(); });
  if (last == code.sites().end() || !falls_through(last->instruction)) return {};
  return {&*last, std::ranges::count(code.sites().begin(), last, Site::Role::end, &Site::role) == 0};
}

Symptom runs_past(uint64_t last_address) {
  return {{.kind = Finding::Kind::trap,
           .message = "control runs past this, the kernel's last instruction",
           .fix = "add s_endpgm"},
          last_address,
          last_address};
}

}  // namespace gcnkit::checker
