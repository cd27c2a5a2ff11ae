#pragma once

#include <cstdint>
#include <optional>

#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

/// Where a wave goes after an instruction.
enum class Flow : uint8_t {
  next,
  jump,    ///< to branch_target()
  branch,  ///< to branch_target() or the next instruction
  call,    ///< elsewhere, and in time back to the next instruction
  leave,   ///< to an address in a register
  fork,    ///< its lanes go to a target, to the next instruction, or to each in turn
  join,    ///< to the next instruction, or to where a fork left some lanes
  end,
};

inline Flow flow_of(const Instruction& instruction) {
  if (instruction.encoding > Encoding::sopp) return Flow::next;
  const std::string_view name = instruction.name();
  if (name.ends_with("_fork")) return Flow::fork;
  if (name == "s_cbranch_join") return Flow::join;
  if (instruction.opcode->has(Opcode::branches)) {
    return name == "s_branch" ? Flow::jump : name == "s_call_b64" ? Flow::call : Flow::branch;
  }
  if (name == "s_swappc_b64") return Flow::call;
  if (name == "s_setpc_b64" || name.starts_with("s_rfe")) return Flow::leave;
  return name.starts_with("s_endpgm") ? Flow::end : Flow::next;
}

/// Whether a branch is taken, if it is one on SCC and that is known.
inline std::optional<bool> branches_on(const Instruction& instruction, std::optional<bool> scc) {
  if (!scc || !instruction.opcode->has(Opcode::reads_scc)) return std::nullopt;
  return *scc == (instruction.name() == "s_cbranch_scc1");
}

}  // namespace gcnkit::isa
