// The rules for wait states. Each names the kinds of two instructions, the wait states that must lie between them, and
// a test of their operands. The sources are the sections on dependencies in AMD's manuals, LLVM's GCNHazardRecognizer
// and ACO's aco_insert_NOPs. A processor's row in isa/processors.cpp names a HazardTable, and rule_sets below says
// which rules make up each one.
#include "asm/analysis/hazard_rules.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "asm/isa/counters.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"

namespace gcnkit::analysis {
namespace {

using isa::HardwareField;
using isa::HazardTable;
using Both = const HazardPair&;
using enum Standing;

constexpr uint64_t valu_to_sgpr = is::valu | is::writes_sgpr;
constexpr uint64_t salu_to_sgpr = is::salu | is::writes_sgpr;
constexpr uint64_t salu_to_m0 = is::salu | is::writes_m0;
constexpr uint64_t vector_memory = is::vmem | is::lds | is::gds;
constexpr uint64_t vector_work = is::valu | vector_memory | is::exported;
constexpr uint64_t all_but_matrix = is::plain_valu | vector_memory | is::exported;

bool always(Both) { return true; }
bool same_hardware_register(Both p) { return HardwareField(p.first.value).id == HardwareField(p.second.value).id; }
bool sets(Both p, unsigned id, uint32_t bits = -1) {
  return HardwareField(p.first.value).id == id && (HardwareField(p.first.value).mask() & bits) != 0;
}
bool feeds_scalar(Both p) { return p.feeds_any(scalar_registers); }
bool feeds_vector(Both p) { return p.feeds_any(vector_registers); }
bool feeds_vgpr(Both p) { return p.feeds_any(vgprs); }
bool feeds_agpr(Both p) { return p.feeds_any(agprs); }
bool feeds_exec(Both p) { return p.feeds(exec); }
bool feeds_src0(Both p) { return p.feeds(p.second.reads[Step::src0]); }
/// The index of a sparse matrix and the scales count as factors.
bool feeds_factor(Both p) {
  return feeds_src0(p) || p.feeds(p.second.reads[Step::src1]) || p.feeds(p.second.reads[Step::base]) ||
         p.feeds(p.second.reads[Step::offset]);
}
bool feeds_addend(Both p) { return p.feeds(p.second.reads[Step::src2]); }
bool chains(Both p) { return p.second.reads[Step::src2] == p.first.writes[0]; }
bool feeds_part_of_addend(Both p) { return feeds_addend(p) && !chains(p); }
bool overwrites_result(Both p) {
  return std::ranges::any_of(p.first.writes,
                             [&](Range each) { return each.overlaps(vector_registers) && p.second.writes_to(each); });
}
bool overwrites_addend(Both p) { return p.second.writes_to(p.first.reads[Step::src2]); }
bool uses_result(Both p) { return feeds_vector(p) || overwrites_result(p); }
bool overwrites_data(Both p) { return p.second.writes_to(p.first.reads[Step::data]); }
/// Whether the second needs a matrix result to have reached its registers. An addend has rules of its own.
bool waits_for_result(Both p) {
  return p.second.is(is::matrix) ? feeds_factor(p) : p.second.is(is::valu) ? uses_result(p) : feeds_vector(p);
}
bool uses_dot_product(Both p) { return p.first.opcode == p.second.opcode ? feeds_factor(p) : uses_result(p); }
/// Only an instruction that takes as many passes picks a result up as it comes out.
bool breaks_chain(Both p) { return feeds_addend(p) && !(chains(p) && p.first.passes == p.second.passes); }
bool chains_other_opcode(Both p) { return chains(p) && p.first.opcode != p.second.opcode; }
/// A lane mask comes by the way of a carry, whether it is added or selects.
bool feeds_scalar_operand(Both p) {
  const Range third = p.second.reads[Step::src2];
  const bool has_carry = !p.second.writes[1].empty() && !p.second.has(Trait::float_sources, Trait::integer_sources);
  return feeds_scalar(p) &&
         !((has_carry || p.second.has(Trait::selects)) && third.overlaps(scalar_registers) && p.feeds(third));
}
bool feeds_implied(Both p) {
  return p.feeds(exec) || (p.second.is(is::reads_m0) && p.feeds(m0)) ||
         (p.second.has(Trait::flat, Trait::scratch) && p.feeds(p.flat_scratch));
}

struct GcnRule {
  uint64_t first_is_all, second_is_any;
  std::array<uint8_t, 4> states;  ///< on gfx6 to gfx9
  Standing standing;
  const char* what;
  bool (*applies)(Both) = always;
};

// clang-format off
// gfx6 follows gfx7 where no source speaks of it.
constexpr GcnRule gcn_rules[] = {
    {is::setreg, is::getreg, {2, 2, 2, 2}, agreed, "reading a hardware register that was just set", same_hardware_register},
    {is::setreg, is::setreg, {1, 1, 2, 2}, agreed, "setting a hardware register that was just set", same_hardware_register},
    {is::setvskip, is::getreg, {2, 2, 2, 2}, agreed, "reading MODE after s_setvskip",
     [](Both p) { return HardwareField(p.second.value).id == HardwareField::mode; }},
    {is::setreg, vector_work, {2, 2, 2, 2}, agreed, "a vector instruction after setting MODE.vskip",
     [](Both p) { return sets(p, HardwareField::mode, isa::mode::vskip.put(1)); }},
    {is::setreg, is::rfe, {0, 0, 1, 1}, agreed, "s_rfe after setting TRAPSTS",
     [](Both p) { return sets(p, HardwareField::trapsts); }},
    {valu_to_sgpr, is::zero_flag_as_data, {5, 5, 5, 5}, agreed, "reading VCCZ or EXECZ after a vector write of VCC or EXEC",
     [](Both p) { return p.second.is(is::valu) && (p.feeds(vcc) || p.feeds(exec)); }},
    {valu_to_sgpr, is::lane_select, {4, 4, 4, 4}, agreed, "selecting a lane by an SGPR that a vector instruction wrote",
     [](Both p) { return p.feeds(p.second.reads[Step::src1]); }},
    {valu_to_sgpr, is::div_fmas, {4, 4, 4, 4}, agreed, "v_div_fmas after a vector write of VCC",
     [](Both p) { return p.feeds(vcc); }},
    {valu_to_sgpr, is::vmem, {0, 0, 5, 5}, agreed, "a memory access through an SGPR that a vector instruction wrote", feeds_scalar},
    {valu_to_sgpr, is::smem, {4, 0, 0, 0}, agreed, "a scalar load through an SGPR that a vector instruction wrote", feeds_scalar},
    {salu_to_sgpr, is::buffer_smem, {4, 0, 0, 0}, agreed, "s_buffer_load through a descriptor just written",
     [](Both p) { return p.feeds(p.second.reads[Step::base]); }},
    {is::interpolation, is::lane_read, {1, 0, 0, 0}, agreed, "reading a lane of what v_interp wrote", feeds_src0},
    {is::wide_store, is::valu, {0, 1, 1, 1}, agreed, "overwriting the data of a store of more than 64 bits", overwrites_data},
    {salu_to_m0, is::gds | is::message, {0, 0, 1, 1}, agreed, "GDS, GWS or a message after a write of M0"},
    {salu_to_m0, is::m0_early, {0, 0, 0, 1}, agreed, "this use of M0 after a write of it"},
    {is::valu, is::dpp, {0, 0, 2, 2}, agreed, "DPP on a VGPR that was just written", feeds_src0},
    {valu_to_sgpr, is::dpp, {0, 0, 5, 5}, agreed, "DPP after a vector write of EXEC", feeds_exec},
    {is::writes_sgpr, is::vccz_branch, {1, 1, 1, 1}, agreed, "a branch on VCCZ after writing VCC by its SGPR number",
     [](Both p) { return p.feeds(p.vcc_by_number); }},
    {valu_to_sgpr, is::valu, {0, 0, 1, 1}, agreed, "reading VCC by name after writing it by number, or the reverse,",
     [](Both p) {
       return (p.feeds(vcc) && p.second.reads_from(p.vcc_by_number)) || (p.feeds(p.vcc_by_number) && p.second.reads_from(vcc));
     }},
    // Only LLVM has the following.
    {valu_to_sgpr, is::vmem, {0, 0, 5, 5}, disputed, "a memory access after a vector write of EXEC, M0 or FLAT_SCRATCH", feeds_implied},
    {salu_to_sgpr, is::buffer_smem, {4, 0, 0, 0}, disputed, "s_buffer_load at an offset just written", feeds_scalar},
    {is::writes_vector, is::dpp, {0, 0, 2, 2}, disputed, "DPP with any VGPR that was just written or loaded", uses_result},
    {salu_to_m0, is::load_to_lds, {0, 0, 0, 1}, disputed, "this use of M0 after a write of it"},
    {is::gws, is::end, {2, 2, 2, 2}, disputed, "s_endpgm after a GWS operation"},
    // Only ACO has the following.
    {is::setreg, is::getreg | is::setreg, {2, 2, 2, 2}, disputed, "using a hardware register after setting any"},
    {valu_to_sgpr, is::vmem, {5, 5, 0, 0}, disputed, "a memory access through an SGPR that a vector instruction wrote", feeds_scalar},
    {salu_to_m0, is::gds | is::message, {1, 1, 0, 0}, disputed, "GDS, GWS or a message after a write of M0"},
};

// In the remaining tables, the columns are for a first instruction of 2, 4, 8 and 16 passes.
constexpr HazardRule gfx908_rules[] = {
    {is::plain_valu, is::matrix | is::agpr_write, {2, 2, 2, 2}, agreed, "the matrix unit's read of a VGPR that was just written", feeds_vgpr},
    {valu_to_sgpr, is::matrix | is::agpr_write, {4, 4, 4, 4}, agreed, "the matrix unit after a vector write of EXEC", feeds_exec},
    {is::agpr_write, is::matrix, {1, 1, 1, 1}, agreed, "an addend that v_accvgpr_write just wrote", feeds_addend},
    {is::agpr_write, is::matrix | is::agpr_read, {3, 3, 3, 3}, agreed, "reading what v_accvgpr_write just wrote", feeds_factor},
    {is::matrix, is::matrix, {2, 2, 2, 2}, agreed, "an addend that overlaps a matrix result", breaks_chain},
    {is::matrix, is::matrix, {4, 4, 4, 4}, agreed, "a matrix result as a factor", feeds_factor},
    {is::matrix, is::agpr_read, {4, 0, 10, 18}, agreed, "reading a matrix result", feeds_agpr},
    {is::matrix, is::agpr_write, {1, 0, 7, 15}, agreed, "overwriting a matrix result", overwrites_result},
    {is::matrix, is::agpr_write, {0, 0, 5, 13}, agreed, "overwriting a matrix instruction's addend", overwrites_addend},
    // Only LLVM has the following.
    {is::agpr_read, vector_memory, {2, 2, 2, 2}, disputed, "a memory access with what v_accvgpr_read just wrote", feeds_vgpr},
    {is::plain_valu, vector_memory, {2, 2, 2, 2}, disputed, "a memory access with a VGPR written just before an AGPR move",
     [](Both p) { return (p.previous & (is::agpr_read | is::agpr_write)) != 0 && feeds_vgpr(p); }},
    {is::agpr_write, is::agpr_write, {3, 3, 3, 3}, disputed, "overwriting what v_accvgpr_write just wrote", overwrites_result},
    {is::matrix, is::agpr_read, {4, 0, 10, 18}, disputed, "reading a matrix result", feeds_agpr, true},
    {is::matrix, is::agpr_write, {1, 0, 7, 15}, disputed, "overwriting a matrix result", overwrites_result, true},
    {is::matrix, is::agpr_write, {0, 0, 5, 13}, disputed, "overwriting a matrix instruction's addend", overwrites_addend, true},
};

constexpr HazardRule gfx90a_rules[] = {
    {is::plain_valu, is::matrix, {2, 2, 2, 2}, agreed, "the matrix unit's read of a register that was just written", feeds_vector},
    {valu_to_sgpr, is::matrix, {4, 4, 4, 4}, agreed, "the matrix unit after a vector write of EXEC", feeds_exec},
    {is::dot, all_but_matrix, {3, 3, 3, 3}, agreed, "this use of a dot product", uses_dot_product},
    {is::narrow_matrix, is::narrow_matrix, {2, 0, 8, 16}, agreed, "an addend that overlaps a matrix result", feeds_part_of_addend},
    {is::narrow_matrix, is::double_matrix, {3, 0, 9, 17}, agreed, "an addend that overlaps a matrix result", feeds_part_of_addend},
    {is::narrow_matrix, is::matrix, {5, 0, 11, 19}, agreed, "a matrix result as a factor", feeds_factor},
    {is::narrow_matrix, all_but_matrix, {5, 0, 11, 19}, agreed, "this use of a matrix result", uses_result},
    {is::narrow_matrix, all_but_matrix, {1, 0, 7, 15}, agreed, "overwriting a matrix instruction's addend", overwrites_addend},
    {is::double_matrix, is::double_matrix, {0, 4, 0, 0}, agreed, "a matrix result as an addend", chains},
    {is::double_matrix, is::double_matrix, {0, 4, 9, 0}, agreed, "an addend that overlaps a matrix result", feeds_part_of_addend},
    {is::double_matrix, is::matrix, {0, 6, 11, 0}, agreed, "a matrix result as a factor", feeds_factor},
    {is::double_matrix, all_but_matrix, {0, 6, 11, 0}, agreed, "this use of a matrix result", uses_result},
    {is::double_matrix, vector_memory | is::exported, {0, 9, 18, 0}, agreed, "a memory access with a matrix result", feeds_vector},
    {is::double_matrix, is::double_fma, {0, 2, 2, 0}, agreed, "a 64-bit FMA after a 64-bit matrix instruction"},
    {is::plain_valu, vector_memory, {2, 2, 2, 2}, agreed, "a memory access with a register written just before a 64-bit matrix instruction",
     [](Both p) { return (p.previous & is::double_matrix) != 0 && feeds_vector(p); }},
    // Only the manual has the following.
    {is::dot, is::matrix, {3, 3, 3, 3}, disputed, "a dot product as an operand of the matrix unit", feeds_vector},
};

constexpr uint64_t wide_matrix = is::single_matrix | is::double_matrix;
/// LLVM counts a load into LDS as a vector ALU instruction.
constexpr uint64_t valu_to_llvm = is::valu | is::load_to_lds;

/// What gfx942 and gfx950 have in common.
constexpr HazardRule cdna3_rules[] = {
    {is::transcendental, is::valu, {1, 1, 1, 1}, agreed, "reading the result of a transcendental instruction",
     [](Both p) { return !p.second.is(is::transcendental) && feeds_vector(p); }},
    {is::moves_result, is::valu, {1, 1, 1, 1}, agreed, "reading a result that SDWA or op_sel placed", feeds_vector},
    {valu_to_sgpr, is::valu, {2, 2, 2, 2}, agreed, "a vector instruction's read of an SGPR that another wrote", feeds_scalar_operand},
    {is::valu, is::lane_read, {1, 1, 1, 1}, agreed, "reading a lane of a VGPR that was just written", feeds_src0},
    {valu_to_sgpr, is::lane_read | is::lane_select, {4, 4, 4, 4}, agreed, "reading or writing a lane after a vector write of EXEC", feeds_exec},
    {is::wide_store, is::valu, {2, 2, 2, 2}, agreed, "overwriting the data of a store of more than 64 bits", overwrites_data},
    {is::plain_valu, is::matrix, {2, 2, 2, 2}, agreed, "the matrix unit's read of a register that was just written", feeds_vector},
    {valu_to_sgpr, is::matrix, {4, 4, 4, 4}, agreed, "the matrix unit after a vector write of EXEC", feeds_exec},
    {is::dot, all_but_matrix, {3, 3, 3, 3}, agreed, "this use of a dot product", uses_dot_product},
    {is::narrow_matrix, is::matrix, {2, 0, 0, 0}, agreed, "a matrix result as an addend", chains},
    {is::xdl_matrix, is::plain_valu, {1, 3, 7, 15}, agreed, "overwriting a matrix instruction's addend", overwrites_addend},
    {is::single_matrix, wide_matrix, {2, 4, 8, 16}, agreed, "an addend that overlaps a matrix result", breaks_chain},
    {is::single_matrix, vector_work, {4, 6, 10, 18}, agreed, "this use of a matrix result", waits_for_result},
    {is::double_matrix, is::double_matrix, {0, 4, 0, 0}, agreed, "a matrix result as an addend", chains},
    {is::double_matrix, wide_matrix, {0, 4, 9, 17}, agreed, "an addend that overlaps a matrix result", feeds_part_of_addend},
    {is::double_matrix, is::valu, {0, 6, 11, 19}, agreed, "this use of a matrix result", waits_for_result},
    {is::double_matrix, vector_memory, {0, 9, 18, 18}, agreed, "a memory access with a matrix result", feeds_vector},
    {is::double_matrix, is::double_fma, {0, 2, 2, 2}, agreed, "a 64-bit FMA after a 64-bit matrix instruction"},
    // Only the manuals have the following.
    {is::dot, is::matrix, {3, 3, 3, 3}, disputed, "a dot product as an operand of the matrix unit", feeds_vector},
    // Only LLVM has the following.
    {is::transcendental, valu_to_llvm, {1, 1, 1, 1}, disputed, "using the result of a transcendental instruction",
     [](Both p) { return !p.second.is(is::transcendental) && uses_result(p); }},
    {is::moves_result, valu_to_llvm, {1, 1, 1, 1}, disputed, "using a result that SDWA or op_sel placed", uses_result},
    {valu_to_sgpr, is::valu, {2, 2, 2, 2}, disputed, "a lane mask that a vector instruction wrote",
     [](Both p) { return feeds_scalar(p) || (p.feeds(vcc) && p.second.reads_from(vcc)); }},
    {is::narrow_matrix, vector_memory, {5, 8, 12, 20}, disputed, "loading over a matrix result", overwrites_result},
    {is::double_matrix, vector_memory, {0, 6, 11, 19}, disputed, "loading over a matrix result", overwrites_result},
    {is::xdl_matrix, vector_memory, {1, 3, 7, 15}, disputed, "loading over a matrix instruction's addend", overwrites_addend},
    {is::xdl_matrix, is::matrix, {4, 6, 10, 18}, disputed, "an addend that another opcode produced", chains_other_opcode},
};

constexpr HazardRule gfx942_rules[] = {
    {is::xdl_matrix, is::matrix, {3, 5, 9, 17}, agreed, "an addend that overlaps a matrix result", breaks_chain},
    {is::xdl_matrix, vector_work, {5, 7, 11, 19}, agreed, "this use of a matrix result", waits_for_result},
    // Only the manual has the first, and only LLVM's development branch the second.
    {is::single_matrix, is::xdl_matrix, {2, 4, 8, 16}, disputed, "an addend that overlaps a matrix result", breaks_chain},
    {is::offset_store, is::valu, {1, 1, 1, 1}, disputed, "overwriting the data of a store of more than 64 bits", overwrites_data},
};

constexpr HazardRule gfx950_rules[] = {
    {is::xdl_matrix, is::xdl_matrix, {4, 6, 10, 18}, agreed, "an addend that overlaps a matrix result", breaks_chain},
    {is::xdl_matrix, wide_matrix, {3, 6, 10, 18}, agreed, "an addend that overlaps a matrix result", breaks_chain},
    {is::xdl_matrix, vector_work, {5, 8, 12, 20}, agreed, "this use of a matrix result", waits_for_result},
    {valu_to_sgpr, is::lane_swap, {4, 4, 4, 4}, agreed, "swapping lanes after a vector write of EXEC", feeds_exec},
    {is::valu, is::lane_swap, {2, 2, 2, 2}, agreed, "swapping the lanes of a VGPR that was just written", feeds_vector},
    // The manual exempts a store with an SGPR as its offset, but an MI350X then stores the new value.
    {is::offset_store, is::valu, {1, 1, 1, 1}, agreed, "overwriting the data of a store of more than 64 bits", overwrites_data},
};
// clang-format on

struct RuleSet {
  HazardTable table;
  unsigned gcn_column;
  std::span<const HazardRule> family_rules{}, own_rules{};
};

constexpr RuleSet rule_sets[] = {
    {HazardTable::gfx6, 0},
    {HazardTable::gfx7, 1},
    {HazardTable::gfx8, 2},
    {HazardTable::gfx9, 3},
    {HazardTable::gfx908, 3, gfx908_rules},
    {HazardTable::gfx90a, 3, gfx90a_rules},
    {HazardTable::gfx942, 3, cdna3_rules, gfx942_rules},
    {HazardTable::gfx950, 3, cdna3_rules, gfx950_rules},
};

static_assert(std::ranges::equal(rule_sets, std::views::iota(0, static_cast<int>(HazardTable::count)), {},
                                 [](const RuleSet& set) { return static_cast<int>(set.table); }),
              "every HazardTable needs its own row of rule_sets, in the order of the enumeration");
static_assert(std::ranges::all_of(rule_sets,
                                  [](const RuleSet& set) {
                                    return std::size(gcn_rules) + set.family_rules.size() + set.own_rules.size() <= 64;
                                  }),
              "the check keeps a bit for each rule");

}  // namespace

std::vector<HazardRule> hazard_rules(const Processor& processor) {
  const RuleSet& set = rule_sets[static_cast<size_t>(processor.facts->hazards)];
  std::vector<HazardRule> rules;
  for (const auto& [first, second, by_column, standing, what, applies] : gcn_rules) {
    const uint8_t states = by_column[set.gcn_column];
    if (states != 0) rules.push_back({first, second, {states, states, states, states}, standing, what, applies});
  }
  for (const auto more : {set.family_rules, set.own_rules}) rules.insert(rules.end(), more.begin(), more.end());
  return rules;
}

}  // namespace gcnkit::analysis
