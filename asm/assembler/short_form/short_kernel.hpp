// A kernel in the short form, between .kernel and .end_kernel.
//
// Its prologue and the numbers of its registers depend on all of its text: on the arguments, on the built-in names
// and raw registers that it uses, and on the scratch registers that translations need. One pass gathers these in a
// KernelPlan, with stand-ins for the registers that it has not planned, and the next pass works from that plan.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"

template <>
struct fmt::formatter<gcnkit::as::Register> : formatter<std::string> {
  auto format(gcnkit::as::Register reg, format_context& context) const {
    return formatter<std::string>::format(spell(reg), context);
  }
};

namespace gcnkit::as {

struct Parameter {
  std::string name;
  std::string type_name;
  ArgumentInfo::Kind kind = ArgumentInfo::Kind::value;
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t pointee_align = 0;
  bool is_signed = false;

  bool operator==(const Parameter&) const = default;
};

/// Each is followed by its y and z.
enum Builtin : uint8_t {
  local_id = 0,
  group_id = 3,
  group_size = 6,
  group_count = 9,
  grid_size = 12,
  group_volume = 15,
  kernarg_ptr,
  dispatch_ptr,
  builtin_count,
};

using RegisterSet = std::bitset<max_registers>;

/// For VGPRs, SGPRs and AGPRs.
template <class T>
struct PerFile : std::array<T, 3> {
  T& of(RegisterFile file) { return (*this)[static_cast<int>(file) - 1]; }
  const T& of(RegisterFile file) const { return (*this)[static_cast<int>(file) - 1]; }
};

/// The registers that translations for older generations work in.
enum class Scratch : uint8_t { sgpr_pair, descriptor, vgprs };

struct KernelPlan {
  std::vector<Parameter> parameters;
  std::optional<std::array<uint32_t, 3>> group;
  std::bitset<builtin_count> builtins;
  PerFile<RegisterSet> raw{};
  std::array<unsigned, 3> scratch{};  ///< how many registers of each kind

  bool operator==(const KernelPlan&) const = default;
};

struct ShortKernel {
  explicit ShortKernel(Budget& budget) : analysis_memory(budget) {}

  /// The lowest free registers that are aligned as the target needs. Throws Mistake.
  Register allocate(const Processor& processor, RegisterFile file, unsigned count, const char* at = nullptr);
  void reserve(Register reg);
  void release(Register reg);
  Register scratch(Scratch kind, unsigned count);
  /// Takes note of an instruction as it is emitted.
  void observe(const Statement& statement);
  void note_raw_registers(const Statement& statement);

  Claim analysis_memory;  ///< claimed early, so that a kernel that is too large is refused in the first pass
  Kernel kernel;
  KernelPlan plan;   ///< from the previous pass
  KernelPlan found;  ///< for the next

  std::vector<Register> parameter_registers;
  std::array<Symbol*, builtin_count> builtin_symbols{};
  std::array<Register, 3> scratch_registers{};
  PerFile<RegisterSet> taken{};
  PerFile<unsigned> next_free{};
  std::vector<std::vector<Register>> scope_registers;  ///< of each open scope, the kernel's own first
  unsigned depth = 0;                                  ///< of the kernel's own scope
  std::vector<bool> outer_automatic;                   ///< as each open scope found it
  bool automatic = true;
  bool uses_flat_scratch = false;
  bool falls_through = true;
};

// constants.cpp
/// Refuses a constant of the wrong type as the next operand of a statement.
void check_constant(const Statement& so_far, const Value& value, const char* at, bool is_last);

// directives.cpp
void note_name(Pass& pass, std::string_view name, Register reg);

// prologue.cpp
/// Sets up the arguments and the built-in names as planned, and the descriptor's part in that.
void emit_prologue(Pass& pass);
/// Makes the group_size names constants.
void fix_group_size(Pass& pass, const std::array<uint32_t, 3>& group);

// translate.cpp
/// Emits a statement in gfx9's spelling for an older target.
void translate(Pass& pass, const Statement& statement);
/// What the descriptor that stands in for global addressing on gfx6 holds after its base.
inline constexpr std::array<uint32_t, 2> unbounded_buffer{0xffffffff, 0xf000};

}  // namespace gcnkit::as
