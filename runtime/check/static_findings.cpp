#include "runtime/check/static_findings.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "asm/isa/allocation.hpp"

namespace gcnkit::checker {
namespace {

Finding::Kind kind_of(analysis::Finding::Kind kind) {
  if (kind == analysis::Finding::Kind::missing_wait) return Finding::Kind::missing_waitcnt;
  return kind == analysis::Finding::Kind::hazard ? Finding::Kind::hazard : Finding::Kind::uninit_register;
}

/// A message that opens with a register gains the name that the source gives it.
std::string with_name(const Places& places, const analysis::Finding& found) {
  const std::string first_word = found.message.substr(0, found.message.find(' '));
  unsigned number = 0;
  if (first_word.size() < 2 ||
      std::from_chars(&first_word[1], std::to_address(first_word.end()), number).ec != std::errc()) {
    return found.message;
  }
  return places.register_at(found.address, register_number(first_word[0], number)) +
         found.message.substr(first_word.size());
}

/// Against what the source declares, or else what the descriptor allocates, which is all that a code object says.
void check_register_counts(const Places& places, const analysis::RegisterUse& use, std::vector<Finding>& findings) {
  const auto add = [&](uint64_t address, std::string message) {
    findings.push_back(places.locate(
        address,
        {.kind = Finding::Kind::register_count, .message = std::move(message), .fix = "declare more registers"}));
  };
  const auto& undeclared = places.kernel_facts().undeclared_registers;
  for (const auto& [address, message] : undeclared) add(address, message);
  if (!undeclared.empty()) return;

  const lifter::Program& program = places.program;
  const Processor& processor = *program.processor;
  const auto check = [&](analysis::RegisterCount used, unsigned allocated, std::string_view file) {
    if (used.count <= allocated) return;
    add(used.address,
        fmt::format("this needs {} {}, but {} is given {}", used.count, file, program.title(), allocated));
  };
  const unsigned vgprs = isa::allocated_vgprs(processor, program.rsrc1);
  const unsigned first_agpr =
      processor.unified_vgprs ? (isa::rsrc3::accum_offset.get(program.rsrc3) + 1) * isa::accum_offset_granule : 0;
  check(use.vgprs, processor.unified_vgprs ? std::min(vgprs, first_agpr) : vgprs, "VGPRs");
  check(use.agprs, vgprs - std::min(vgprs, first_agpr), "AGPRs");
  const unsigned sgprs = isa::allocated_sgprs(processor, program.rsrc1);
  check(use.sgprs, sgprs - isa::extra_sgprs(processor, use.vcc, use.flat_scratch, use.xnack_mask), "SGPRs");
}

}  // namespace

std::vector<Finding> static_findings(const Target& target, const Places& places,
                                     const std::function<bool(const analysis::Finding&)>& refuted) {
  const lifter::Program& program = places.program;
  const analysis::Options options{program.kernel != nullptr ? &program.kernel->descriptor : nullptr};
  const analysis::Report report = analysis::analyse(target, program.image, program.entry, options);
  std::vector<Finding> findings;
  std::map<std::pair<Finding::Kind, std::string>, size_t> indices;
  for (const analysis::Finding& found : report.findings) {
    if (refuted && refuted(found)) continue;
    Finding finding = places.locate(found.address, {.kind = kind_of(found.kind), .message = with_name(places, found)});
    if (found.cause) finding.notes = {places.note(*found.cause, found.note)};
    if (!found.fix.empty()) finding.fix = fmt::format("add '{}' before this", found.fix);
    const auto [index, is_new] = indices.try_emplace({finding.kind, to_string(finding.location)}, findings.size());
    if (is_new) {
      findings.push_back(std::move(finding));
    } else {
      ++findings[index->second].count;
    }
  }
  check_register_counts(places, report.registers, findings);
  return findings;
}

}  // namespace gcnkit::checker
