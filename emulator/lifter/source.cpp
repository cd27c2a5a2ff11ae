#include "emulator/lifter/source.hpp"

#include <algorithm>

#include "asm/support/bytes.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::lifter {
namespace {

/// The cost stands for the time that LLVM would take, in which an access, with its range check, counts as many
/// instructions.
bool pays_to_optimise(const Source& source) {
  constexpr size_t cost_of_access = 10, most_with_loops = 8000, most_without = 3500;
  size_t cost = 0;
  for (const isa::Block& block : source.flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      cost += instruction.encoding >= isa::Encoding::ds ? cost_of_access : 1;
    }
  }
  return source.has_loop() ? cost <= most_with_loops : cost <= most_without && !source.shape.few_waves;
}

}  // namespace

Shape Shape::of(Dim3 grid, Dim3 group, uint32_t lds_bytes, const Processor& processor) {
  constexpr uint64_t few = 16;
  return {.group = group,
          .whole_groups = grid.x % group.x == 0 && grid.y % group.y == 0 && grid.z % group.z == 0,
          .lds_bytes = static_cast<uint32_t>(align_up(lds_bytes, processor.lds_granule())),
          .few_waves = detail::group_counts(grid, group).volume() * detail::waves_in(group) <= few};
}

Source::Source(const Program& program, const Shape& shape)
    : object(program.object != nullptr ? std::make_shared<CodeObject>(*program.object) : nullptr),
      program(program),
      shape(shape),
      flow(isa::trace_control_flow(*program.processor, program.image, program.entry, program.linkage())),
      worth_optimising(pays_to_optimise(*this)) {
  this->program.object = object.get();
}

bool Source::descriptors_fit() const {
  return object != nullptr && std::ranges::count(object->symbols(), "descriptors_fit", &SymbolInfo::name) != 0;
}

bool Source::has_loop() const {
  for (unsigned index = 0; const isa::Block& block : flow.blocks) {
    const bool branches = block.exit <= isa::Flow::branch;
    if (branches && std::ranges::any_of(block.successors, [&](unsigned next) { return next <= index; })) return true;
    ++index;
  }
  return false;
}

bool Source::has_pointer_at(uint32_t offset) const {
  return program.kernel != nullptr && std::ranges::any_of(program.kernel->arguments, [&](const ArgumentInfo& each) {
           return each.kind == ArgumentInfo::Kind::buffer && each.offset == offset;
         });
}

bool Source::any_instruction(const std::function<bool(const isa::Instruction&)>& matches) const {
  return std::ranges::any_of(flow.blocks,
                             [&](const isa::Block& block) { return std::ranges::any_of(block.instructions, matches); });
}

}  // namespace gcnkit::lifter
