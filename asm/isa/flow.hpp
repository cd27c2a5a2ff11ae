#pragma once

#include <optional>

#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

inline Flow flow_of(const Instruction& instruction) { return instruction.opcode->flow; }

/// Whether a branch is taken, if it is one on SCC and that is known.
inline std::optional<bool> branches_on(const Instruction& instruction, std::optional<bool> scc) {
  if (!scc || !instruction.has(Trait::reads_scc)) return std::nullopt;
  return *scc == instruction.has(Trait::taken_if_set);
}

}  // namespace gcnkit::isa
