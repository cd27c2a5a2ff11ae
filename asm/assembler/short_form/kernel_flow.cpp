#include "asm/assembler/short_form/kernel_flow.hpp"

#include <algorithm>

#include "asm/analysis/step.hpp"
#include "asm/assembler/short_form/functions.hpp"
#include "asm/isa/counters.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"
#include "asm/isa/form.hpp"

namespace gcnkit::as {
namespace {

/// These include what the analyses of the flow keep for each instruction.
constexpr uint64_t bytes_per_flow_step = 128, bytes_per_flow_branch = 1024;
constexpr uint64_t work_per_flow_step = 64, work_per_flow_branch = 512;

RegisterFile file_of(const isa::Operand& operand) {
  switch (operand.kind) {
    case isa::Operand::Kind::vgpr: return RegisterFile::vgpr;
    case isa::Operand::Kind::sgpr: return RegisterFile::sgpr;
    case isa::Operand::Kind::agpr: return RegisterFile::agpr;
    default: return RegisterFile::none;
  }
}

bool starts_alike(const isa::Operand& operand, Register reg) {
  return file_of(operand) == reg.file && operand.index == reg.first;
}

/// A lane keeps its value if it is masked, or if it has no source and does not take 0 for that.
bool skips_lanes(const isa::Dpp& dpp) {
  return dpp.present &&
         (!dpp.bound_ctrl || dpp.row_mask != 0xf || dpp.bank_mask != 0xf || dpp.control >= isa::Dpp::row_bcast_15);
}

Halves halves_replaced(const Processor& processor, const isa::Instruction& instruction) {
  const bool may_keep = instruction.has(Trait::ordered_count, Trait::writes_lane) ||
                        (instruction.has(Trait::formatted) && instruction.has(Trait::d16));
  if (may_keep || skips_lanes(instruction.dpp) || instruction.tfe) return no_half;
  if (instruction.has(Trait::writes_high_half, Trait::d16_high)) return high_half;
  if (instruction.has(Trait::writes_low_half, Trait::d16)) return low_half;
  if (instruction.sdwa && instruction.dst_unused == isa::Instruction::Unused::preserve) {
    const isa::Select select = instruction.dst.select;
    if (select != isa::Select::dword) {
      return select == isa::Select::word0 ? low_half : select == isa::Select::word1 ? high_half : no_half;
    }
  }
  if (instruction.has(Trait::only_16_bits) && isa::keeps_high_half(processor, instruction)) {
    constexpr unsigned result_select = 1 << 3;
    return (instruction.op_sel & result_select) != 0 ? high_half : low_half;
  }
  return instruction.has(Trait::merges) ? no_half : both_halves;
}

Halves halves_read(const isa::Instruction& instruction, const isa::Field& field) {
  if (field.slot == isa::Slot::data0 && instruction.has(Trait::stores) && !instruction.has(Trait::formatted)) {
    if (instruction.has(Trait::d16_high)) return high_half;
    if (instruction.has(Trait::stores_low_half)) return low_half;
  }
  const bool is_narrow = field.type == isa::Type::b16 || field.type == isa::Type::f16;
  const bool selects = instruction.sdwa || instruction.op_sel != 0 || instruction.encoding == isa::Encoding::vop3p;
  return is_narrow && !selects ? low_half : both_halves;
}

uint32_t effects_of(const isa::Instruction& instruction, const analysis::Step& summary) {
  constexpr analysis::Range scc = analysis::range(analysis::scc_number);
  const auto when = [](bool holds, FlowStep::Effect effect) { return holds ? effect : 0U; };
  const bool ignores_exec = instruction.has(Trait::reads_lane, Trait::matrix, Trait::swaps_lanes, Trait::transposes);
  return FlowStep::is_instruction | when(ignores_exec, FlowStep::reads_any_lane) |
         when(instruction.has(Trait::reads_first_lane, Trait::gws, Trait::ordered_count), FlowStep::reads_first_lane) |
         when(instruction.has(Trait::writes_lane), FlowStep::writes_any_lane) |
         when(instruction.has(Trait::relative_source, Trait::relative_result), FlowStep::is_relative) |
         when(instruction.has(Trait::starts_indexing), FlowStep::starts_indexing) |
         when(instruction.has(Trait::ends_indexing), FlowStep::ends_indexing) |
         when(instruction.has(Trait::vector_alu), FlowStep::is_vector_alu) |
         when(summary.writes_to(analysis::scalar_registers), FlowStep::writes_scalar) |
         when(summary.writes_to(analysis::exec), FlowStep::writes_exec) |
         when(instruction.has(Trait::swaps_registers), FlowStep::swaps_operands) |
         when(summary.reads_from(scc), FlowStep::reads_scc) | when(summary.writes_to(scc), FlowStep::writes_scc) |
         when(summary.is(analysis::is::reads_m0), FlowStep::reads_m0) |
         when(summary.is(analysis::is::writes_m0), FlowStep::writes_m0) |
         when(summary.writes[0] == analysis::m0 && !instruction.has(Trait::merges), FlowStep::sets_m0) |
         when(summary.is(analysis::is::m0_limited), FlowStep::is_limited_by_m0);
}

}  // namespace

LinkedMentions link_mentions(const Sweep& sweep) {
  LinkedMentions linked;
  linked.reserve(sweep.short_form.mentions.size());
  for (const auto& [section, offset, reg] : sweep.short_form.mentions) {
    linked.emplace_back(sweep.object.address_of(section, offset), reg);
  }
  constexpr auto address = &LinkedMentions::value_type::first;
  if (!std::ranges::is_sorted(linked, {}, address)) std::ranges::stable_sort(linked, {}, address);
  return linked;
}

class KernelFlow::Builder {
 public:
  Builder(KernelFlow& flow, const LinkedMentions& mentions)
      : flow_(flow), processor_(flow.kernel.sweep.processor()), mentions_(mentions), next_mention_(mentions.begin()) {}

  void build(const CodeObject& object) {
    const uint64_t entry = flow_.kernel.sweep.object.address_of(flow_.kernel.kernel.entry);
    // Variables may have the same numbers for now, so the values of registers would mislead about calls.
    isa::Outline outline =
        isa::trace_outline(processor_, flow_.image_, entry, std::bind_front(&Builder::visit, this),
                           isa::linkage_of(object, entry), flow_.budget, jumps_of_functions(flow_.kernel));
    isa::step_over_calls(outline);
    flow_.blocks = std::move(outline.nodes);
    lay_out();
  }

 private:
  using Operands = std::span<const LinkedMentions::value_type>;

  void visit(const isa::Instruction& instruction) {
    const isa::Flow exit = instruction.opcode->flow;
    flow_.memory_.add(exit == isa::Flow::next ? bytes_per_flow_step : bytes_per_flow_branch);
    flow_.budget.spend_work(exit == isa::Flow::next ? work_per_flow_step : work_per_flow_branch);

    const analysis::Step summary = analysis::summarise(processor_, instruction);
    FlowStep& step = visited_.emplace_back(FlowStep{.address = static_cast<uint32_t>(instruction.address),
                                                    .first_use = static_cast<uint32_t>(flow_.uses_.size()),
                                                    .effects = effects_of(instruction, summary)});
    if (exit == isa::Flow::fork || exit == isa::Flow::join) step.effects |= FlowStep::writes_scalar;
    flow_.may_skip_vectors |= instruction.has(Trait::sets_vskip);
    flow_.uses_flat_scratch |= instruction.has(Trait::scratch);
    if (instruction.has(Trait::sets_hardware_register)) note_mode(instruction, step);
    note_counters(instruction, summary, step);
    const Operands operands = operands_at(step.address);
    operands.empty() ? note_raw(instruction) : note_uses(instruction, operands);
    step.use_count = flow_.uses_.size() - step.first_use;
  }

  /// A wide field from a register is taken to put back a mode that was saved.
  void note_mode(const isa::Instruction& instruction, FlowStep& step) {
    const isa::HardwareField field(instruction.simm16);
    if (field.id != isa::HardwareField::mode) return;
    const isa::Operand& value = instruction.src[0];
    const uint64_t bits = value.kind == isa::Operand::Kind::constant ? value.bits : field.width <= 2 ? UINT32_MAX : 0;
    const uint32_t set = bits << field.offset & field.mask();
    if (isa::mode::gpr_indexing.get(set) != 0) step.effects |= FlowStep::starts_indexing;
    flow_.may_skip_vectors |= isa::mode::vskip.get(set) != 0;
  }

  void note_counters(const isa::Instruction& instruction, const analysis::Step& summary, FlowStep& step) const {
    namespace is = analysis::is;
    if (instruction.dst && summary.is(is::vmem)) step.pending |= 1 << isa::vmcnt;
    if (instruction.dst && summary.is(is::smem | is::lds | is::gds | is::flat)) step.pending |= 1 << isa::lgkmcnt;
    if (!instruction.has(Trait::waitcnt)) return;
    const isa::Counts counts = isa::counts_of(processor_, instruction.simm16);
    for (const isa::Counter counter : {isa::vmcnt, isa::lgkmcnt}) {
      step.drained |= counts[counter] == 0 ? 1 << counter : 0;
    }
  }

  /// Most instructions follow the one before.
  Operands operands_at(uint32_t address) {
    auto first = next_mention_;
    if ((first != mentions_.end() && first->first < address) ||
        (first != mentions_.begin() && first[-1].first >= address)) {
      first = std::ranges::lower_bound(mentions_, address, {}, &LinkedMentions::value_type::first);
    }
    next_mention_ = std::find_if(first, mentions_.end(), [&](const auto& each) { return each.first != address; });
    return {first, next_mention_};
  }

  void note_raw(const isa::Instruction& instruction) {
    for (auto slot = static_cast<unsigned>(isa::Slot::dst); slot <= static_cast<unsigned>(isa::Slot::data1); ++slot) {
      const isa::Operand& operand = isa::operand_in(instruction, static_cast<isa::Slot>(slot));
      const RegisterFile file = file_of(operand);
      const unsigned numbered = processor_.addressable_sgprs();
      if (file == RegisterFile::sgpr && operand.index >= numbered) {
        flow_.uses_flat_scratch |= operand.index < numbered + 2;
      } else if (file != RegisterFile::none && operand.dwords != 0) {
        flow_.raw.of(file) |= bits_of({.file = file, .first = operand.index, .count = operand.dwords});
      }
    }
  }

  /// The results come first in the text. Numbers alone cannot tell them, since variables may have the same for now.
  void note_uses(const isa::Instruction& instruction, Operands operands) {
    size_t results = 0;
    for (const isa::Operand& result : {instruction.dst, instruction.mask_dst}) {
      const bool is_special = results < operands.size() && !is_allocated(operands[results].second.file) &&
                              result.kind == isa::Operand::Kind::sgpr && result.index >= processor_.addressable_sgprs();
      if (is_special || (results < operands.size() && starts_alike(result, operands[results].second))) ++results;
    }
    for (size_t index = 0; index < operands.size(); ++index) {
      const Register reg = operands[index].second;
      if (flow_.kernel.owns(reg)) {
        flow_.uses_.push_back(describe(instruction, reg, index < results, operands.subspan(results)));
      } else if (is_allocated(reg.file)) {
        flow_.raw.of(reg.file) |= bits_of(reg);
        flow_.uses_other_names |= reg.variable != 0;
      }
    }
  }

  VariableUse describe(const isa::Instruction& instruction, Register reg, bool is_result, Operands sources) const {
    unsigned read = no_half;
    std::ptrdiff_t reads = 0;
    for (const isa::Field& field : instruction.form->fields()) {
      if (field.slot <= isa::Slot::mask_dst || !starts_alike(isa::operand_in(instruction, field.slot), reg)) continue;
      read |= halves_read(instruction, field);
      ++reads;
    }
    if (!is_result) return {reg, false, reads == 0 ? both_halves : static_cast<Halves>(read)};
    // A read that no source in the text accounts for is of the result, as in v_mac_f32 or a buffer's atomic.
    const auto written = std::ranges::count_if(
        sources, [&](const auto& each) { return each.second.file == reg.file && each.second.first == reg.first; });
    if (reads <= written) read = no_half;
    if (instruction.has(Trait::swaps_registers, Trait::interpolates, Trait::image)) read = both_halves;
    const bool is_mask = starts_alike(instruction.mask_dst, reg);
    return {reg, true, static_cast<Halves>(read), is_mask ? both_halves : halves_replaced(processor_, instruction)};
  }

  /// Puts the steps in the order of their blocks, and makes each block count in positions.
  void lay_out() {
    flow_.steps.reserve(launch + 1 + flow_.blocks.size() + visited_.size());
    flow_.steps.resize(launch + 1);
    for (unsigned index = 0; index < flow_.blocks.size(); ++index) {
      FlowBlock& block = flow_.blocks[index];
      const auto steps = std::span(visited_).subspan(block.first, block.end - block.first);
      block.first = flow_.steps.size();
      flow_.steps.push_back({.block = index});
      for (const FlowStep& step : steps) {
        flow_.by_address_.emplace_back(step.address, flow_.steps.size());
        flow_.steps.emplace_back(step).block = index;
      }
      block.end = flow_.steps.size();
      if (block.after_call) flow_.after_calls_.push_back(*block.after_call);
      if (block.returns) flow_.returns_.push_back(index);
    }
    if (!std::ranges::is_sorted(flow_.by_address_)) std::ranges::sort(flow_.by_address_);
  }

  KernelFlow& flow_;
  const Processor& processor_;
  const LinkedMentions& mentions_;
  LinkedMentions::const_iterator next_mention_;
  std::vector<FlowStep> visited_;
};

KernelFlow::KernelFlow(const ShortKernel& kernel, const LinkedMentions& mentions, const CodeObject& object)
    : kernel(kernel),
      budget(kernel.sweep.session.budget),
      image_(object.image().first(kernel.sweep.object.code_end())),
      memory_(budget) {
  Builder(*this, mentions).build(object);
}

isa::Instruction KernelFlow::instruction_of(const FlowStep& step) const {
  budget.spend_work(work_per_flow_step);
  return isa::decode(kernel.sweep.processor(), image_.subspan(step.address), step.address).value();
}

std::span<const std::pair<uint32_t, Position>> KernelFlow::positions_in(const CodeRange& code) const {
  const auto bound = [&](uint32_t offset) {
    return std::ranges::lower_bound(
        by_address_, std::pair<uint32_t, Position>(kernel.sweep.object.address_of(code.section, offset), 0));
  };
  return {bound(code.start), bound(code.end)};
}

std::optional<Position> KernelFlow::position_at(int section, uint32_t offset) const {
  const auto found = positions_in({section, offset, offset + 1});
  return found.empty() ? std::nullopt : std::optional(found.front().second);
}

}  // namespace gcnkit::as
