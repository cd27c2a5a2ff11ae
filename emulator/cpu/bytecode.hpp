// A kernel as the interpreter runs it.
//
// LLVM takes long over each instruction of a kernel, but a long kernel has few *forms* of instruction: what is left of
// one without its register numbers, its constants and its offset. So only the forms are compiled, from the same rows as
// a whole kernel is, each into a small function, its *handler*. The registers are in memory, and an instruction becomes
// a *step*, which tells a handler where its operands are.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cpu {

/// A wave's registers. The vector registers follow this in memory, and the kernel's constants come before it.
struct alignas(64) RegisterFile {
  std::array<uint32_t, isa::reg::scalar_count + 16> scalars;  ///< A wide operand may start at the last one.
  std::array<uint32_t, 64> hardware;
  uint32_t scc;
  // These describe the present turn of a loop.
  uint32_t had_effect;  ///< on memory or on other waves
  uint32_t slept;
};

struct Step;
/// Returns whether a branch is taken, or how far from the kernel's entry a jump leads.
using Handler = uint64_t (*)(WorkerContext*, RegisterFile*, const Step*);

struct Step {
  Handler handler = nullptr;
  int32_t pc = 0;
  int32_t offset = 0;
  std::array<int32_t, 6> places{};  ///< of the operands, in bytes from the RegisterFile
};

/// In a form, the operand whose place is Step::places[n] starts at register first_placed + n * placed_span.
inline constexpr unsigned first_placed = 1024;
inline constexpr unsigned placed_span = 64;

struct InstructionForm {
  bool operator==(const InstructionForm&) const = default;

  isa::Instruction instruction;
  unsigned indexing = 0;      ///< as lifter::indexing_after() gives it
  bool takes_offset = false;  ///< from its step
  bool is_paced = false;      ///< as lifter::paced_writes() says
};

struct Bytecode {
  /// Throws Error.
  explicit Bytecode(const lifter::Source& source);

  std::vector<InstructionForm> forms;
  std::vector<const isa::Instruction*> first_uses;  ///< of the forms
  std::vector<Step> steps;  ///< for the instructions of each block in turn, with no handlers yet
  std::vector<unsigned> step_forms;
  std::vector<uint64_t> constants;  ///< The first is the nearest to the RegisterFile.
  unsigned vector_registers = 0;
};

}  // namespace gcnkit::cpu
