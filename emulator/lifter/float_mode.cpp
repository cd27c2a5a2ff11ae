#include "emulator/lifter/float_mode.hpp"

#include <algorithm>

#include <llvm/IR/Function.h>

#include "asm/isa/counters.hpp"
#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"
#include "emulator/lifter/lift.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {
namespace {

using isa::HardwareField;
namespace mode = isa::mode;

/// Whether it reads fp32 denormals even in a mode that flushes them.
bool keeps_denormals(const Processor& processor, const isa::Instruction& instruction) {
  if (instruction.has(Trait::matrix)) return has(processor, Feature::matrix_keeps_denormals);
  return instruction.has(Trait::div_fmas) && !instruction.has(Trait::uses_f64);
}

/// The bits of MODE that an instruction may write.
uint32_t bits_set_by(const isa::Instruction& instruction) {
  if (instruction.has(Trait::sets_vskip)) return mode::vskip.put(1);
  if (instruction.opcode->flow == isa::Flow::fork) return mode::branch_depth.put(~0U);
  const HardwareField field(instruction.simm16);
  return instruction.has(Trait::sets_hardware_register) && field.id == HardwareField::mode ? field.mask() : 0;
}

bool writes_vskip(const isa::Instruction& instruction) { return mode::vskip.get(bits_set_by(instruction)) != 0; }

bool may_leave_vskip_set(const isa::Block& block) {
  const auto last = std::find_if(block.instructions.rbegin(), block.instructions.rend(), writes_vskip);
  return last != block.instructions.rend() &&
         (last->src[0].kind != isa::Operand::Kind::constant || last->src[0].bits != 0);
}

bool writes_m0(const isa::Instruction& instruction) {
  return instruction.dst.kind == isa::Operand::Kind::sgpr && instruction.dst.index == isa::reg::m0;
}

bool writes_m0_while_indexing(const Source& source) {
  Refusals refusals(source.program);  // Lifting reports them.
  const std::vector<unsigned> at_start = indexing_of_blocks(source.flow, refusals);
  for (unsigned index = 0; const isa::Block& block : source.flow.blocks) {
    unsigned indexing = at_start[index++];
    for (const isa::Instruction& instruction : block.instructions) {
      if (indexing != 0 && writes_m0(instruction)) return true;
      indexing = indexing_after(instruction, indexing);
    }
  }
  return false;
}

}  // namespace

FloatMode FloatMode::of(const Source& source, FlushSwitch flush_switch) {
  const uint32_t at_start = mode::at_launch(source.program.rsrc1);
  const bool changes = source.any_instruction(
      [](const isa::Instruction& each) { return (bits_set_by(each) & ~mode::vskip.put(1)) != 0; });
  const bool others_agree = !source.any_instruction([&](const isa::Instruction& each) {
    return keeps_denormals(*source.program.processor, each) ||
           (flush_switch == FlushSwitch::f32_and_f16 ? each.has(Trait::uses_f16, Trait::formatted)
                                                     : each.has(Trait::uses_f64));
  });
  const bool always_flushes = !changes && mode::denormals_32.get(at_start) == 0 && mode::round_32.get(at_start) == 0;
  const bool by_instruction = always_flushes && !others_agree && flush_switch == FlushSwitch::f32_and_f16;
  return {.device_flushes_f32 = (always_flushes && others_agree) || by_instruction,
          .by_instruction = by_instruction,
          .at_start = at_start,
          .changes = changes,
          .may_skip = source.any_instruction(writes_vskip),
          .skips_across_blocks = std::ranges::any_of(source.flow.blocks, may_leave_vskip_set),
          .rewrites_indexing = writes_m0_while_indexing(source)};
}

void FloatMode::apply_to(llvm::Function& function) const {
  if (!device_flushes_f32) return;
  function.addFnAttr("denormal-fp-math-f32", by_instruction ? "dynamic,dynamic" : "preserve-sign,preserve-sign");
}

}  // namespace gcnkit::lifter
