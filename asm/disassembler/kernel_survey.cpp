#include "asm/disassembler/kernel_survey.hpp"

#include <set>

#include "asm/analysis/copies.hpp"
#include "asm/isa/control_flow.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::dis {
namespace {

using Loads = std::map<uint64_t, KernelSurvey::Load>;

bool is_plain_load(const isa::Instruction& instruction) {
  return instruction.encoding == isa::Encoding::smem && instruction.dst && !instruction.data[0] &&
         instruction.sbase.dwords == 2 && !instruction.soffset && instruction.offset >= 0;
}

/// Only the low half of the address is followed, since kernels mask the high half to no effect.
void keep_loads_through(unsigned pointer, const isa::Outline& outline, std::span<const analysis::Step> steps,
                        Loads& loads, Budget& budget) {
  std::vector<analysis::Copies> copies = analysis::find_copies(outline, steps, pointer, budget);
  for (size_t index = 0; index < copies.size(); ++index) {
    const isa::Outline::Node& node = outline.nodes[index];
    for (const analysis::Step& step : steps.subspan(node.first, node.end - node.first)) {
      if (step.is(analysis::is::smem) && !copies[index].sgprs[step.reads[analysis::Step::base].first]) {
        loads.erase(step.place);
      }
      copies[index].follow(step);
    }
  }
}

}  // namespace

KernelSurvey::KernelSurvey(const CodeObject& object, const KernelInfo& kernel, Budget& budget) {
  namespace is = analysis::is;
  constexpr uint64_t bytes_per_branch = 768;
  const Processor& processor = *object.target().processor;
  std::vector<analysis::Step> steps;
  std::set<uint64_t> after_calls;
  Loads loads;
  Claim memory(budget);
  const auto visit = [&](const isa::Instruction& instruction) {
    memory.add(2 * sizeof(analysis::Step) + (instruction.opcode->flow == isa::Flow::next ? 0 : bytes_per_branch));
    const analysis::Step& step = steps.emplace_back(analysis::summarise(processor, instruction));
    analysis::count_registers(processor, step, use);
    const bool is_relative = instruction.has(Trait::relative_source, Trait::relative_result);
    hides_scalars |= is_relative && instruction.has(Trait::scalar);
    hides_vectors |= (is_relative && !instruction.has(Trait::scalar)) || instruction.has(Trait::starts_indexing);
    may_use_lds |= step.is(is::lds | is::flat | is::load_to_lds) && !step.has(Trait::touches_no_lds);
    if (step.calls()) after_calls.insert(instruction.next_address());
    if (is_plain_load(instruction)) {
      loads[instruction.address] = {static_cast<uint32_t>(instruction.offset), 4U * instruction.dst.dwords};
    }
  };
  const isa::Outline outline = isa::trace_outline(processor, object.image(), kernel.entry_address, visit,
                                                  isa::linkage_of(object, kernel.entry_address), &budget);
  for (const isa::Outline::Node& node : outline.nodes) {
    if (node.first != node.end) blocks.emplace_back(node.address, steps[node.end - 1].place + 4);
    hides_vectors |= node.is_open;
    hides_scalars |= node.is_open;
    may_use_lds |= node.is_open;
    if (!node.is_computed || (node.exit != isa::Flow::leave && node.exit != isa::Flow::call)) continue;
    for (const unsigned next : std::span(node.successors).first(node.successors.size() - node.guesses)) {
      if (!after_calls.contains(outline.nodes[next].address)) jump_targets.insert(outline.nodes[next].address);
    }
  }
  scratch = analysis::find_scratch_use(processor, object.image(), kernel.descriptor, outline, steps, budget);
  const uint16_t properties = kernel.descriptor.kernel_code_properties;
  if (isa::enabled(properties, isa::UserSgpr::kernarg_segment_ptr)) {
    keep_loads_through(isa::first_register(properties, isa::UserSgpr::kernarg_segment_ptr), outline, steps, loads,
                       budget);
    argument_loads = std::move(loads);
  }
}

}  // namespace gcnkit::dis
