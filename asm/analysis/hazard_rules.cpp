// The rules for wait states. Each names the kinds of two instructions, the wait states that must lie between them, and
// a test of their operands. The sources are sections 4.5 and 7.2 of AMD's manuals, LLVM's GCNHazardRecognizer and ACO's
// aco_insert_NOPs. A processor's row in isa/processors.cpp names a HazardTable, and rule_sets below says which rules
// make up each one.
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
bool feeds_factor(Both p) { return feeds_src0(p) || p.feeds(p.second.reads[Step::src1]); }
bool feeds_addend(Both p) { return p.feeds(p.second.reads[Step::src2]); }
bool chains(Both p) { return p.second.reads[Step::src2] == p.first.writes[0]; }
bool feeds_part_of_addend(Both p) { return feeds_addend(p) && !chains(p); }
bool overwrites_result(Both p) {
  return std::ranges::any_of(p.first.writes,
                             [&](Range each) { return each.overlaps(vector_registers) && p.second.writes_to(each); });
}
bool overwrites_addend(Both p) { return p.second.writes_to(p.first.reads[Step::src2]); }
bool uses_result(Both p) { return feeds_vector(p) || overwrites_result(p); }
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
    {is::wide_store, is::valu, {0, 1, 1, 1}, agreed, "overwriting the data of a store of more than 64 bits",
     [](Both p) { return p.second.writes_to(p.first.reads[Step::data]); }},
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
    {is::gws, is::end, {2, 2, 2, 2}, disputed, "s_endpgm after a GWS operation"},
    // Only ACO has the following.
    {is::setreg, is::getreg | is::setreg, {2, 2, 2, 2}, disputed, "using a hardware register after setting any"},
    {valu_to_sgpr, is::vmem, {5, 5, 0, 0}, disputed, "a memory access through an SGPR that a vector instruction wrote", feeds_scalar},
    {salu_to_m0, is::gds | is::message, {1, 1, 0, 0}, disputed, "GDS, GWS or a message after a write of M0"},
};

// In the next two tables, the columns are for a first instruction of 2, 4, 8 and 16 passes.
constexpr HazardRule gfx908_rules[] = {
    {is::plain_valu, is::matrix | is::agpr_write, {2, 2, 2, 2}, agreed, "the matrix unit's read of a VGPR that was just written", feeds_vgpr},
    {valu_to_sgpr, is::matrix | is::agpr_write, {4, 4, 4, 4}, agreed, "the matrix unit after a vector write of EXEC", feeds_exec},
    {is::agpr_write, is::matrix, {1, 1, 1, 1}, agreed, "an addend that v_accvgpr_write just wrote", feeds_addend},
    {is::agpr_write, is::matrix | is::agpr_read, {3, 3, 3, 3}, agreed, "reading what v_accvgpr_write just wrote", feeds_factor},
    {is::matrix, is::matrix, {2, 2, 2, 2}, agreed, "an addend that overlaps a matrix result",
     [](Both p) { return feeds_addend(p) && !(chains(p) && p.first.passes == p.second.passes); }},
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
    {is::dot, all_but_matrix, {3, 3, 3, 3}, agreed, "this use of a dot product",
     [](Both p) { return p.first.opcode == p.second.opcode ? feeds_factor(p) : uses_result(p); }},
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
// clang-format on

struct RuleSet {
  HazardTable table;
  unsigned gcn_column;
  std::span<const HazardRule> matrix_rules{};
};

constexpr RuleSet rule_sets[] = {
    {HazardTable::gfx6, 0},
    {HazardTable::gfx7, 1},
    {HazardTable::gfx8, 2},
    {HazardTable::gfx9, 3},
    {HazardTable::gfx908, 3, gfx908_rules},
    {HazardTable::gfx90a, 3, gfx90a_rules},
    {HazardTable::gfx942, 3, gfx90a_rules},
    {HazardTable::gfx950, 3, gfx90a_rules},
};

static_assert(std::ranges::equal(rule_sets, std::views::iota(0, static_cast<int>(HazardTable::count)), {},
                                 [](const RuleSet& set) { return static_cast<int>(set.table); }),
              "every HazardTable needs its own row of rule_sets, in the order of the enumeration");
static_assert(std::ranges::all_of(rule_sets,
                                  [](const RuleSet& set) {
                                    return std::size(gcn_rules) + set.matrix_rules.size() <= 64;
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
  rules.insert(rules.end(), set.matrix_rules.begin(), set.matrix_rules.end());
  return rules;
}

}  // namespace gcnkit::analysis
