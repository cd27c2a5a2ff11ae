// Only the values that choose between sources are looked at. Logic on lane masks counts as defined if it could be.
#include "emulator/check/definedness.hpp"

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

Definedness::Undefined Definedness::any_part(const CodeSite& site, Range registers, uint64_t lanes) const {
  for (unsigned number = registers.first; number < registers.end; ++number) {
    const Undefined& part = registers_[number];
    if ((part.lanes & lanes) == 0) continue;
    return {part.lanes & lanes, part.origin.site != nullptr ? part.origin : Origin{&site, number}};
  }
  return {};
}

Definedness::Undefined Definedness::whole(const CodeSite& site, Range registers) const {
  uint64_t lanes = all_lanes;
  for (unsigned number = registers.first; number < registers.end; ++number) lanes &= registers_[number].lanes;
  return any_part(site, registers, lanes);
}

Definedness::Undefined Definedness::either(const Undefined& a, const Undefined& b) {
  // Lanes that are only followed must never be reported as undefined, so their origin wins.
  const bool b_is_followed = b.lanes != 0 && b.origin.is_used != nullptr;
  return {a.lanes | b.lanes, a.lanes == 0 || b_is_followed ? b.origin : a.origin};
}

Definedness::Undefined Definedness::source(const CodeSite& site, unsigned operand, bool by_any_part) const {
  const Range registers = site.step.reads[operand];
  Undefined value = by_any_part ? any_part(site, registers, all_lanes) : whole(site, registers);
  const bool is_mask = site.step.is(is::valu) && operand >= Step::src2 && registers.end - registers.first == 2;
  if (value.lanes != 0 && is_scalar(registers) && !is_mask) value.lanes = all_lanes;
  return value;
}

Definedness::Undefined Definedness::of_lane_masks(const CodeSite& site, uint64_t exec) const {
  Undefined value{all_lanes};
  bool has_source = false;
  for (unsigned i = 0; i < 2 && site.instruction.src[i]; ++i) {
    if (site.step.reads[i] == analysis::exec) {
      const bool settles_active = site.step.has(Trait::logical_or) || (site.step.has(Trait::logical_and_not) && i == 1);
      value.lanes &= settles_active ? ~exec : exec;
    } else {
      const Undefined mask = whole(site, site.step.reads[i]);
      value = {value.lanes & mask.lanes, mask.origin};
      has_source = true;
    }
  }
  if (site.instruction.has(Trait::reads_exec)) value.lanes &= exec;
  return has_source ? value : Undefined{};
}

Definedness::Undefined Definedness::result(const CodeSite& site, uint64_t exec, uint64_t choice) const {
  Undefined value;
  switch (site.taint) {
    case TaintRule::none: return {};
    case TaintRule::lane_masks: return of_lane_masks(site, exec);
    case TaintRule::one_lane: {
      const uint64_t lane = site.step.is(is::lane_select) ? uint64_t{1} << choice % wave_size : exec & -exec;
      value = source(site, Step::src0);
      return (value.lanes & lane) != 0 ? Undefined{all_lanes, value.origin} : source(site, Step::src1);
    }
    case TaintRule::chosen_source: {
      const uint64_t second_chosen = site.step.is(is::valu) ? choice : choice != 0 ? 0 : all_lanes;
      Undefined second = source(site, Step::src1);
      value = source(site, Step::src0);
      value.lanes &= ~second_chosen;
      second.lanes &= second_chosen;
      return either(either(source(site, Step::src2), source(site, Step::implied)), either(value, second));
    }
    default: break;
  }
  for (const unsigned operand : {Step::src0, Step::src1, Step::src2, Step::implied}) {
    if (site.step.reads[operand].empty()) continue;
    const Undefined part = source(site, operand, site.taint == TaintRule::any_part);
    const bool moves = site.taint == TaintRule::across_lanes && !(site.step.is(is::dpp) && operand == Step::src1);
    if (!moves || part.lanes == all_lanes) value = either(value, part);
  }
  return value;
}

bool Definedness::reads_only_defined(const CodeSite& site, uint64_t exec) const {
  const uint64_t vector_lanes = site.step.is(is::lane_select) ? all_lanes : exec;
  uint64_t undefined = 0;
  for (const unsigned number : site.sources) {
    undefined |= registers_[number].lanes & (number < analysis::first_vgpr ? all_lanes : vector_lanes);
  }
  return undefined == 0;
}

// v_writelane keeps scalars in lanes, whatever EXEC is.
void Definedness::define_targets(const CodeSite& site, uint64_t exec) {
  const uint64_t kept = site.step.is(is::lane_select) ? 0 : ~exec;
  for (const unsigned number : site.targets) registers_[number].lanes &= number < analysis::first_vgpr ? 0 : kept;
}

void Definedness::write_upwards(const CodeSite& site, uint64_t exec) {
  Undefined low, high;
  for (const unsigned operand : {Step::src0, Step::src1, Step::src2}) {
    low = either(low, any_part(site, first_dwords(site.step.reads[operand], 1), all_lanes));
    high = either(high, any_part(site, site.step.reads[operand], all_lanes));
  }
  write(site, low, exec);
  if (site.step.is(is::valu)) high.lanes &= exec;
  Undefined& held = registers_[site.step.writes[0].first + 1];
  held = either(high, held);
}

void Definedness::write(const CodeSite& site, Undefined value, uint64_t exec) {
  define_targets(site, exec);
  if (!site.step.is(is::salu | is::lane_select) && site.taint != TaintRule::one_lane) value.lanes &= exec;
  if (site.step.writes_to(analysis::exec)) return report(value, site, "decides which lanes run");
  for (const unsigned number : site.targets) registers_[number] = either(value, registers_[number]);
}

void Definedness::step_memory(const CodeSite& site, uint64_t exec) {
  const auto& reads = site.step.reads;
  const uint64_t lanes = site.queue == scalar_queue ? all_lanes : exec;
  if (site.queue == gws_queue) {
    return report(any_part(site, first_dwords(reads[Step::address], 1), exec & -exec), site, "is sent to GWS");
  }
  for (const Range address : {reads[Step::address], first_dwords(reads[Step::base], 2), reads[Step::offset]}) {
    address_ = either(address_, any_part(site, address, lanes));
  }
  stored_ = any_part(site, reads[Step::data], lanes);
  // Compilers store a vector of three as one of four, from a register that they never set.
  const bool may_be_padding = reads[Step::data].end - reads[Step::data].first == 4 && stored_.origin.site == &site;
  if (may_be_padding) stored_ = any_part(site, first_dwords(reads[Step::data], 2), lanes);
  if (stored_.lanes == 0) stored_ = any_part(site, reads[Step::src2], lanes);
  define_targets(site, exec);
}

void Definedness::step(const CodeSite& site, uint64_t exec, uint64_t choice) {
  // M0 may choose any register from here on.
  if (site.step.is(is::relative)) std::ranges::fill(registers_, Undefined{});
  stored_.lanes = address_.lanes = 0;
  if (reads_only_defined(site, exec)) return define_targets(site, exec);
  if (site.taint == TaintRule::upwards) return write_upwards(site, exec);
  if (site.taint == TaintRule::memory) return step_memory(site, exec);
  if (site.taint != TaintRule::branch) return write(site, result(site, exec, choice), exec);
  const bool on_vcc = site.step.is(is::vccz_branch);
  report(on_vcc ? whole(site, analysis::vcc) : result(site, exec, choice), site, "decides a branch");
}

// Pipelined loops switch a descriptor off for their first turns, whose addresses are not ready.
void Definedness::access(const CodeSite& site, const cpu::Transfer& transfer) {
  const bool is_switched_off = transfer.request.kind.bounded && transfer.request.limit == 0;
  if (!is_switched_off) report(address_, site, "becomes an address");
}

void Definedness::store(const CodeSite& site, const cpu::Transfer& transfer) {
  Undefined value = stored_;
  value.lanes &= transfer.request.active;
  for (uint64_t lanes = value.lanes; lanes != 0; lanes &= lanes - 1) {
    if (transfer.bytes_in_range(std::countr_zero(lanes)) == 0) value.lanes &= ~(lanes & -lanes);
  }
  report(value, site, "is stored");
}

bool Definedness::store_in_lds(const CodeSite& site, unsigned dword, unsigned lane, uint32_t address,
                               LdsOrigins& origins) const {
  const Range data = site.step.reads[Step::data];
  const unsigned in_first = data.end - data.first;
  const unsigned number = dword < in_first ? data.first + dword : site.step.reads[Step::src2].first + dword - in_first;
  const Undefined value = any_part(site, analysis::range(number), uint64_t{1} << lane);
  if (value.lanes != 0) origins[address] = value.origin;
  return value.lanes != 0;
}

void Definedness::load_unwritten(const CodeSite& site, unsigned dword, unsigned lane, uint32_t address,
                                 const LdsOrigins& origins) {
  const Range result = site.step.writes[0];
  const auto stored = origins.find(address);
  const Origin origin = stored != origins.end() ? stored->second : Origin{&site, address, true};
  if (result.first + dword >= result.end) return;
  Undefined& held = registers_[result.first + dword];
  if (held.lanes == 0 || held.origin.site != &site) held.origin = origin;
  held.lanes |= uint64_t{1} << lane;
}

void Definedness::transpose(const CodeSite& site) {
  const uint64_t undefined = whole(site, site.step.writes[0]).lanes;
  for (uint64_t row = 0xffff; row != 0; row <<= 16) {
    if ((undefined & row) == row) continue;
    for (const unsigned number : site.targets) registers_[number].lanes &= ~row;
  }
}

void Definedness::follow(const CodeSite& site, uint64_t lanes, bool& is_used) {
  const Undefined value{lanes, {.site = &site, .is_used = &is_used}};
  for (const unsigned number : site.targets) registers_[number] = either(registers_[number], value);
}

void Definedness::report(const Undefined& value, const CodeSite& sink, const char* use) {
  if (value.lanes == 0) return;
  const Origin& origin = value.origin;
  if (origin.is_used != nullptr) {
    *origin.is_used = true;
    return;
  }
  const auto kind = origin.in_lds ? Finding::Kind::uninit_lds : Finding::Kind::uninit_register;
  Symptom* symptom = log_->add(kind, *origin.site, *origin.site, origin.in_lds ? 0 : origin.place);
  if (symptom == nullptr) return;
  const std::string what =
      origin.in_lds
          ? log_->names.where(emulation::Space::lds, origin.place)
          : log_->places.worded(log_->places.register_at(origin.site->instruction.address, origin.place), "a variable");
  symptom->message =
      fmt::format("{} reads {} before anything has written it, and the value {}", log_->names.who(wave_), what, use);
  const std::string lane =
      sink.step.is(is::salu | is::smem) ? "" : fmt::format(", in lane {}", std::countr_zero(value.lanes));
  symptom->notes = {log_->note(sink, fmt::format("it {} here{}", use, lane))};
  symptom->fix = origin.in_lds
                     ? log_->places.worded("write it first, with s_barrier in between if another wave does so",
                                           "write it first, with barrier(CLK_LOCAL_MEM_FENCE) in between if "
                                           "another work-item does so")
                     : log_->places.worded("write it first, on every path and in every lane that reads it",
                                           "give the variable a value on every path");
  symptom->may_follow_from_race = origin.in_lds;  // the read may have overtaken its write
  const uint64_t place = origin.in_lds ? log_->names.object_at(emulation::Space::lds, origin.place) : origin.place;
  symptom->causes = {{Cause::Kind::unwritten_place, {place}},
                     {Cause::Kind::unwritten_operands, {origin.site->block, origin.site->instruction.opcode->index}}};
}

}  // namespace gcnkit::checker
