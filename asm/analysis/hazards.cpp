// Some results reach their readers late, and the hardware does not stall for them: a number of other instructions, or
// wait states, must lie between the two. The state is the instructions of the last few wait states, over all paths.
#include <algorithm>
#include <bit>
#include <bitset>

#include <fmt/format.h>

#include "asm/analysis/automaton.hpp"
#include "asm/analysis/function.hpp"
#include "asm/analysis/matrix_hazards.hpp"
#include "asm/isa/allocation.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::analysis {
namespace {

using isa::HardwareField;

struct Pair {
  const Step& first;
  const Step& second;
  Range vcc_by_number;  ///< the SGPRs that VCC really is

  bool feeds(Range read) const { return first.writes_to(read); }
  bool feeds_scalar() const {
    return std::ranges::any_of(second.reads,
                               [&](Range read) { return read.overlaps(scalar_registers) && feeds(read); });
  }
  bool same_hardware_register() const { return HardwareField(first.value).id == HardwareField(second.value).id; }
  bool sets(unsigned id, uint32_t bits = -1) const {
    return HardwareField(first.value).id == id && (HardwareField(first.value).mask() & bits) != 0;
  }
};

struct Rule {
  uint64_t first_is_all, second_is_any;
  std::array<uint8_t, 4> states;  ///< on gfx6 to gfx9
  const char* what;
  bool (*applies)(const Pair&) = [](const Pair&) { return true; };
};

constexpr uint64_t valu_to_sgpr = is::valu | is::writes_sgpr;
constexpr uint64_t salu_to_m0 = is::salu | is::writes_m0;
constexpr uint64_t vector_work = is::valu | is::vmem | is::lds | is::gds | is::exported;

// Section 4.5 of each manual, and LLVM's GCNHazardRecognizer. gfx6 follows gfx7 where neither speaks of it.
// clang-format off
constexpr Rule rules[] = {
    {is::setreg, is::getreg, {2, 2, 2, 2}, "reading a hardware register that was just set",
     [](const Pair& p) { return p.same_hardware_register(); }},
    {is::setreg, is::setreg, {1, 1, 2, 2}, "setting a hardware register that was just set",
     [](const Pair& p) { return p.same_hardware_register(); }},
    {is::setvskip, is::getreg, {2, 2, 2, 2}, "reading MODE after s_setvskip",
     [](const Pair& p) { return HardwareField(p.second.value).id == HardwareField::mode; }},
    {is::setreg, vector_work, {2, 2, 2, 2}, "a vector instruction after setting MODE.vskip",
     [](const Pair& p) { return p.sets(HardwareField::mode, isa::mode::vskip.put(1)); }},
    {is::setreg, is::rfe, {0, 0, 1, 1}, "s_rfe after setting TRAPSTS",
     [](const Pair& p) { return p.sets(HardwareField::trapsts); }},
    {valu_to_sgpr, is::zero_flag_as_data, {5, 5, 5, 5}, "reading VCCZ or EXECZ after a vector write of VCC or EXEC",
     [](const Pair& p) { return p.second.is(is::valu) && (p.feeds(vcc) || p.feeds(exec)); }},
    {valu_to_sgpr, is::lane_select, {4, 4, 4, 4}, "selecting a lane by an SGPR that a vector instruction wrote",
     [](const Pair& p) { return p.feeds(p.second.reads[Step::src1]); }},
    {valu_to_sgpr, is::div_fmas, {4, 4, 4, 4}, "v_div_fmas after a vector write of VCC",
     [](const Pair& p) { return p.feeds(vcc); }},
    {valu_to_sgpr, is::vmem, {0, 0, 5, 5}, "a memory access through an SGPR that a vector instruction wrote",
     [](const Pair& p) { return p.feeds_scalar(); }},
    {valu_to_sgpr, is::smem, {4, 0, 0, 0}, "a scalar load through an SGPR that a vector instruction wrote",
     [](const Pair& p) { return p.feeds_scalar(); }},
    {is::salu | is::writes_sgpr, is::buffer_smem, {4, 0, 0, 0}, "s_buffer_load through a descriptor just written",
     [](const Pair& p) { return p.feeds(p.second.reads[Step::base]); }},
    {is::wide_store, is::valu, {0, 1, 1, 1}, "overwriting the data of a store of more than 64 bits",
     [](const Pair& p) { return p.second.writes_to(p.first.reads[Step::data]); }},
    {salu_to_m0, is::gds | is::message, {0, 0, 1, 1}, "GDS, GWS or a message after a write of M0"},
    {salu_to_m0, is::m0_early, {0, 0, 0, 1}, "this use of M0 after a write of it"},
    {is::valu, is::dpp, {0, 0, 2, 2}, "DPP on a VGPR that was just written",
     [](const Pair& p) { return p.feeds(p.second.reads[Step::src0]); }},
    {valu_to_sgpr, is::dpp, {0, 0, 5, 5}, "DPP after a vector write of EXEC",
     [](const Pair& p) { return p.feeds(exec); }},
    {is::writes_sgpr, is::vccz_branch, {1, 1, 1, 1}, "a branch on VCCZ after writing VCC by its SGPR number",
     [](const Pair& p) { return p.feeds(p.vcc_by_number); }},
    {valu_to_sgpr, is::valu, {0, 0, 1, 1}, "reading VCC by name after writing it by number, or the reverse,",
     [](const Pair& p) {
       return (p.feeds(vcc) && p.second.reads_from(p.vcc_by_number)) ||
              (p.feeds(p.vcc_by_number) && p.second.reads_from(vcc));
     }},
};
// clang-format on

struct Recent {
  const Step* step;
  uint32_t rules;   ///< those that it is the first of, a bit each
  unsigned states;  ///< since it issued

  bool operator==(const Recent&) const = default;
};

struct HazardState {
  void join(const HazardState& other) {
    for (const Recent& theirs : other.recent) {
      const auto ours = std::ranges::find(recent, theirs.step, &Recent::step);
      if (ours == recent.end()) {
        recent.push_back(theirs);
      } else {
        ours->states = std::min(ours->states, theirs.states);
      }
    }
  }

  size_t size() const { return recent.size(); }
  bool operator==(const HazardState&) const = default;

  std::vector<Recent> recent;
};

/// With XNACK, a run of memory instructions of one kind may be replayed, so none may overwrite what any of them reads.
class Clause {
 public:
  /// Adds a step. False if it must not join the run, and then it starts another.
  bool extend(const Step& step) {
    const uint64_t unit = step.kinds & (is::smem | is::vmem);
    if (unit != unit_ || step.gains_wait || step.gains_m0) restart(unit);
    if (unit == 0) return true;
    const bool had_results = written_.any();
    add(step);
    if (!had_results || (read_ & written_).none()) return true;
    restart(unit);
    add(step);
    return false;
  }

 private:
  void restart(uint64_t unit) {
    if (unit_ != 0) *this = {};
    unit_ = unit;
  }
  void add(const Step& step) {
    for (const Range registers : step.reads) {
      for (unsigned i = registers.first; i < registers.end; ++i) read_.set(i);
    }
    for (unsigned i = step.writes[0].first; i < step.writes[0].end; ++i) written_.set(i);
  }

  uint64_t unit_ = 0;
  std::bitset<register_count> read_, written_;
};

Range vcc_by_number(const Function& function) {
  if (function.options.descriptor == nullptr || function.options.inserts) return {};
  const unsigned allocated = isa::allocated_sgprs(function.processor(), function.options.descriptor->compute_pgm_rsrc1);
  return allocated <= function.processor().addressable_sgprs() ? range(allocated - 2, 2) : Range();
}

class HazardCheck {
 public:
  explicit HazardCheck(Function& function)
      : function_(function), column_(function.processor().generation - 6), vcc_by_number_(vcc_by_number(function)) {
    for (unsigned i = 0; i < std::size(rules); ++i) {
      const Rule& rule = rules[i];
      const bool may_start = (rule.first_is_all & ~(function.kinds | salu_to_m0)) == 0;
      if (rule.states[column_] == 0 || !may_start || (rule.second_is_any & function.kinds) == 0) continue;
      live_rules_.push_back(i);
      reach_ = std::max<unsigned>(reach_, rule.states[column_]);
    }
    if (!has_matrix_rules_) return;
    reach_ = std::max(reach_, (function.kinds & is::matrix) != 0 ? most_matrix_wait_states : most_agpr_wait_states);
  }

  void visit(const Node& node, HazardState& state, Findings& findings) const {
    Clause clause;
    for (const Step& step : function_.steps_of(node)) {
      if (step.gains_m0) issue(m0_write, state);
      if (step.gains_wait) pass(1, state);
      Need need = needed_before(step, state);
      if (may_replay(step) && !clause.extend(step) && need.missing == 0) {
        need = {1, 1, "under XNACK, a run of memory instructions that overwrites its own operands", &step - 1};
      }
      if (need.missing > 0) report(step, need, state, findings);
      issue(step, state);
    }
  }

 private:
  struct Need {
    unsigned missing = 0, states = 0;
    const char* what = nullptr;
    const Step* cause = nullptr;
  };

  static constexpr Step m0_write{.kinds = salu_to_m0};
  static constexpr unsigned longest_nop = 8;

  bool may_replay(const Step& step) const {
    const Target::Feature xnack = function_.target.xnack;
    if (!function_.processor().has_xnack || xnack == Target::Feature::off) return false;
    return xnack == Target::Feature::on ||
           (function_.options.inserts && (!step.is(is::smem | is::vmem) || function_.inserts(step)));
  }

  void pass(unsigned states, HazardState& state) const {
    std::erase_if(state.recent, [&](const Recent& each) { return each.states + states >= reach_; });
    for (Recent& each : state.recent) each.states += states;
  }

  void issue(const Step& step, HazardState& state) const {
    pass(step.is(is::nop) ? (step.value & 15) + 1 : 1, state);
    uint32_t starts = 0;
    for (const unsigned i : live_rules_) starts |= (rules[i].first_is_all & ~step.kinds) == 0 ? 1U << i : 0;
    if (starts != 0 || (has_matrix_rules_ && step.is(is::valu))) state.recent.push_back({&step, starts, 0});
  }

  Need needed_before(const Step& step, const HazardState& state) const {
    uint32_t ends = 0;
    for (const unsigned i : live_rules_) ends |= step.is(rules[i].second_is_any) ? 1U << i : 0;
    Need need;
    for (const Recent& earlier : state.recent) {
      const auto require = [&](unsigned states, const char* what) {
        if (states > earlier.states + need.missing) need = {states - earlier.states, states, what, earlier.step};
      };
      for (uint32_t both = earlier.rules & ends; both != 0; both &= both - 1) {
        const Rule& rule = rules[std::countr_zero(both)];
        if (rule.applies({*earlier.step, step, vcc_by_number_})) require(rule.states[column_], rule.what);
      }
      if (has_matrix_rules_) {
        require(matrix_wait_states(function_.processor(), *earlier.step, step),
                "this use of the matrix unit's registers");
      }
    }
    return need;
  }

  void report(const Step& step, const Need& need, HazardState& state, Findings& findings) const {
    for (unsigned left = need.missing; left > 0; left -= std::min(left, longest_nop)) {
      Finding finding{
          Finding::Kind::hazard, step.place,
          fmt::format("{} needs {} wait state{}, and {} missing", need.what, need.states, need.states == 1 ? "" : "s",
                      need.missing == 1 ? "1 is" : fmt::format("{} are", need.missing)),
          fmt::format("s_nop {}", std::min(left, longest_nop) - 1)};
      if (need.cause != &m0_write) {
        finding.cause = need.cause->place;
        finding.note = fmt::format("the earlier {} is here", need.cause->opcode->mnemonic);
      }
      findings.add(std::move(finding));
      if (!function_.inserts(step)) break;
    }
    if (function_.assumes_fix(step)) pass(need.missing, state);
  }

  Function& function_;
  unsigned column_;
  Range vcc_by_number_;
  bool has_matrix_rules_ = function_.processor().has_agprs;
  std::vector<unsigned> live_rules_;  ///< those that this function could break
  unsigned reach_ = 1;
};

}  // namespace

void check_hazards(Function& function, Findings& findings) {
  propagate(function, HazardState(), findings, std::bind_front(&HazardCheck::visit, HazardCheck(function)));
}

std::unique_ptr<Automaton> hazard_automaton(Function& function) {
  return make_automaton(HazardState(), std::bind_front(&HazardCheck::visit, HazardCheck(function)));
}

}  // namespace gcnkit::analysis
