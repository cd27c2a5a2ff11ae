// The registers that the assembler numbers: those of names, of the prologue and of translations.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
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
  uint32_t scope_end = UINT32_MAX;                     ///< the first variable that is declared after its scope
  std::optional<uint16_t> local_of{}, parameter_of{};  ///< the subroutine whose own it is
  bool is_fixed = false;                               ///< The hardware fills it.
  bool is_by_hand = false;     ///< It is used where nothing is inserted, as under .waits manual.
  bool is_outer_link = false;  ///< It holds a return address while another function is called.
  bool is_even = false;        ///< It must start at an even register.
  bool needs_next = false;     ///< The register after it must be allocated too.
};

/// A register operand of an instruction that names a variable. An instruction's are kept in the order of its text.
struct Mention {
  int section;
  uint32_t offset;
  Register reg;
};

/// What the calls of one subroutine do, besides their jump.
struct CallPlan {
  struct Parameter {
    RegisterSet in, out;     ///< the registers of the tuple whose values go in, and those whose values come out
    bool is_shared = false;  ///< It is the variable that every call passes, and so needs no moves.
  };

  std::vector<Parameter> parameters;
  bool changes_exec = false;
  bool reads_other_lanes = false;  ///< It may read lanes that are not active at the call.
};

/// What a kernel's linked code has shown, for the sweeps that follow.
struct RegisterPlan {
  PerFile<RegisterSet> of_callees{};
  bool callees_use_flat_scratch = false;
  std::vector<CallPlan> calls;  ///< one for each subroutine
  bool calls_are_near = false;
  std::set<size_t> needed_keeps;  ///< the numbers of the keeps that need a save
  std::vector<uint16_t> firsts;   ///< the first register of each of the kernel's variables
  size_t mention_count = 0;       ///< how many mentions there were when `firsts` were chosen
  uint32_t scratch_bytes = 0;     ///< what its accesses to scratch need
  bool is_final = false;
};

}  // namespace gcnkit::as
