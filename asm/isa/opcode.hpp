// What is known of an opcode apart from its operands. Code asks for a trait, and never looks at how a mnemonic is
// spelt: the build works the traits out once, from LLVM's descriptions and from the table in traits.def.
#pragma once

#include <cstdint>
#include <string_view>

#include "asm/support/enum_set.hpp"

namespace gcnkit::isa {

/// Where a wave goes after an instruction.
enum class Flow : uint8_t {
  next,
  jump,    ///< to branch_target()
  branch,  ///< to branch_target() or the next instruction
  call,    ///< elsewhere, and in time back to the next instruction
  leave,   ///< to an address in a register
  fork,    ///< Its lanes go to a target, to the next instruction, or to each in turn.
  join,    ///< to the next instruction, or to where a fork left some lanes
  end,
};

/// Whether control may reach the next instruction.
constexpr bool falls_through(Flow flow) { return flow != Flow::end && flow != Flow::jump && flow != Flow::leave; }

enum class Trait : uint8_t {
#define TRAIT(name, pattern) name,
#include "asm/isa/traits.def"
#undef TRAIT
  count,
};

struct Opcode {
  /// The target's own spelling, with no _e32, _e64, _dpp or _sdwa.
  std::string_view mnemonic;
  /// The same meaning has the same name on every generation, gfx9's where it has one: gfx7's v_add_i32 and gfx8's
  /// v_add_u32 are "v_add_co_u32".
  std::string_view name;
  /// Its place in opcodes(), for tables of one's own.
  uint16_t index = 0;
  Flow flow = Flow::next;
  EnumSet<Trait> traits{};

  /// Whether it has any of these.
  template <class... Traits>
  constexpr bool has(Traits... any) const {
    return (traits.contains(any) || ...);
  }
};

/// The opcode that gfx9 spells so, or else the one that an older processor does. A suffix such as _e32 is ignored. For
/// a word that is no mnemonic, the result has no name and no traits.
const Opcode& find_opcode(std::string_view mnemonic);

}  // namespace gcnkit::isa

namespace gcnkit {
using isa::Trait;
}
