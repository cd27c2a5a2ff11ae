// The issue rates. Those up to gfx908 are from CLRX's GcnTimings.md, and those of later vector ALUs from LLVM's
// scheduling model. A matrix instruction takes 4 cycles for each of its passes, which the analysis of hazards knows.
#include "emulator/model/rates.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <string>

#include <fmt/core.h>

#include "asm/analysis/step.hpp"
#include "emulator/model/chips.hpp"

namespace gcnkit {
namespace timing {
namespace {

struct Rate {
  enum Scale : uint8_t { fixed, by_doubles, if_slow_fma };

  const char* pattern;  ///< as in traits.def
  unsigned cycles;
  Scale scale = fixed;
  unsigned at_full_rate = cycles;  ///< with Card::Doubles::full
};

// The first row that matches holds.
// clang-format off
constexpr Rate rates[] = {
    {"s_@(*_saveexec_b64|setreg_*)",                        8},
    {"s_*_dwordx8",                                         8},
    {"s_*_dwordx16",                                        16},

    {"v_@(rcp|rsq|sqrt)*_f64",                              8,  Rate::by_doubles, 16},
    {"v_@(fma|fmac|mul|div_fmas|trig_preop)_f64",           8,  Rate::by_doubles, 4},
    {"v_@(*_f64*|cmp*_[iu]64|@(lshl|lshr|ashr)*_[bi]64)",   4,  Rate::by_doubles, 4},
    {"v_@(exp|log|rcp|rsq|sqrt|sin|cos)_*",                 16},
    {"v_@(mul_@(lo|hi)_[iu]32|mad_[iu]64_*)",               16, Rate::fixed, 4},
    {"v_div_@(fixup|fmas|scale)_f32",                       16, Rate::fixed, 4},
    {"v_?(m)qsad_*",                                        16},
    {"v_fma_f32",                                           16, Rate::if_slow_fma, 4},
    {"v_swap_b32",                                          8},

    {"ds_write_src2_b32",                                   12},
    {"ds_write_src2_b64",                                   20},
    {"ds_*_src2_?32",                                       4},
    {"ds_*_src2_?64",                                       8},
    {"ds_@(cmpst|mskor|write2|wrxchg2)*_?32",               12},
    {"ds_@(@(cmpst|mskor|write2|wrxchg2)*_?64|write_b128)", 20},
    {"ds_@(read2*_b64|read_b@(96|128)*|write_b96)",         16},
    {"ds_@(read2*_b32|read_b64*)",                          8},
    {"ds_@(read_*|swizzle_*|nop|append|consume|gws_*)",     4},
    {"ds_*64",                                              12},
    {"ds_*",                                                8},

    {"[!s]*_atomic_?(f)cmpswap*",                           32},
    {"[!s]*_load_@(dwordx2|format_xy)",                     18},
    {"[!s]*_@(atomic_*|store_*|load_*@(x[34]|xyz?(w)))",    16},
    {"[!sv]*_load_*",                                       8},
    {"*",                                                   4},
};
// clang-format on

const Rate& rate_of(const isa::Opcode& opcode) {
  std::string name(opcode.name);
  if (opcode.has(Trait::scratch)) name.replace(0, name.find('_'), "flat");  // Its s is not the scalar unit's.
  return *std::ranges::find_if(
      rates, [&](const Rate& rate) { return fnmatch(rate.pattern, name.c_str(), FNM_EXTMATCH) == 0; });
}

unsigned cycles_of(const Card& card, const isa::Opcode& opcode) {
  const Rate& rate = rate_of(opcode);
  if (card.doubles == Card::Doubles::full) return rate.at_full_rate;
  if (rate.scale == Rate::if_slow_fma && card.has_quick_fma) return issue_period;
  return rate.cycles * (rate.scale == Rate::by_doubles ? static_cast<unsigned>(card.doubles) : 1);
}

}  // namespace

InstructionCost cost_of(const Processor& processor, const isa::Instruction& instruction) {
  const Card& card = card_of(processor);
  if (instruction.has(Trait::matrix)) {
    return {Unit::matrix, issue_period * analysis::summarise(processor, instruction).passes};
  }
  InstructionCost cost{Unit::l1, cycles_of(card, *instruction.opcode)};
  double latency = card.design->l1_latency;
  if (instruction.has(Trait::vector_alu)) {
    cost.unit = Unit::vector;
  } else if (instruction.has(Trait::scalar)) {
    cost.unit = Unit::scalar;
    latency = card.design->scalar_latency;
  } else if (instruction.has(Trait::data_share)) {
    cost.unit = Unit::lds;
    latency = card.design->lds_latency + cost.cycles - issue_period;
  }
  if (instruction.has(Trait::loads) && !instruction.has(Trait::stores)) cost.latency = latency;
  return cost;
}

}  // namespace timing

std::optional<InstructionCost> instruction_cost(const Processor& processor, std::string_view mnemonic) {
  std::string spelling(mnemonic);
  std::ranges::transform(spelling, spelling.begin(), [](unsigned char c) { return std::tolower(c); });
  const isa::Opcode& opcode = isa::find_opcode(spelling);
  if (opcode.name.empty()) return std::nullopt;
  return timing::cost_of(processor, {.opcode = &opcode, .encoding = isa::Encoding::vop3p});
}

std::string describe(const InstructionCost& cost) {
  return fmt::format("{} cycles of the {}{}", cost.cycles, name_of(cost.unit),
                     cost.latency != 0 ? fmt::format(", and at least {} until its result", cost.latency) : "");
}

}  // namespace gcnkit
