#include "asm/analysis/step.hpp"

#include <vector>

#include <fmt/format.h>

#include "asm/isa/decode.hpp"

namespace gcnkit::analysis {
namespace {

using isa::Encoding;
using isa::Opcode;
using isa::Operand;

/// In ds instructions that touch no memory.
constexpr uint64_t no_memory = uint64_t{1} << 63;

uint64_t kinds_of_name(std::string_view name) {
  constexpr std::pair<std::string_view, uint64_t> prefixes[] = {
      {"s_waitcnt", is::wait},
      {"s_nop", is::nop},
      {"s_barrier", is::barrier},
      {"s_endpgm", is::end},
      {"s_swappc", is::call | is::links},
      {"s_call", is::call | is::links},
      {"s_setpc", is::call},
      {"s_setreg", is::setreg},
      {"s_getreg", is::getreg},
      {"s_setvskip", is::setvskip},
      {"s_rfe", is::rfe},
      {"s_sendmsg", is::message},
      {"s_ttracedata", is::message},
      {"s_cbranch_vcc", is::vccz_branch | is::reads_vccz},
      {"s_buffer_", is::buffer_smem},
      {"s_movrel", is::m0_early | is::relative},
      {"v_movrel", is::relative},
      {"s_store", is::scalar_store},
      {"s_buffer_store", is::scalar_store},
      {"s_scratch_store", is::scalar_store},
      {"s_dcache_wb", is::scalar_write_back},
      {"s_movrels", is::relative_source},
      {"s_movreld", is::relative_result},
      {"v_movrels", is::relative_source},
      {"v_movrelsd", is::relative_result},
      {"v_movreld", is::relative_result},
      {"s_set_gpr_idx_on", is::relative | is::index_on | is::sets_index | is::sets_index_mode},
      {"s_set_gpr_idx_off", is::index_off},
      {"s_set_gpr_idx_idx", is::sets_index | is::reads_m0},
      {"s_set_gpr_idx_mode", is::sets_index_mode | is::reads_m0},
      {"v_interp", is::m0_early | is::interpolation},
      {"v_readfirstlane", is::lane_read},
      {"v_readlane", is::lane_select | is::lane_read},
      {"v_writelane", is::lane_select},
      {"v_div_fmas", is::div_fmas},
      {"v_mfma", is::matrix},
      {"v_mfma_f64", is::double_matrix},
      {"v_mfma_f32", is::narrow_matrix},
      {"v_mfma_i32", is::narrow_matrix},
      {"v_accvgpr_read", is::agpr_read},
      {"v_accvgpr_write", is::agpr_write},
      {"v_dot", is::dot},
      {"v_fma_f64", is::double_fma},
      {"v_fmac_f64", is::double_fma},
      {"v_lshlrev_b64", is::wide_shift},
      {"v_lshrrev_b64", is::wide_shift},
      {"v_ashrrev_i64", is::wide_shift},
      {"scratch_", is::scratch},
      {"image_", is::image},
      {"buffer_wbinvl1", is::invalidation},
      {"buffer_invl2", is::invalidation},
      {"ds_gws", is::gws},
      {"ds_read_addtid", is::m0_early | is::reads_m0},
      {"ds_write_addtid", is::m0_early | is::reads_m0},
      {"ds_append", is::reads_m0},
      {"ds_consume", is::reads_m0},
      {"ds_swizzle", no_memory},
      {"ds_permute", no_memory},
      {"ds_bpermute", no_memory},
      {"ds_nop", no_memory},
  };
  uint64_t kinds = 0;
  for (const auto& [prefix, kind] : prefixes) kinds |= name.starts_with(prefix) ? kind : 0;
  return kinds;
}

uint64_t kinds_of(const Opcode& opcode) {
  static const std::vector<uint64_t> table = [] {
    std::vector<uint64_t> kinds;
    for (const Opcode& each : isa::opcodes()) kinds.push_back(kinds_of_name(each.name));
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

uint8_t length_of_matrix(std::string_view name) {
  const auto has = [&](std::string_view shape) { return name.find(shape) != std::string_view::npos; };
  return has("_32x32x") ? 2 : has("_16x16x") ? 1 : 0;
}

void summarise_m0_write(const Processor& processor, const isa::Instruction& instruction, Step& step) {
  const Operand& source = instruction.src[0];
  const bool moves = instruction.name() == "s_mov_b32" || instruction.name() == "s_movk_i32";
  const bool is_constant = source.kind == Operand::Kind::constant;
  if (moves || step.is(is::sets_index)) {
    if (is_constant) step.kinds |= is::m0_constant;
    if (source.kind == Operand::Kind::sgpr && source.index < processor.addressable_sgprs()) step.kinds |= is::m0_copy;
    step.value = !is_constant ? 0 : moves ? source.bits : source.bits & 255;
  }
  if (step.is(is::sets_index_mode)) {
    const uint32_t mode = step.is(is::index_on) ? instruction.src[1].bits : instruction.simm16;
    step.value = (step.is(is::index_on) ? step.value : 0) | mode << index_mode_shift;
  }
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
  if (instruction.encoding == Encoding::vop1 && instruction.name() == "v_swap_b32") {
    step.writes[1] = step.reads[0];
    step.reads[1] = step.writes[0];
  }
  if (step.is(is::matrix)) step.length = length_of_matrix(instruction.name());
  if (step.is(is::valu) && !step.is(is::matrix)) step.kinds |= is::plain_valu;
  if (step.writes[0] == m0 || step.is(is::sets_index | is::sets_index_mode)) {
    summarise_m0_write(processor, instruction, step);
  }
}

void summarise_memory(const Processor& processor, const isa::Instruction& instruction, Step& step) {
  step.reads = {registers_of(instruction.vaddr), registers_of(instruction.data[0]), registers_of(instruction.data[1]),
                registers_of(instruction.sbase), registers_of(instruction.soffset)};
  const bool writes_memory = instruction.has(Trait::stores) && !step.is(no_memory);
  if (writes_memory && (instruction.data[0] || step.is(is::lds))) step.kinds |= is::store;
  if (step.is(is::gds)) step.kinds |= is::reads_m0;
  if (step.is(is::lds) && processor.m0_limits_lds() && !step.is(no_memory | is::reads_m0)) step.kinds |= is::m0_limited;
  if (instruction.lds) {
    step.kinds |= is::m0_early | (instruction.name() == "buffer_store_lds_dword" ? is::store : is::load_to_lds);
  }
  if (step.is(is::vmem) && instruction.data[0].dwords > 2 && instruction.encoding != Encoding::mimg &&
      instruction.soffset.kind != Operand::Kind::sgpr) {
    step.kinds |= is::wide_store;
  }
}

uint64_t unit_of(const isa::Instruction& instruction) {
  if (instruction.encoding <= Encoding::sopp) return is::salu;
  if (instruction.encoding == Encoding::smem) return is::smem;
  if (instruction.encoding <= Encoding::vintrp) return is::valu;
  if (instruction.encoding == Encoding::ds) return instruction.gds ? is::gds : is::lds;
  if (instruction.encoding == Encoding::exp) return is::exported;
  return instruction.encoding == Encoding::flat ? is::vmem | is::flat : is::vmem;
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
