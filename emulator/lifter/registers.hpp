#pragma once

#include <map>
#include <utility>

#include "asm/isa/instruction.hpp"
#include "emulator/lifter/program.hpp"
#include "emulator/lifter/value.hpp"

namespace gcnkit::lifter {

/// Where the vector registers that no program can name begin.
inline constexpr unsigned first_temporary = 512;

/// The place of a VGPR or an AGPR in the one file that holds both kinds.
unsigned vector_index(const Program& program, const isa::Operand& operand);

/// Where a wave's registers are kept. Here each is a variable (ir::variable), which LLVM later puts in SSA form, so no
/// register file exists when the kernel runs. The interpreter of `cpu` derives a class that keeps them in memory.
class Registers {
 public:
  /// A mask is the pair of scalars at its index, as one Boolean a lane.
  enum class File : uint8_t { scalar, mask, vector, hardware, scc };

  virtual ~Registers() = default;

  /// Whether an index may be one that is only known when the kernel runs.
  virtual bool are_in_memory() const { return false; }
  virtual ir::Value load(File file, U32 index) { return ir::load(variable(file, index)); }
  virtual void store(File file, U32 index, ir::Value value) { ir::store(variable(file, index), value); }
  /// The immediate offset of a memory instruction.
  virtual U32 offset(const isa::Instruction& instruction) { return instruction.offset; }

 private:
  ir::Value variable(File file, U32 index);

  std::map<std::pair<File, uint64_t>, ir::Value> variables_;
};

}  // namespace gcnkit::lifter
