#include "asm/assembler/short_form/kernel_flow.hpp"

#include <algorithm>

#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"
#include "asm/isa/counters.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"
#include "asm/isa/flow.hpp"
#include "asm/isa/form.hpp"

namespace gcnkit::as {
namespace {

/// With what the analyses of the flow keep of each.
constexpr uint64_t bytes_per_flow_step = 128, bytes_per_flow_branch = 1024;
constexpr uint64_t work_per_flow_step = 64, work_per_flow_branch = 512;

/// The bit of MODE that s_set_gpr_idx_on sets.
constexpr isa::BitField mode_gpr_indexing{27, 1};

/// What the operands of an instruction do not say.
struct Peculiarity {
  enum Flag : uint16_t {
    reads_result = 1,
    keeps_result = 2,
    writes_low = 4,
    writes_high = 8,
    stores_low = 16,
    skips = 32
  };

  std::string_view part_of_name{};
  uint16_t effects = 0;
  uint16_t flags = 0;
};

constexpr Peculiarity peculiarities[] = {
    {"v_readlane", FlowStep::reads_any_lane},
    {"v_mfma", FlowStep::reads_any_lane},
    {"v_readfirstlane", FlowStep::reads_first_lane},
    {"ds_gws", FlowStep::reads_first_lane},
    {"ds_ordered_count", FlowStep::reads_first_lane, Peculiarity::keeps_result},
    {"v_writelane", FlowStep::writes_any_lane, Peculiarity::keeps_result},
    {"_movrel", FlowStep::is_relative},
    {"s_set_gpr_idx_on", FlowStep::starts_indexing},
    {"s_set_gpr_idx_off", FlowStep::ends_indexing},
    {"s_setvskip", 0, Peculiarity::skips},
    {"v_swap", 0, Peculiarity::reads_result},
    {"v_interp", 0, Peculiarity::reads_result},
    {"image_", 0, Peculiarity::reads_result},
    {"_mixlo", 0, Peculiarity::writes_low},
    {"_mixhi", 0, Peculiarity::writes_high},
    {"8_d16", 0, Peculiarity::writes_low},
    {"16_d16", 0, Peculiarity::writes_low},
    {"byte_d16", 0, Peculiarity::writes_low},
    {"short_d16", 0, Peculiarity::writes_low},
    {"format_d16", 0, Peculiarity::keeps_result},
    {"_d16_hi", 0, Peculiarity::writes_high},
    {"store_byte", 0, Peculiarity::stores_low},
    {"store_short", 0, Peculiarity::stores_low},
    {"ds_write_b8", 0, Peculiarity::stores_low},
    {"ds_write_b16", 0, Peculiarity::stores_low},
};

const Peculiarity& peculiarity_of(const isa::Opcode& opcode) {
  static const std::vector<Peculiarity> table = [] {
    std::vector<Peculiarity> all;
    for (const isa::Opcode& each : isa::opcodes()) {
      Peculiarity& sum = all.emplace_back();
      for (const Peculiarity& row : peculiarities) {
        if (each.name.find(row.part_of_name) == std::string_view::npos) continue;
        sum.effects |= row.effects;
        sum.flags |= row.flags;
      }
    }
    return all;
  }();
  return table[opcode.index];
}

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
  constexpr unsigned first_broadcast = 0x142;
  return dpp.present &&
         (!dpp.bound_ctrl || dpp.row_mask != 0xf || dpp.bank_mask != 0xf || dpp.control >= first_broadcast);
}

Halves halves_replaced(const Processor& processor, const isa::Instruction& instruction) {
  const uint16_t flags = peculiarity_of(*instruction.opcode).flags;
  if ((flags & Peculiarity::keeps_result) != 0 || skips_lanes(instruction.dpp) || instruction.tfe) return no_half;
  if ((flags & Peculiarity::writes_high) != 0) return high_half;
  if ((flags & Peculiarity::writes_low) != 0) return low_half;
  if (instruction.sdwa && instruction.dst_unused == isa::Instruction::Unused::preserve) {
    const isa::Select select = instruction.dst.select;
    if (select != isa::Select::dword) {
      return select == isa::Select::word0 ? low_half : select == isa::Select::word1 ? high_half : no_half;
    }
  }
  const std::string_view name = instruction.name();
  if (name.ends_with("16") && name.find("32") == std::string_view::npos &&
      isa::keeps_high_half(processor, instruction)) {
    constexpr unsigned result_select = 1 << 3;
    return (instruction.op_sel & result_select) != 0 ? high_half : low_half;
  }
  return instruction.has(Trait::merges) ? no_half : both_halves;
}

Halves halves_read(const isa::Instruction& instruction, const isa::Field& field) {
  const uint16_t flags = peculiarity_of(*instruction.opcode).flags;
  if (field.slot == isa::Slot::data0 && (flags & Peculiarity::stores_low) != 0) {
    return (flags & Peculiarity::writes_high) != 0 ? high_half : low_half;
  }
  const bool is_narrow = field.type == isa::Type::b16 || field.type == isa::Type::f16;
  const bool selects = instruction.sdwa || instruction.op_sel != 0 || instruction.encoding == isa::Encoding::vop3p;
  return is_narrow && !selects ? low_half : both_halves;
}

uint16_t effects_of(const isa::Instruction& instruction, const analysis::Step& summary) {
  constexpr analysis::Range scc = analysis::range(analysis::scc_number);
  const auto when = [](bool holds, FlowStep::Effect effect) { return holds ? effect : 0; };
  return FlowStep::is_instruction | peculiarity_of(*instruction.opcode).effects |
         when(summary.is(analysis::is::valu), FlowStep::is_vector_alu) |
         when(summary.writes_to(analysis::scalar_registers), FlowStep::writes_scalar) |
         when(summary.reads_from(scc), FlowStep::reads_scc) | when(summary.writes_to(scc), FlowStep::writes_scc) |
         when(summary.is(analysis::is::reads_m0), FlowStep::reads_m0) |
         when(summary.is(analysis::is::writes_m0), FlowStep::writes_m0) |
         when(summary.writes[0] == analysis::m0 && !instruction.has(Trait::merges), FlowStep::sets_m0) |
         when(summary.is(analysis::is::m0_limited), FlowStep::is_limited_by_m0);
}

}  // namespace

LinkedMentions link_mentions(const Pass& pass) {
  LinkedMentions linked;
  linked.reserve(pass.mentions.size());
  for (const auto& [section, offset, reg] : pass.mentions) {
    linked.emplace_back(pass.object.sections[section].address + offset, reg);
  }
  constexpr auto address = &LinkedMentions::value_type::first;
  if (!std::ranges::is_sorted(linked, {}, address)) std::ranges::stable_sort(linked, {}, address);
  return linked;
}

class KernelFlow::Builder {
 public:
  Builder(KernelFlow& flow, const LinkedMentions& mentions)
      : flow_(flow), processor_(flow.kernel.pass.processor()), mentions_(mentions), next_mention_(mentions.begin()) {}

  void build(const CodeObject& object) {
    const Value& start = flow_.kernel.kernel.entry;
    const uint64_t entry = flow_.address_of(start.section, start.number);
    nodes_ = isa::trace_outline(processor_, flow_.image_, entry, std::bind_front(&Builder::visit, this),
                                isa::linkage_of(object, entry), &flow_.budget)
                 .nodes;
    bypass_calls();
    lay_out(reverse_post_order());
  }

 private:
  using Operands = std::span<const LinkedMentions::value_type>;

  void visit(const isa::Instruction& instruction) {
    const isa::Flow exit = isa::flow_of(instruction);
    flow_.memory_.add(exit == isa::Flow::next ? bytes_per_flow_step : bytes_per_flow_branch);
    flow_.budget.spend_work(exit == isa::Flow::next ? work_per_flow_step : work_per_flow_branch);
    if (exit == isa::Flow::call) calls_[visited_.size()] = instruction.next_address();
    if (exit == isa::Flow::leave) leaves_.insert(visited_.size());

    const analysis::Step summary = analysis::summarise(processor_, instruction);
    FlowStep& step = visited_.emplace_back(FlowStep{.address = static_cast<uint32_t>(instruction.address),
                                                    .first_use = static_cast<uint32_t>(flow_.uses_.size()),
                                                    .effects = effects_of(instruction, summary)});
    if (exit == isa::Flow::fork || exit == isa::Flow::join) step.effects |= FlowStep::writes_scalar;
    flow_.may_skip_vectors |= (peculiarity_of(*instruction.opcode).flags & Peculiarity::skips) != 0;
    if (summary.is(analysis::is::setreg)) note_mode(instruction, step);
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
    if (mode_gpr_indexing.get(set) != 0) step.effects |= FlowStep::starts_indexing;
    flow_.may_skip_vectors |= isa::mode::vskip.get(set) != 0;
  }

  void note_counters(const isa::Instruction& instruction, const analysis::Step& summary, FlowStep& step) const {
    namespace is = analysis::is;
    if (instruction.dst && summary.is(is::vmem)) step.pending |= 1 << isa::vmcnt;
    if (instruction.dst && summary.is(is::smem | is::lds | is::gds | is::flat)) step.pending |= 1 << isa::lgkmcnt;
    if (!summary.is(is::wait)) return;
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
    for (const isa::Field& field : instruction.form->fields()) {
      const isa::Operand& operand = isa::operand_in(instruction, field.slot);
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

  Use describe(const isa::Instruction& instruction, Register reg, bool is_result, Operands sources) const {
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
    if ((peculiarity_of(*instruction.opcode).flags & Peculiarity::reads_result) != 0) read = both_halves;
    const bool is_mask = starts_alike(instruction.mask_dst, reg);
    return {reg, true, static_cast<Halves>(read), is_mask ? both_halves : halves_replaced(processor_, instruction)};
  }

  template <class Next>
  std::vector<bool> reached_from(std::vector<unsigned> pending, Next next) const {
    std::vector<bool> reached(nodes_.size());
    while (!pending.empty()) {
      const unsigned node = pending.back();
      pending.pop_back();
      if (reached[node]) continue;
      reached[node] = true;
      std::ranges::copy(next(node), std::back_inserter(pending));
    }
    return reached;
  }

  bool ends_with(const isa::Outline::Node& node, const auto& steps) const {
    return node.first != node.end && steps.contains(node.end - 1);
  }

  void bypass_calls() {
    drafts_.resize(nodes_.size());
    std::map<uint64_t, unsigned> by_address;
    std::vector<unsigned> callees;
    std::vector<bool> follows_call(nodes_.size());
    for (unsigned index = 0; index < nodes_.size() && !calls_.empty(); ++index) {
      by_address[nodes_[index].address] = index;
    }
    for (unsigned index = 0; index < nodes_.size(); ++index) {
      FlowBlock& draft = drafts_[index];
      draft.successors = std::move(nodes_[index].successors);
      if (!ends_with(nodes_[index], calls_)) continue;
      const auto after = by_address.find(calls_[nodes_[index].end - 1]);
      if (after != by_address.end()) {
        follows_call[*(draft.after_call = after->second)] = true;
        std::erase(draft.successors, after->second);
      }
      std::ranges::copy(draft.successors, std::back_inserter(callees));
      if (draft.after_call) draft.successors.push_back(*draft.after_call);
    }
    // A jump that the kernel can reach without a call is no return, wherever it goes.
    const std::vector<bool> is_own = reached_from({0}, [&](unsigned node) {
      const FlowBlock& draft = drafts_[node];
      return std::span(draft.successors)
          .last(ends_with(nodes_[node], calls_) ? (draft.after_call ? 1 : 0) : draft.successors.size());
    });
    for (unsigned index = 0; index < nodes_.size(); ++index) {
      if (is_own[index] || !ends_with(nodes_[index], leaves_)) continue;
      drafts_[index].returns =
          std::erase_if(drafts_[index].successors, [&](unsigned next) { return follows_call[next]; }) != 0;
    }
    const std::vector<bool> in_callee =
        reached_from(std::move(callees), [&](unsigned node) { return std::span(drafts_[node].successors); });
    for (unsigned index = 0; index < nodes_.size(); ++index) drafts_[index].in_callee = in_callee[index];
  }

  /// The later node is followed first, which keeps the order of the outline where there are no calls.
  std::vector<unsigned> reverse_post_order() const {
    std::vector<unsigned> order;
    std::vector<bool> seen(nodes_.size());
    for (std::vector<std::pair<unsigned, bool>> stack{{0, false}}; !stack.empty();) {
      const auto [node, is_finished] = stack.back();
      stack.pop_back();
      if (is_finished) order.push_back(node);
      if (seen[node]) continue;
      seen[node] = true;
      stack.emplace_back(node, true);
      const size_t first_successor = stack.size();
      for (const unsigned successor : drafts_[node].successors) stack.emplace_back(successor, false);
      std::sort(stack.begin() + first_successor, stack.end());
    }
    std::ranges::reverse(order);
    return order;
  }

  void lay_out(const std::vector<unsigned>& order) {
    std::vector<unsigned> places(nodes_.size());
    flow_.steps.reserve(launch + 1 + order.size() + visited_.size());
    flow_.steps.resize(launch + 1);
    for (const unsigned node : order) {
      const unsigned index = places[node] = flow_.blocks.size();
      FlowBlock& block = flow_.blocks.emplace_back(std::move(drafts_[node]));
      block.head = flow_.steps.size();
      flow_.steps.push_back({.block = index});
      for (unsigned step = nodes_[node].first; step < nodes_[node].end; ++step) {
        flow_.by_address_.emplace_back(visited_[step].address, flow_.steps.size());
        flow_.steps.emplace_back(visited_[step]).block = index;
      }
      block.end = flow_.steps.size();
    }
    if (!std::ranges::is_sorted(flow_.by_address_)) std::ranges::sort(flow_.by_address_);
    for (unsigned index = 0; index < flow_.blocks.size(); ++index) {
      FlowBlock& block = flow_.blocks[index];
      for (unsigned& next : block.successors) flow_.blocks[next = places[next]].predecessors.push_back(index);
      if (block.after_call) flow_.after_calls_.push_back(*block.after_call = places[*block.after_call]);
      if (block.returns) flow_.returns_.push_back(index);
    }
  }

  KernelFlow& flow_;
  const Processor& processor_;
  const LinkedMentions& mentions_;
  LinkedMentions::const_iterator next_mention_;
  std::vector<FlowStep> visited_;
  std::map<unsigned, uint64_t> calls_;  ///< the address after each, by its place in `visited_`
  std::set<unsigned> leaves_;
  std::vector<isa::Outline::Node> nodes_;
  std::vector<FlowBlock> drafts_;  ///< by node
};

KernelFlow::KernelFlow(const ShortKernel& kernel, const LinkedMentions& mentions, const CodeObject& object)
    : kernel(kernel), budget(kernel.pass.session.budget), memory_(budget) {
  uint64_t end = 0;
  for (const Section& section : kernel.pass.object.sections) {
    if (section.kind == Section::Kind::text && !section.bytes.empty()) {
      end = std::max(end, section.address + section.bytes.size());
    }
  }
  image_ = object.image().first(end);
  Builder(*this, mentions).build(object);
}

isa::Instruction KernelFlow::instruction_of(const FlowStep& step) const {
  budget.spend_work(work_per_flow_step);
  return isa::decode(kernel.pass.processor(), image_.subspan(step.address), step.address).value();
}

uint32_t KernelFlow::address_of(int section, uint32_t offset) const {
  return kernel.pass.object.sections[section].address + offset;
}

std::span<const std::pair<uint32_t, Position>> KernelFlow::positions_in(const Stretch& code) const {
  const auto bound = [&](uint32_t offset) {
    return std::ranges::lower_bound(by_address_, std::pair(address_of(code.section, offset), Position{0}));
  };
  return {bound(code.start), bound(code.end)};
}

}  // namespace gcnkit::as
