// The registers that the assembler numbers: those of names, of the prologue and of translations.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <set>
#include <vector>

#include "asm/assembler/language/symbols.hpp"
#include "asm/isa/operand_rules.hpp"

namespace gcnkit::as {

using RegisterSet = std::bitset<isa::max_registers>;

inline RegisterSet bits_of(Register reg) { return ~RegisterSet() >> (isa::max_registers - reg.count) << reg.first; }

inline unsigned first_after(const RegisterSet& registers) {
  unsigned end = registers.any() ? registers.size() : 0;
  while (end != 0 && !registers[end - 1]) --end;
  return end;
}

inline constexpr RegisterFile allocated_files[] = {RegisterFile::vgpr, RegisterFile::sgpr, RegisterFile::agpr};

constexpr bool is_allocated(RegisterFile file) { return file >= RegisterFile::vgpr && file <= RegisterFile::agpr; }

template <class T>
struct PerFile : std::array<T, std::size(allocated_files)> {
  T& of(RegisterFile file) { return (*this)[static_cast<int>(file) - 1]; }
  const T& of(RegisterFile file) const { return (*this)[static_cast<int>(file) - 1]; }
};

/// A tuple that moves as a whole. Variables are numbered from 1 as they are declared.
struct Variable {
  Register reg{};  ///< where it lies in this sweep
  Place place{};
  uint32_t scope_end = UINT32_MAX;  ///< the first variable that is declared after its scope
  bool is_fixed = false;            ///< The hardware fills it.
  bool is_by_hand = false;          ///< It is used where nothing is inserted, as under .waits manual.
  bool is_even = false;             ///< It must start at an even register.
  bool needs_next = false;          ///< The register after it must be allocated too.
};

/// A register operand of an instruction that names a variable. An instruction's are kept in the order of its text.
struct Mention {
  int section;
  uint32_t offset;
  Register reg;
};

/// What a kernel's linked code has shown, for the sweeps that follow.
struct RegisterPlan {
  PerFile<RegisterSet> of_callees{};
  bool callees_use_flat_scratch = false;
  std::set<size_t> needed_keeps;  ///< the numbers of the keeps that need a save
  std::vector<uint16_t> firsts;   ///< the first register of each of the kernel's variables
  size_t mention_count = 0;       ///< how many mentions there were when `firsts` were chosen
  bool is_final = false;
};

}  // namespace gcnkit::as
