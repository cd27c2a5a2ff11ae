#include "runtime/check/derailments.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"
#include "asm/isa/flow.hpp"

namespace gcnkit::checker {
namespace {

struct Waypoint {
  uint64_t address, next_address;
  bool falls_through, reads_scc, writes_scc;
};

std::vector<Waypoint> waypoints_of(const lifter::Program& program) {
  constexpr analysis::Range scc = analysis::range(analysis::scc_number);
  std::vector<Waypoint> waypoints;
  isa::trace_outline(*program.processor, program.image, program.entry, [&](const isa::Instruction& instruction) {
    const isa::Flow flow = isa::flow_of(instruction);
    // Compilers put nothing after a trap, or after a call that does not return.
    const bool falls_through = (flow == isa::Flow::next || flow == isa::Flow::branch) && instruction.name() != "s_trap";
    const analysis::Step step = analysis::summarise(*program.processor, instruction);
    waypoints.push_back(
        {instruction.address, instruction.next_address(), falls_through, step.reads_from(scc), step.writes_to(scc)});
  });
  std::ranges::sort(waypoints, {}, &Waypoint::address);
  return waypoints;
}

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

std::optional<Finding> find_overrun(const Places& places, std::span<const Waypoint> waypoints) {
  const auto last = std::ranges::find(waypoints, end_of_code(places.program), &Waypoint::next_address);
  if (last == waypoints.end() || !last->falls_through) return std::nullopt;
  return places.locate(last->address, {.kind = Finding::Kind::trap,
                                       .message = "control runs past this, the kernel's last instruction",
                                       .fix = "add s_endpgm"});
}

std::vector<Finding> find_lost_conditions(const Places& places, std::span<const Waypoint> waypoints) {
  std::vector<Finding> findings;
  const Waypoint* changer = nullptr;
  for (const Waypoint& each : waypoints) {
    const bool is_built_in = places.is_built_in(each.address);
    if (each.reads_scc && changer != nullptr && !is_built_in) {
      const std::string& macro = places.call_at(changer->address)->macro;
      findings.push_back(
          places.locate(each.address, {.kind = Finding::Kind::uninit_register,
                                       .message = fmt::format("this reads SCC, which '{}' has changed", macro),
                                       .notes = {places.note(changer->address, "it is changed here")},
                                       .fix = "compare after the macro"}));
    }
    if (each.writes_scc && is_built_in) changer = &each;
    if (!is_built_in && (each.reads_scc || each.writes_scc || !each.falls_through)) changer = nullptr;
  }
  return findings;
}

}  // namespace

std::vector<Finding> find_derailments(const Places& places) {
  if (places.program.object == nullptr || places.facts.is_opencl) return {};
  const std::vector<Waypoint> waypoints = waypoints_of(places.program);
  if (const auto overrun = find_overrun(places, waypoints)) return {*overrun};
  return find_lost_conditions(places, waypoints);
}

}  // namespace gcnkit::checker
