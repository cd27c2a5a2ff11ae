#include "asm/disassembler/kernel_survey.hpp"

#include <bitset>

#include "asm/isa/control_flow.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::dis {
namespace {

/// What an instruction does with the address of the arguments.
struct PointerStep {
  analysis::Step step;
  analysis::Range copied{};  ///< the source, if it is a move between SGPRs
  std::optional<KernelSurvey::Load> load{};
};

/// The SGPRs that hold the low half of that address on every path. Kernels mask the high half, to no effect.
using Holders = std::bitset<analysis::register_count>;

PointerStep pointer_step_of(const Processor& processor, const isa::Instruction& instruction) {
  PointerStep result{analysis::summarise(processor, instruction)};
  if (instruction.has(Trait::scalar_move)) result.copied = result.step.reads[analysis::Step::src0];
  const bool is_plain_load = instruction.encoding == isa::Encoding::smem && instruction.dst && !instruction.data[0] &&
                             instruction.sbase.dwords == 2 && !instruction.soffset && instruction.offset >= 0;
  if (is_plain_load) result.load = {static_cast<uint32_t>(instruction.offset), 4U * instruction.dst.dwords};
  return result;
}

void follow_pointer(const PointerStep& each, Holders& holders) {
  const bool copies = !each.copied.empty() && holders[each.copied.first];
  for (const analysis::Range written : each.step.writes) {
    for (unsigned number = written.first; number < written.end; ++number) holders.reset(number);
  }
  if (copies) holders.set(each.step.writes[0].first);
}

std::map<uint64_t, KernelSurvey::Load> find_argument_loads(const isa::Outline& outline,
                                                           const std::vector<PointerStep>& steps, unsigned pointer,
                                                           Budget& budget) {
  std::vector<Holders> after(outline.nodes.size(), ~Holders());
  std::map<uint64_t, KernelSurvey::Load> loads;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    budget.spend_work(16 * steps.size());
    loads.clear();
    for (size_t index = 0; index < after.size(); ++index) {
      const isa::Outline::Node& node = outline.nodes[index];
      Holders holders = index == 0 ? Holders().set(pointer) : ~Holders();
      for (const unsigned predecessor : node.predecessors) holders &= after[predecessor];
      for (const PointerStep& each : std::span(steps).subspan(node.first, node.end - node.first)) {
        if (each.load && holders[each.step.reads[analysis::Step::base].first]) loads[each.step.place] = *each.load;
        follow_pointer(each, holders);
      }
      has_changed |= std::exchange(after[index], holders) != holders;
    }
  }
  return loads;
}

}  // namespace

KernelSurvey::KernelSurvey(const CodeObject& object, const KernelInfo& kernel, Budget& budget) {
  const Processor& processor = *object.target().processor;
  std::vector<PointerStep> steps;
  Claim memory(budget);
  const auto visit = [&](const isa::Instruction& instruction) {
    memory.add(2 * sizeof(PointerStep) + (instruction.opcode->flow == isa::Flow::next ? 0 : 8 * sizeof(Holders)));
    analysis::count_registers(processor, steps.emplace_back(pointer_step_of(processor, instruction)).step, use);
    const bool is_relative = instruction.has(Trait::relative_source, Trait::relative_result);
    hides_scalars |= is_relative && instruction.has(Trait::scalar);
    hides_vectors |= (is_relative && !instruction.has(Trait::scalar)) || instruction.has(Trait::starts_indexing);
  };
  const isa::Outline outline = isa::trace_outline(processor, object.image(), kernel.entry_address, visit,
                                                  isa::linkage_of(object, kernel.entry_address), &budget);
  for (const isa::Outline::Node& node : outline.nodes) {
    if (node.first != node.end) blocks.emplace_back(node.address, steps[node.end - 1].step.place + 4);
    hides_vectors |= node.is_open;
    hides_scalars |= node.is_open;
  }
  const uint16_t properties = kernel.descriptor.kernel_code_properties;
  if (isa::enabled(properties, isa::UserSgpr::kernarg_segment_ptr)) {
    argument_loads = find_argument_loads(outline, steps,
                                         isa::first_register(properties, isa::UserSgpr::kernarg_segment_ptr), budget);
  }
}

}  // namespace gcnkit::dis
