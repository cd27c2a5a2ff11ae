#include "emulator/check/pitfalls.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "asm/isa/descriptor.hpp"

namespace gcnkit::checker {
namespace {

/// The register with a descriptor's DATA_FORMAT.
analysis::Range format_register(const CodeSite& site) { return analysis::range(site.instruction.sbase.index + 3, 1); }

bool has_format_constant(const isa::Instruction& instruction) {
  return std::ranges::any_of(instruction.src, [](const isa::Operand& source) {
    return source.kind == isa::Operand::Kind::constant && isa::buffer_data_format.get(source.bits) != 0;
  });
}

}  // namespace

void Pitfalls::remark(ShadowWave& wave, lifter::Remark remark, uint64_t lanes, uint64_t address) {
  using Kind = lifter::Remark::Kind;
  const CodeSite& site = *wave.site;
  const auto who = [&] {
    const bool is_scalar = site.queue == scalar_queue;
    return log_.names.who(wave.id) + (is_scalar ? "" : fmt::format(" lane {}", std::countr_zero(lanes)));
  };
  switch (remark.kind) {
    case Kind::misaligned:
      if (Symptom* symptom = log_.add(Finding::Kind::misaligned, site, site)) {
        symptom->causes = {{Cause::Kind::address, {log_.names.object_at(remark.space, address)}}};
        symptom->message =
            fmt::format("{} accesses {}, but {} rounds the address of {} down to a multiple of {}", who(),
                        log_.names.where(remark.space, address), log_.code.program.processor->name,
                        site.instruction.opcode->mnemonic, remark.alignment);
        symptom->fix = fmt::format("align the data to {} bytes, or access it in smaller pieces", remark.alignment);
      }
      break;
    case Kind::negative_lds_base:
      if (Symptom* symptom = log_.add(Finding::Kind::out_of_bounds, site, site)) {
        symptom->message = fmt::format(
            "{} has {} in its address register, which {} range-checks before it adds the offset; the access is dropped",
            who(), static_cast<int32_t>(address), log_.code.program.processor->name);
        symptom->fix = "add the offset to the register instead";
      }
      break;
    case Kind::unbound_descriptor:
      if (auto& first = descriptors_[site.index].unbound_at; !first) first = address;
      break;
    case Kind::scratch_descriptor: break;
    case Kind::assumption: {
      bool& is_relied_on = relied_on_[{remark.assumption, site.index}];
      is_relied_on |= site.targets.empty() || site.effect.writes();
      if (!is_relied_on) wave.registers.follow(site, lanes, is_relied_on);
    }
  }
}

// An unbound descriptor has a limit of 0, or else no lane of it is active.
void Pitfalls::note_binding(const CodeSite& site, const cpu::Transfer& transfer) {
  const cpu::Memory::Request& request = transfer.request;
  if (request.kind.space != emulation::Space::global || (request.kind.bounded && request.limit == 0)) return;
  descriptors_[site.index].bound_at =
      request.kind.wide ? transfer.address(std::countr_zero(request.active)) : request.base;
}

/// A kernel may use the same buffer through the same registers at another time. Or it may have an instruction that
/// would bind them, whose work this launch skipped or undid.
bool Pitfalls::is_switched_on_purpose(const CodeSite& site, uint64_t base) const {
  const NamedBuffer* buffer = log_.names.buffer_near(base);
  bool could_be_bound = false, bound_to_another = false;
  for (const CodeSite& other : log_.code.sites()) {
    could_be_bound |= other.step.has(Trait::scalar_move) && other.step.writes[0] == format_register(site) &&
                      has_format_constant(other.instruction);
    const std::optional<uint64_t> bound_at = descriptors_[other.index].bound_at;
    if (!bound_at || !other.step.has(Trait::buffer) || format_register(other) != format_register(site)) continue;
    if (&other == &site || buffer == nullptr || buffer == log_.names.buffer_near(*bound_at)) return true;
    bound_to_another = true;
  }
  const auto selects_format = [&](const CodeSite& other) {
    return other.taint == TaintRule::chosen_source && other.step.writes_to(format_register(site));
  };
  return (could_be_bound && !bound_to_another) || std::ranges::any_of(log_.code.sites(), selects_format);
}

void Pitfalls::finish() {
  std::set<std::pair<unsigned, const NamedBuffer*>> reported;
  for (const CodeSite& site : log_.code.sites()) {
    const auto base = std::exchange(descriptors_[site.index].unbound_at, std::nullopt);
    if (!base || is_switched_on_purpose(site, *base)) continue;
    if (!reported.emplace(format_register(site).first, log_.names.buffer_near(*base)).second) continue;
    Symptom* symptom = log_.add(Finding::Kind::unbound_descriptor, site, site);
    if (symptom == nullptr) continue;
    const std::string word = log_.places.register_at(site.instruction.address, format_register(site).first);
    symptom->message = fmt::format(
        "the descriptor's DATA_FORMAT, in {}, is always 0, which unbinds it: loads give 0 and stores are dropped",
        word);
    symptom->fix = fmt::format("set {} to 0x27fac, or to any value with a format in bits 18:15", word);
  }
}

std::vector<Finding::Note> Pitfalls::notes() const {
  std::vector<Finding::Note> notes;
  std::set<Assumption::Id> noted;
  for (const auto& [key, is_relied_on] : relied_on_) {
    const auto [id, site] = key;
    if (!is_relied_on || !noted.insert(id).second) continue;
    const Assumption& open = assumption(id);
    notes.push_back(log_.note(log_.code.sites()[site],
                              fmt::format("the result rests on an assumption: {}; on a card, {} (see the probe {} of "
                                          "`gcnkit selftest`)",
                                          open.assumed, open.otherwise, open.name)));
  }
  return notes;
}

}  // namespace gcnkit::checker
