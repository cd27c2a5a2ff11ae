// Values are not looked at. Where the answer would depend on them, as in a select or in logic on lane masks, the
// result counts as defined if it could be.
#include "runtime/check/definedness.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

namespace is = analysis::is;
using analysis::Range;
using analysis::Step;

constexpr uint64_t all_lanes = ~uint64_t{0};

bool is_scalar(Range registers) { return registers.first < analysis::first_vgpr; }
Range first_dwords(Range registers, unsigned count) {
  return analysis::range(registers.first, std::min<unsigned>(count, registers.end - registers.first));
}

}  // namespace

void Definedness::begin(WaveId wave, Log& log) {
  wave_ = wave;
  log_ = &log;
  const lifter::Program& program = log.code.program;
  registers_.assign(log.code.register_end(), {all_lanes});
  const auto [sgprs, vgprs] = analysis::registers_at_launch(*program.processor, program.rsrc2);
  const Range before_vcc{static_cast<uint16_t>(program.processor->addressable_sgprs()), analysis::vcc.first};
  for (const Range set : {sgprs, vgprs, before_vcc, Range{analysis::vcc.end, analysis::scalar_registers.end}}) {
    std::fill(registers_.begin() + set.first, registers_.begin() + set.end, Undefined{});
  }
}

Definedness::Undefined Definedness::any_part(const Site& site, Range registers, uint64_t lanes) const {
  for (unsigned number = registers.first; number < registers.end; ++number) {
    const Undefined& part = registers_[number];
    if ((part.lanes & lanes) == 0) continue;
    return {part.lanes & lanes, part.origin.site != nullptr ? part.origin : Origin{&site, number}};
  }
  return {};
}

Definedness::Undefined Definedness::whole(const Site& site, Range registers) const {
  uint64_t lanes = all_lanes;
  for (unsigned number = registers.first; number < registers.end; ++number) lanes &= registers_[number].lanes;
  return any_part(site, registers, lanes);
}

Definedness::Undefined Definedness::source(const Site& site, unsigned operand) const {
  const Range registers = site.step.reads[operand];
  Undefined value = whole(site, registers);
  const bool is_mask = site.step.is(is::valu) && operand >= Step::src2 && registers.end - registers.first == 2;
  if (value.lanes != 0 && is_scalar(registers) && !is_mask) value.lanes = all_lanes;
  return value;
}

Definedness::Undefined Definedness::of_lane_masks(const Site& site, uint64_t exec) const {
  const std::string_view name = site.instruction.name();
  Undefined value{all_lanes};
  bool has_source = false;
  for (unsigned i = 0; i < 2 && site.instruction.src[i]; ++i) {
    if (site.step.reads[i] == analysis::exec) {
      const bool settles_active = name == "s_or_b64" || (name == "s_andn2_b64" && i == 1);
      value.lanes &= settles_active ? ~exec : exec;
    } else {
      const Undefined mask = whole(site, site.step.reads[i]);
      value = {value.lanes & mask.lanes, mask.origin};
      has_source = true;
    }
  }
  if (site.instruction.opcode->has(isa::Opcode::reads_exec)) value.lanes &= exec;
  return has_source ? value : Undefined{};
}

Definedness::Undefined Definedness::result(const Site& site, uint64_t exec) const {
  const auto either = [](const Undefined& a, const Undefined& b) {
    return Undefined{a.lanes | b.lanes, a.lanes != 0 ? a.origin : b.origin};
  };
  Undefined value;
  switch (site.dependence) {
    case Dependence::none: return {};
    case Dependence::lane_masks: return of_lane_masks(site, exec);
    case Dependence::first_lane:
      value = source(site, Step::src0);
      return (value.lanes & exec & -exec) != 0 ? Undefined{all_lanes, value.origin} : Undefined{};
    case Dependence::on_choice:
      value = source(site, Step::src0);
      value.lanes &= source(site, Step::src1).lanes;
      return either(either(source(site, Step::src2), source(site, Step::implied)), value);
    default: break;
  }
  for (const unsigned operand : {Step::src0, Step::src1, Step::src2, Step::implied}) {
    if (site.step.reads[operand].empty()) continue;
    const Undefined part = source(site, operand);
    if (site.dependence != Dependence::across_lanes || part.lanes == all_lanes) value = either(value, part);
  }
  return value;
}

void Definedness::write(const Site& site, Undefined value, uint64_t exec) {
  for (const Range registers : site.step.writes) {
    if (registers.empty()) continue;
    // v_writelane keeps scalars in lanes, whatever EXEC is.
    const uint64_t lanes = is_scalar(registers) || site.step.is(is::lane_select) ? all_lanes : exec;
    const bool by_lane = site.step.is(is::valu) && !site.step.is(is::lane_select);
    uint64_t undefined = value.lanes & (by_lane ? exec : lanes);
    if (registers.overlaps(analysis::exec)) {
      report({undefined, value.origin}, site, "decides which lanes run");
      continue;
    }
    if (site.step.is(is::salu) && site.instruction.opcode->has(isa::Opcode::writes_exec)) undefined = 0;
    for (unsigned number = registers.first; number < registers.end; ++number) {
      scalar_copies_[number] = site.copies_scalar;
      Undefined& held = registers_[number];
      held.lanes = (held.lanes & ~lanes) | undefined;
      if (undefined != 0) held.origin = value.origin;
    }
  }
}

void Definedness::step_memory(const Site& site, uint64_t exec) {
  const auto& reads = site.step.reads;
  const uint64_t lanes = site.queue == scalar_queue ? all_lanes : exec;
  if (site.queue == gws_queue) {
    return report(any_part(site, first_dwords(reads[Step::address], 1), exec & -exec), site, "is sent to GWS");
  }
  for (const Range address : {reads[Step::address], first_dwords(reads[Step::base], 2), reads[Step::offset]}) {
    report(any_part(site, address, lanes), site, "becomes an address");
  }
  stored_ = any_part(site, reads[Step::data], lanes);
  if (stored_.lanes == 0) stored_ = any_part(site, reads[Step::src2], lanes);
  write(site, {}, exec);
}

void Definedness::step(const Site& site, uint64_t exec) {
  // M0 may choose any register from here on.
  if (site.step.is(is::relative)) std::ranges::fill(registers_, Undefined{});
  if (site.dependence == Dependence::memory) return step_memory(site, exec);
  if (site.dependence != Dependence::branch) return write(site, result(site, exec), exec);
  const bool on_vcc = site.step.is(is::vccz_branch);
  report(on_vcc ? whole(site, analysis::vcc) : result(site, exec), site, "decides a branch");
}

void Definedness::store(const Site& site, const cpu::Transfer& transfer) {
  Undefined value = stored_;
  value.lanes &= transfer.request.active;
  for (uint64_t lanes = value.lanes; lanes != 0; lanes &= lanes - 1) {
    if (transfer.bytes_in_range(std::countr_zero(lanes)) == 0) value.lanes &= ~(lanes & -lanes);
  }
  report(value, site, "is stored");
}

bool Definedness::stores_scalar(const Site& site) const {
  bool all = !site.step.reads[Step::data].empty();
  for (const Range data : {site.step.reads[Step::data], site.step.reads[Step::src2]}) {
    for (unsigned number = data.first; number < data.end; ++number) all &= scalar_copies_[number];
  }
  return all;
}

void Definedness::load_unwritten(const Site& site, unsigned dword, unsigned lane, uint32_t address) {
  const Range result = site.step.writes[0];
  const Origin origin{&site, address, true};
  if (result.first + dword >= result.end) return;
  Undefined& held = registers_[result.first + dword];
  if (held.lanes == 0 || held.origin.site != &site) held.origin = origin;
  held.lanes |= uint64_t{1} << lane;
}

void Definedness::report(const Undefined& value, const Site& sink, const char* use) {
  if (value.lanes == 0) return;
  const Origin& origin = value.origin;
  const auto kind = origin.in_lds ? Finding::Kind::uninit_lds : Finding::Kind::uninit_register;
  log_->add(
      kind, *origin.site, *origin.site,
      [&](Finding& finding) {
        const std::string what = origin.in_lds ? log_->where(emulation::Space::lds, origin.place)
                                               : analysis::name_of(analysis::range(origin.place));
        finding.message =
            fmt::format("{} reads {} before anything has written it, and the value {}", log_->who(wave_), what, use);
        const std::string lane =
            sink.step.is(is::salu | is::smem) ? "" : fmt::format(", in lane {}", std::countr_zero(value.lanes));
        finding.notes = {log_->note(sink, fmt::format("it {} here{}", use, lane))};
        finding.fix = origin.in_lds ? "write it first, with s_barrier in between if another wave does so"
                                    : "write it first, on every path and in every lane that reads it";
      },
      origin.in_lds ? 0 : origin.place);
}

}  // namespace gcnkit::checker
