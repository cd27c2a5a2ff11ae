// Section 7.2 of the MI100 and MI200 manuals.
#include "asm/analysis/matrix_hazards.hpp"

#include <algorithm>

namespace gcnkit::analysis {
namespace {

bool named(const Step& step, std::string_view part) { return step.opcode->name.find(part) != std::string_view::npos; }

unsigned passes(const Step& matrix) { return named(matrix, "_32x32x") ? 16 : named(matrix, "_16x16x") ? 8 : 2; }

/// The largest of the counts whose condition holds.
unsigned most(std::initializer_list<std::pair<bool, unsigned>> cases) {
  unsigned states = 0;
  for (const auto& [applies, count] : cases) states = std::max(states, applies ? count : 0);
  return states;
}

bool reads_as_factor(const Step& step, Range registers) {
  return step.reads[Step::src0].overlaps(registers) || step.reads[Step::src1].overlaps(registers);
}

unsigned on_gfx908(const Step& first, const Step& second) {
  const Range result = first.writes[0];
  const bool as_factor = second.is(is::matrix) && reads_as_factor(second, result);
  const bool as_addend = second.is(is::matrix) && second.reads[Step::src2].overlaps(result);
  const bool sets_agpr = !second.is(is::matrix) && second.writes[0].first >= first_agpr;
  const bool moves_result = !second.is(is::matrix) && second.reads_from(result);
  if (first.is(is::matrix)) {
    const unsigned length = passes(first);
    const bool chains = second.reads[Step::src2] == result && passes(second) == length;
    return most({{as_addend && !chains, 2},
                 {as_factor, 4},
                 {moves_result, length + 2},
                 {sets_agpr && second.writes_to(result), length - 1},
                 {sets_agpr && second.writes_to(first.reads[Step::src2]), std::max(length, 3U) - 3}});
  }
  if (result.first >= first_agpr) return most({{as_addend, 1}, {as_factor || moves_result, 3}});
  return most({{(second.is(is::matrix) || sets_agpr) && first.writes_to(exec), 4},
               {result.first >= first_vgpr && (as_factor || (sets_agpr && moves_result)), 2},
               {named(first, "accvgpr_read") && second.is(is::vmem | is::lds | is::gds) && moves_result, 2}});
}

unsigned after_gfx90a_matrix(const Step& first, const Step& second) {
  const Range result = first.writes[0];
  const bool is_double = named(first, "f64");
  const unsigned length = passes(first);
  const unsigned until_written = is_double && length == 2 ? 6 : length + 3;
  if (!second.is(is::matrix)) {
    const unsigned until_stored = is_double && !second.is(is::valu) ? (length == 2 ? 9 : 18) : until_written;
    return most({{second.reads_from(result), until_stored},
                 {second.writes_to(result), until_written},
                 {!is_double && second.writes_to(first.reads[Step::src2]), length - 1}});
  }
  const bool both_double = is_double && named(second, "f64");
  const unsigned chained = both_double && length == 2 && passes(second) == 2 ? 4 : 0;
  const unsigned overlapped = both_double ? (length == 2 ? 4 : 9)
                              : is_double ? 0
                                          : length + (named(second, "f64") ? 1 : 0);
  return most({{reads_as_factor(second, result), until_written},
               {second.reads[Step::src2].overlaps(result), second.reads[Step::src2] == result ? chained : overlapped}});
}

unsigned on_gfx90a(const Step& first, const Step& second) {
  if (first.is(is::matrix)) return after_gfx90a_matrix(first, second);
  const Range result = first.writes[0].first >= first_vgpr ? first.writes[0] : Range();
  if (second.is(is::matrix)) return most({{first.writes_to(exec), 4}, {second.reads_from(result), 2}});
  if (!first.is(is::dot)) return 0;
  if (second.opcode == first.opcode) return reads_as_factor(second, result) ? 3 : 0;
  return second.reads_from(result) || second.writes_to(result) ? 3 : 0;
}

}  // namespace

unsigned matrix_wait_states(const Processor& processor, const Step& first, const Step& second) {
  if (!first.is(is::valu) || second.is(is::salu | is::smem)) return 0;
  return processor.unified_vgprs ? on_gfx90a(first, second) : on_gfx908(first, second);
}

}  // namespace gcnkit::analysis
