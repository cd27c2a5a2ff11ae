#include "emulator/check/static_checks.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "asm/analysis/allocation_check.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::checker {
namespace {

using analysis::Violation;

Finding::Kind kind_of(Violation::Kind kind) {
  switch (kind) {
    case Violation::Kind::missing_wait: return Finding::Kind::missing_waitcnt;
    case Violation::Kind::uninitialised_register:
    case Violation::Kind::m0_lost:
    case Violation::Kind::m0_unset: return Finding::Kind::uninit_register;
    case Violation::Kind::hazard:
    case Violation::Kind::erratum: break;
  }
  return Finding::Kind::hazard;
}

/// A message that opens with one register gains the name that the source gives it.
std::string with_name(const Places& places, const Violation& found) {
  if (found.registers.end != found.registers.first + 1) return found.message;
  return places.register_at(found.address, found.registers.first) +
         found.message.substr(analysis::name_of(found.registers).size());
}

/// A wait for everything, before the first use, serves all the loads that were issued by then.
void add_causes_of_wait(const Processor& processor, const Violation& found, Symptom& symptom) {
  isa::Counts everything = isa::no_wait(processor);
  for (const isa::Counter counter : {isa::vmcnt, isa::expcnt, isa::lgkmcnt}) {
    if (found.counts[counter] == everything[counter]) continue;
    everything[counter] = 0;
    if (found.registers.empty()) symptom.causes.push_back({Cause::Kind::wait_before_barrier, {found.address, counter}});
  }
  if (found.registers.empty()) return;
  const bool is_from_last_turn = symptom.other >= symptom.address;
  symptom.causes = {{Cause::Kind::wait_before_use,
                     {is_from_last_turn},
                     is_from_last_turn ? symptom.address : symptom.other + 1,
                     std::max(symptom.address, symptom.other)}};
  symptom.full_wait = everything;
}

Symptom symptom_of(const Places& places, const Violation& found) {
  Symptom symptom{{.kind = kind_of(found.kind), .message = with_name(places, found)},
                  found.address,
                  found.cause.value_or(found.address)};
  if (found.cause) symptom.notes = {places.note(*found.cause, found.note)};
  if (!found.fix.empty()) symptom.fix = fmt::format("add '{}' before this", found.fix);
  if (found.kind == Violation::Kind::missing_wait) add_causes_of_wait(*places.program.processor, found, symptom);
  return symptom;
}

bool depends_on_path(const Violation& found) {
  return found.kind == Violation::Kind::missing_wait || found.kind == Violation::Kind::hazard;
}

Symptom as_untaken(Symptom symptom) {
  symptom.message.insert(0, "on a path that no wave took, ");
  symptom.is_note = true;
  return symptom;
}

std::vector<Symptom> allocation_symptoms(const lifter::Program& program, const analysis::RegisterUse& use) {
  std::vector<Symptom> symptoms;
  for (const analysis::AllocationFault& fault :
       analysis::check_allocation(*program.processor, program.rsrc1, program.rsrc3, use, program.title())) {
    const char* fix = fault.may_be_meant ? "raise accum_offset past the last VGPR" : "declare more registers";
    symptoms.push_back(
        {{.kind = Finding::Kind::register_count, .message = fault.message, .fix = fix}, fault.address, fault.address});
  }
  return symptoms;
}

void note_undeclared_registers(const Places& places, std::vector<Symptom>& symptoms) {
  for (const auto& [address, message] : places.kernel_facts().undeclared_registers) {
    symptoms.push_back({{.kind = Finding::Kind::register_count, .message = message}, address, address});
    symptoms.back().is_note = true;
  }
}

/// The assembler refuses such a kernel, but a binary may have been made for a larger chip.
void check_lds_size(const lifter::Program& program, std::vector<Symptom>& symptoms) {
  const uint32_t declared = program.kernel->descriptor.group_segment_fixed_size;
  const unsigned most = program.processor->max_lds_bytes();
  if (declared <= most) return;
  symptoms.push_back(
      {{.kind = Finding::Kind::not_resident,
        .message = fmt::format("the kernel declares {} bytes of LDS, but {} gives a workgroup at most {}", declared,
                               program.processor->name, most),
        .fix = "lower group_segment_fixed_size"},
       program.entry,
       program.entry});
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

/// Compilers put nothing after a trap, or after a call that does not return.
bool falls_through(const isa::Instruction& instruction) {
  const isa::Flow flow = instruction.opcode->flow;
  return (flow == isa::Flow::next || flow == isa::Flow::branch) && !instruction.has(Trait::trap);
}

analysis::Options analysis_options(const lifter::Program& program) {
  return {.descriptor = program.kernel != nullptr ? &program.kernel->descriptor : nullptr, .object = program.object};
}

analysis::KernelReport analyse(const Target& target, const lifter::Program& program) {
  return analysis::analyse(target, program.image, program.entry, analysis_options(program));
}

std::vector<analysis::Step> steps_of(const KernelCode& code) {
  std::vector<analysis::Step> steps;
  for (const CodeSite& site : code.sites()) steps.push_back(site.step);
  return steps;
}

}  // namespace

Coverage::Coverage(const Target& target, const KernelCode& code)
    : code_(code), paths_(target, analysis_options(code.program), steps_of(code)), has_run_(code.blocks().size()) {}

OpenEnd find_open_end(const isa::ControlFlow& flow, const Places& places) {
  if (places.may_be_compiled()) return {};
  const uint64_t end = end_of_code(places.program);
  OpenEnd found{.is_only_end = true};
  for (const isa::Block& block : flow.blocks) {
    found.is_only_end &= block.exit != isa::Flow::end || block.address >= end;
    for (const isa::Instruction& instruction : block.instructions) {
      if (instruction.next_address() == end && falls_through(instruction)) found.last = &instruction;
    }
  }
  return found.last != nullptr ? found : OpenEnd();
}

Symptom runs_past(uint64_t last_address) {
  return {{.kind = Finding::Kind::trap,
           .message = "control runs past this, the kernel's last instruction",
           .fix = "add s_endpgm"},
          last_address,
          last_address};
}

std::vector<Symptom> static_symptoms(const Target& target, const Places& places) {
  if (const lifter::Source source(places.program, {}); const auto* last = find_open_end(source.flow, places).last) {
    return {runs_past(last->address)};
  }
  const analysis::KernelReport report = analyse(target, places.program);
  std::vector<Symptom> symptoms;
  for (const Violation& found : report.violations) symptoms.push_back(symptom_of(places, found));
  if (report.open_end && !places.may_be_compiled()) symptoms.push_back(runs_past(*report.open_end));
  std::ranges::move(allocation_symptoms(places.program, report.registers), std::back_inserter(symptoms));
  check_lds_size(places.program, symptoms);
  note_undeclared_registers(places, symptoms);
  return symptoms;
}

Symptom symptom_on_path(const KernelCode& code, const Places& places, const Violation& found) {
  Symptom symptom = symptom_of(places, found);
  // A write may stay in flight over a barrier if nobody reads it yet. Otherwise the launch has found the race.
  if (found.kind == Violation::Kind::missing_wait && code.find(found.address)->role == CodeSite::Role::barrier) {
    symptom.message += " if another wave uses the data, which none did";
    symptom.is_note = true;
  }
  return symptom;
}

std::vector<Symptom> symptoms_of_instructions(const Target& target, const Places& places) {
  const analysis::KernelReport report = analyse(target, places.program);
  std::vector<Symptom> symptoms = allocation_symptoms(places.program, report.registers);
  for (const Violation& found : report.violations) {
    if (depends_on_path(found) || found.kind == Violation::Kind::uninitialised_register) continue;
    symptoms.push_back(symptom_of(places, found));
  }
  return symptoms;
}

std::vector<Symptom> static_symptoms(const Target& target, const KernelCode& code, const Places& places,
                                     const Coverage& coverage) {
  std::vector<Symptom> symptoms;
  std::set<std::pair<uint64_t, Violation::Kind>> missed;
  for (const Violation& found : coverage.violations()) {
    missed.emplace(found.address, found.kind);
    symptoms.push_back(symptom_on_path(code, places, found));
  }

  const analysis::KernelReport report = analyse(target, code.program);
  for (const Violation& found : report.violations) {
    const bool has_run = coverage.has_run(found.address);
    // Where the code ran, an unset value has been followed to its uses.
    if (has_run && found.kind == Violation::Kind::uninitialised_register) continue;
    if (missed.contains({found.address, found.kind})) continue;
    const Symptom symptom = symptom_of(places, found);
    symptoms.push_back(has_run && !depends_on_path(found) ? symptom : as_untaken(symptom));
  }

  analysis::RegisterUse use;
  for (const CodeSite& site : code.sites()) {
    if (coverage.has_run(site.instruction.address)) analysis::count_registers(*code.program.processor, site.step, use);
  }
  std::ranges::move(allocation_symptoms(code.program, use), std::back_inserter(symptoms));
  for (const Symptom& symptom : allocation_symptoms(code.program, report.registers)) {
    symptoms.push_back(as_untaken(symptom));
  }
  // The analysis takes whatever follows an open end for code.
  if (const OpenEnd end = find_open_end(code.flow(), places); end.last != nullptr) {
    std::erase_if(symptoms, [](const Symptom& symptom) { return symptom.is_note; });
    symptoms.push_back(as_untaken(runs_past(end.last->address)));
  }
  note_undeclared_registers(places, symptoms);
  return symptoms;
}

}  // namespace gcnkit::checker
