#include "emulator/cpu/bytecode.hpp"

#include <algorithm>
#include <unordered_map>

#include "asm/isa/allocation.hpp"
#include "emulator/lifter/lift.hpp"
#include "emulator/lifter/pacing.hpp"
#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::cpu {
namespace {

using OperandKind = isa::Operand::Kind;

/// Whether its row works out register numbers, or may take a constant for more than its bits.
bool needs_own_operands(const InstructionForm& form) {
  const isa::Instruction& instruction = form.instruction;
  return instruction.has(Trait::relative_source, Trait::relative_result, Trait::sets_index_mode) ||
         (form.indexing != 0 && instruction.has(Trait::vector_alu)) || instruction.opcode->flow == isa::Flow::fork ||
         instruction.opcode->flow == isa::Flow::join;
}

bool needs_own_address(const isa::Instruction& instruction) {
  const isa::Flow flow = instruction.opcode->flow;
  return instruction.has(Trait::gets_pc) || flow == isa::Flow::call || flow == isa::Flow::fork ||
         flow == isa::Flow::join;
}

/// A swizzle's offset is its pattern, and two equal offsets make one access.
bool needs_own_offset(const isa::Instruction& instruction) {
  if (instruction.has(Trait::two_addresses)) return instruction.offset >> 8 == (instruction.offset & 0xff);
  return instruction.has(Trait::permutes_lanes) && !instruction.data[0];
}

/// The interpreter knows where a branch leads, and no access is ever in flight.
bool ignores_immediate(const isa::Instruction& instruction) {
  return instruction.has(Trait::branches, Trait::short_immediate, Trait::short_constant);
}

class BytecodeWriter {
 public:
  BytecodeWriter(const lifter::Program& program, Bytecode& code) : program_(program), code_(code) {}

  void add(const isa::Instruction& instruction, unsigned indexing, bool is_paced) {
    Step& step = code_.steps.emplace_back();
    step.pc = static_cast<int32_t>(instruction.address - program_.entry);
    step.offset = instruction.offset;
    InstructionForm form{instruction, indexing, !needs_own_offset(instruction), is_paced};
    isa::Instruction& general = form.instruction;
    general.words = general.prefix = 0;
    if (form.takes_offset) general.offset = 0;
    if (!needs_own_address(instruction)) {
      general.address = general.size = 0;
      if (ignores_immediate(instruction)) general.simm16 = 0;
    }
    place_operands(form, step);
    code_.step_forms.push_back(number_of(form, instruction));
  }

 private:
  void place_operands(InstructionForm& form, Step& step) {
    isa::Instruction& i = form.instruction;
    const bool is_placed = !needs_own_operands(form);
    unsigned slot = 0;
    for (isa::Operand* operand : {&i.dst, &i.mask_dst, &i.src[0], &i.src[1], &i.src[2], &i.vaddr, &i.sbase, &i.soffset,
                                  &i.data[0], &i.data[1]}) {
      const bool is_vector = operand->kind == OperandKind::vgpr || operand->kind == OperandKind::agpr;
      const unsigned index = lifter::vector_index(program_, *operand);
      // An index may lead from an operand to any register of its kind.
      const unsigned reach =
          is_placed ? operand->dwords
                    : std::max<unsigned>(operand->dwords, isa::allocated_vgprs(*program_.processor, program_.rsrc1));
      if (is_vector) code_.vector_registers = std::max(code_.vector_registers, index + reach);
      // A packed or a matrix instruction repeats a constant in ways of its own. To any other it is like an SGPR.
      const bool is_constant =
          operand->kind == OperandKind::constant && operand->dwords <= 2 && i.encoding != isa::Encoding::vop3p;
      if (!is_placed || !(is_vector || is_constant || operand->kind == OperandKind::sgpr)) continue;
      step.places.at(slot) =
          static_cast<int32_t>(is_vector     ? sizeof(RegisterFile) + index * sizeof(Lanes)
                               : is_constant ? place_of_constant(operand->bits)
                                             : offsetof(RegisterFile, scalars) + index * sizeof(uint32_t));
      operand->kind = is_vector ? OperandKind::vgpr : OperandKind::sgpr;
      operand->index = first_placed + slot++ * placed_span;
      operand->bits = 0;
    }
  }

  size_t place_of_constant(uint64_t bits) {
    const auto [entry, is_new] = constants_.try_emplace(bits, constants_.size());
    if (is_new) code_.constants.push_back(bits);
    return -(entry->second + 1) * sizeof bits;
  }

  unsigned number_of(const InstructionForm& form, const isa::Instruction& use) {
    const isa::Instruction& general = form.instruction;
    std::vector<unsigned>& alike = forms_[general.address << 16 | general.opcode->index];
    const auto found = std::ranges::find_if(alike, [&](unsigned number) { return code_.forms[number] == form; });
    if (found != alike.end()) return *found;
    code_.forms.push_back(form);
    code_.first_uses.push_back(&use);
    return alike.emplace_back(code_.forms.size() - 1);
  }

  const lifter::Program& program_;
  Bytecode& code_;
  std::unordered_map<uint64_t, size_t> constants_;
  std::unordered_map<uint64_t, std::vector<unsigned>> forms_;
};

}  // namespace

Bytecode::Bytecode(const lifter::Source& source)
    : vector_registers(isa::allocated_vgprs(*source.program.processor, source.program.rsrc1)) {
  lifter::Refusals refusals(source.program);
  const std::vector<unsigned> at_start = lifter::indexing_of_blocks(source.flow, refusals);
  refusals.throw_if_any();
  const std::set<uint64_t> paced = lifter::paced_writes(source);
  BytecodeWriter writer(source.program, *this);
  for (unsigned index = 0; const isa::Block& block : source.flow.blocks) {
    unsigned indexing = at_start[index++];
    for (const isa::Instruction& instruction : block.instructions) {
      writer.add(instruction, indexing, paced.contains(instruction.address));
      indexing = lifter::indexing_after(instruction, indexing);
    }
  }
}

}  // namespace gcnkit::cpu
