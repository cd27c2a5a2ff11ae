#include "asm/analysis/step.hpp"

#include <utility>
#include <vector>

#include <fmt/format.h>

#include "asm/analysis/memory_model.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/features.hpp"

namespace gcnkit::analysis {
namespace {

using isa::Encoding;
using isa::Opcode;
using isa::Operand;

constexpr std::pair<Trait, uint64_t> kinds_by_trait[] = {
    {Trait::flat, is::flat},
    {Trait::gws, is::gws},
    {Trait::message, is::message},
    {Trait::scalar_store, is::scalar_store},
    {Trait::scalar_buffer, is::buffer_smem},
    {Trait::sets_hardware_register, is::setreg},
    {Trait::gets_hardware_register, is::getreg},
    {Trait::sets_vskip, is::setvskip},
    {Trait::returns_from_trap, is::rfe},
    {Trait::branches_on_vcc, is::vccz_branch | is::reads_vccz},
    {Trait::reads_first_lane, is::lane_read},
    {Trait::reads_lane, is::lane_select | is::lane_read},
    {Trait::writes_lane, is::lane_select},
    {Trait::div_fmas, is::div_fmas},
    {Trait::dot_product, is::dot},
    {Trait::interpolates, is::interpolation | is::m0_early},
    {Trait::matrix, is::matrix},
    {Trait::matrix_f64, is::double_matrix},
    {Trait::matrix_f32_factors, is::single_matrix},
    {Trait::transcendental, is::transcendental},
    {Trait::swaps_lanes, is::lane_swap},
    {Trait::fma_f64, is::double_fma},
    {Trait::reads_agpr, is::agpr_read},
    {Trait::writes_agpr, is::agpr_write},
    {Trait::relative_source, is::relative},
    {Trait::relative_result, is::relative | is::relative_result},
    {Trait::starts_indexing, is::relative},
    {Trait::addressed_by_m0, is::reads_m0 | is::m0_early},
    {Trait::counts_lanes, is::reads_m0},
};

uint64_t find_kinds(const Opcode& opcode) {
  uint64_t kinds = 0;
  for (const auto& [trait, kind] : kinds_by_trait) kinds |= opcode.has(trait) ? kind : 0;
  if (opcode.has(Trait::matrix) && !opcode.has(Trait::matrix_f64)) kinds |= is::narrow_matrix;
  if ((kinds & (is::narrow_matrix | is::single_matrix)) == is::narrow_matrix) kinds |= is::xdl_matrix;
  if (opcode.has(Trait::scalar) && opcode.has(Trait::relative_source, Trait::relative_result)) kinds |= is::m0_early;
  // Setting only the index, or only its mode, keeps the other.
  if (opcode.has(Trait::sets_index) != opcode.has(Trait::sets_index_mode)) kinds |= is::reads_m0;
  const bool returns = opcode.flow == isa::Flow::leave && !opcode.has(Trait::returns_from_trap);
  if (returns || opcode.flow == isa::Flow::call) kinds |= is::call;
  return opcode.flow == isa::Flow::end ? kinds | is::end : kinds;
}

uint64_t kinds_of(const Opcode& opcode) {
  static const std::vector<uint64_t> table = [] {
    std::vector<uint64_t> kinds;
    for (const Opcode& each : isa::opcodes()) kinds.push_back(find_kinds(each));
    return kinds;
  }();
  return table[opcode.index];
}

Range registers_of(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::sgpr: return range(operand.index, operand.dwords);
    case Operand::Kind::vgpr: return range(first_vgpr + operand.index, operand.dwords);
    case Operand::Kind::agpr: return range(first_agpr + operand.index, operand.dwords);
    case Operand::Kind::special:
      return operand.index == isa::reg::vccz ? vcc : operand.index == isa::reg::scc ? range(scc_number) : Range();
    default: return {};
  }
}

void summarise_m0_write(const Processor& processor, const isa::Instruction& instruction, Step& step) {
  const Operand& source = instruction.src[0];
  const bool moves = step.has(Trait::scalar_move);
  const bool is_constant = source.kind == Operand::Kind::constant;
  if (moves || step.has(Trait::sets_index)) {
    if (is_constant) step.kinds |= is::m0_constant;
    if (source.kind == Operand::Kind::sgpr && source.index < processor.addressable_sgprs()) step.kinds |= is::m0_copy;
    step.value = !is_constant ? 0 : moves ? source.bits : source.bits & 255;
  }
  if (step.has(Trait::sets_index_mode)) {
    const uint32_t mode = step.has(Trait::starts_indexing) ? instruction.src[1].bits : instruction.simm16;
    step.value = (step.has(Trait::starts_indexing) ? step.value : 0) | mode << index_mode_shift;
  }
}

unsigned passes_of(const Processor& processor, const isa::Instruction& instruction) {
  const bool is_16x16 = instruction.has(Trait::matrix_16x16);
  if (instruction.has(Trait::matrix_f64)) {
    return !is_16x16 ? 4 : has(processor, Feature::matrix_f64_half_rate) ? 16 : 8;
  }
  const unsigned passes = instruction.has(Trait::matrix_32x32) ? 16 : is_16x16 ? 8 : 2;
  constexpr unsigned bf8 = 1;
  const bool has_wide_format =
      instruction.has(Trait::matrix_formats) && std::min(instruction.cbsz, instruction.blgp) <= bf8;
  const bool is_quick = has(processor, Feature::matrix_double_rate) && instruction.has(Trait::matrix_one_block);
  return is_quick && !has_wide_format ? passes / 2 : passes;
}

bool moves_result(const isa::Instruction& instruction) {
  if (instruction.sdwa) return instruction.dst.select != isa::Select::dword;
  const unsigned choosing = instruction.has(Trait::packs_8_bit_floats) ? 0b1100 : 0b1000;
  return instruction.has(Trait::packs_4_bit_floats) || (instruction.op_sel & choosing) != 0;
}

void summarise_alu(const Processor& processor, const isa::Instruction& instruction, Step& step) {
  for (unsigned i = 0; i < 3; ++i) {
    const Operand& source = instruction.src[i];
    step.reads[i] = registers_of(source);
    if (source.kind != Operand::Kind::special) continue;
    if (source.index == isa::reg::vccz || source.index == isa::reg::execz) step.kinds |= is::zero_flag_as_data;
    if (source.index == isa::reg::vccz) step.kinds |= is::reads_vccz;
    if (source.index == isa::reg::lds_direct) step.kinds |= is::m0_early | is::reads_m0 | is::lds_as_operand;
  }
  if (instruction.dpp.present) step.kinds |= is::dpp;
  if (step.has(Trait::swaps_registers)) {
    step.writes[1] = step.reads[0];
    step.reads[1] = step.writes[0];
  }
  if (step.is(is::matrix)) {
    step.passes = passes_of(processor, instruction);
    step.reads[Step::base] = registers_of(instruction.data[0]);
    step.reads[Step::offset] = registers_of(instruction.data[1]);
  }
  if (moves_result(instruction)) step.kinds |= is::moves_result;
  if (step.is(is::valu) && !step.is(is::matrix)) step.kinds |= is::plain_valu;
  if (step.writes[0] == m0 || step.has(Trait::sets_index, Trait::sets_index_mode)) {
    summarise_m0_write(processor, instruction, step);
  }
}

void summarise_memory(const Processor& processor, const isa::Instruction& instruction, Step& step) {
  step.reads = {registers_of(instruction.vaddr), registers_of(instruction.data[0]), registers_of(instruction.data[1]),
                registers_of(instruction.sbase), registers_of(instruction.soffset)};
  const MemoryEffect effect = memory_effect(instruction);
  if (effect.writes()) step.kinds |= is::store;
  if (effect.invalidates() && step.is(is::vmem)) step.kinds |= is::invalidation;
  if (effect.writes_back() && step.is(is::vmem)) step.kinds |= is::write_back;
  if (step.is(is::gds)) step.kinds |= is::reads_m0;
  const bool is_limited = effect.space == MemorySpace::lds && has(processor, Feature::m0_limits_lds);
  if (is_limited && !step.is(is::reads_m0)) step.kinds |= is::m0_limited;
  if (instruction.lds && !effect.writes()) step.kinds |= is::load_to_lds;
  // The manuals list every access that takes an LDS address from M0, except a buffer load.
  if (instruction.lds && (effect.writes() || !step.has(Trait::buffer))) step.kinds |= is::m0_early;
  if (step.is(is::vmem) && instruction.data[0].dwords > 2 && instruction.encoding != Encoding::mimg) {
    step.kinds |= instruction.soffset.kind == Operand::Kind::sgpr ? is::offset_store : is::wide_store;
  }
}

uint64_t unit_of(const isa::Instruction& instruction) {
  if (instruction.encoding <= Encoding::sopp) return is::salu;
  if (instruction.encoding == Encoding::smem) return is::smem;
  if (instruction.encoding <= Encoding::vintrp) return is::valu;
  if (instruction.encoding == Encoding::ds) return instruction.gds ? is::gds : is::lds;
  return instruction.encoding == Encoding::exp ? is::exported : is::vmem;
}

}  // namespace

Step summarise(const Processor& processor, const isa::Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  Step step{.opcode = &opcode,
            .kinds = kinds_of(opcode) | unit_of(instruction),
            .place = static_cast<uint32_t>(instruction.address),
            .value = instruction.simm16,
            .writes = {registers_of(instruction.dst), registers_of(instruction.mask_dst)}};
  if (step.is(is::salu | is::valu | is::exported)) {
    summarise_alu(processor, instruction, step);
  } else {
    summarise_memory(processor, instruction, step);
  }
  if (opcode.has(Trait::reads_scc)) step.reads[Step::implied] = range(scc_number);
  if (opcode.has(Trait::reads_vcc)) step.reads[Step::implied] = vcc;
  if (opcode.has(Trait::writes_scc)) step.writes[1] = range(scc_number);
  if (opcode.has(Trait::writes_exec)) step.writes[2] = exec;
  if (opcode.has(Trait::writes_m0)) step.writes[2] = m0;
  if (step.writes_to(scalar_registers)) step.kinds |= is::writes_sgpr;
  if (step.writes[0].first >= first_vgpr) step.kinds |= is::writes_vector;
  if (step.writes_to(m0)) step.kinds |= is::writes_m0;
  const bool implies_m0 = opcode.has(Trait::reads_m0) || instruction.lds;
  if (step.reads_from(m0) || (implies_m0 && !opcode.has(Trait::writes_m0))) {
    step.kinds |= is::reads_m0;
  }
  return step;
}

std::string name_of(Range registers) {
  constexpr std::pair<Range, const char*> names[] = {
      {vcc, "vcc"},   {range(vcc.first), "vcc_lo"},   {range(vcc.first + 1), "vcc_hi"},
      {exec, "exec"}, {range(exec.first), "exec_lo"}, {range(exec.first + 1), "exec_hi"},
      {m0, "m0"},     {range(scc_number), "scc"}};
  for (const auto& [named, name] : names) {
    if (registers == named) return name;
  }
  const char file = "sva"[registers.first / first_vgpr];
  const unsigned first = registers.first % first_vgpr;
  if (registers.end == registers.first + 1) return fmt::format("{}{}", file, first);
  return fmt::format("{}[{}:{}]", file, first, first + registers.end - registers.first - 1);
}

}  // namespace gcnkit::analysis
