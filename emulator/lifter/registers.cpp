#include "emulator/lifter/registers.hpp"

#include "asm/isa/allocation.hpp"
#include "asm/isa/features.hpp"

namespace gcnkit::lifter {

// Where the hardware too has one file, a VGPR at or past the first AGPR is another name for an AGPR.
unsigned vector_index(const Program& program, const isa::Operand& operand) {
  constexpr unsigned past_the_vgprs = 256;
  if (operand.kind != isa::Operand::Kind::agpr) return operand.index;
  const Processor& processor = *program.processor;
  return operand.index +
         (has(processor, Feature::unified_vgprs) ? isa::first_agpr(processor, program.rsrc3) : past_the_vgprs);
}

ir::Value Registers::variable(File file, U32 index) {
  ir::Value& place = variables_[{file, ir::known(index.value).value()}];
  if (place == nullptr) {
    const bool boolean = file == File::mask || file == File::scc;
    place = ir::variable(boolean ? ir::Type::i1 : ir::Type::i32, file == File::mask || file == File::vector);
  }
  return place;
}

}  // namespace gcnkit::lifter
