// A kernel in the short form, between .kernel and .end_kernel.
//
// Its prologue depends on all of its text: on the arguments, on the built-in names and raw registers that it uses, and
// on the scratch registers that translations need. One sweep gathers these in a KernelPlan, and the next works from it.
// The numbers of its registers depend on its control flow, which only the linked code shows. Until allocation.cpp has
// seen that, each variable takes the lowest registers that no open scope holds, and most kernels keep those.
#pragma once

#include <array>
#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "asm/assembler/sweep.hpp"

namespace gcnkit::as {

class KernelBlock;
struct KernelFunctions;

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

/// The built-in names. Each of the first five is the name for x, and those for y and z follow it.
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

/// The registers that translations work in.
enum class ScratchKind : uint8_t { descriptor, sgpr_pair, vgprs, scalar_address };
inline constexpr unsigned scratch_kinds = 4;

struct KernelPlan {
  std::vector<Parameter> parameters;
  std::optional<std::array<uint32_t, 3>> group;
  std::bitset<builtin_count> builtins;
  PerFile<RegisterSet> raw{};
  std::array<unsigned, scratch_kinds> scratch{};  ///< how many registers of each kind
  size_t subroutine_count = 0;                    ///< Scopes have other numbers in a sweep that finds more.
  bool flushes = false;                           ///< It starts in the mode that flushes fp32 denormals.
  bool sets_mode = false;                         ///< It may write MODE.

  bool operator==(const KernelPlan&) const = default;
};

/// Some bytes of a section.
struct CodeRange {
  int section = 0;
  uint32_t start = 0, end = 0;
};

/// The code from a .keep to the end of its scope.
struct Keep {
  enum class State : uint8_t { scc, m0 };

  State state;
  CodeRange code;
  unsigned level = 0;  ///< how many others of its state are around it
  Register saved{};    ///< There is one only if the value is read later.
};

struct TranslatedCode {
  CodeRange code;
  Place place;
  bool moves_operands = false;  ///< It has vector ALU instructions whose operands are not those of the original.
};

struct ShortKernel {
  /// What a directive sets up to the end of its scope.
  struct Settings {
    bool inserts = true;
    bool translates = true;
  };
  struct Scope {
    Settings outer;
    std::vector<Register> registers{};
    std::vector<size_t> keeps{};
  };

  explicit ShortKernel(Sweep& sweep);

  /// A new variable. Throws StatementError.
  Register allocate(RegisterFile file, unsigned count, const char* at = nullptr);
  /// A new variable in registers that the hardware fills.
  Register allocate_at(RegisterFile file, unsigned first, unsigned count);
  /// Keeps later variables from the provisional numbers of one whose scope may have ended.
  void hold(Register reg) { taken_.of(reg.file) |= bits_of(reg); }
  /// Ends a variable's scope.
  void release(Register reg);
  /// Scratch registers for a translation. The next plan provides for them.
  Register scratch(ScratchKind kind, unsigned count);
  Register reserve_scratch(ScratchKind kind, unsigned count);
  /// Counts registers as named by number.
  void add_raw(RegisterFile file, const RegisterSet& registers);
  /// Takes note of an instruction as it is emitted.
  void observe(const Statement& statement);
  /// Tells the checker what some registers are called from here on.
  void name(std::string_view text, Register reg, bool is_in_scope = true);
  /// Leaves what this sweep has found for the next.
  void finish();

  bool owns(Register reg) const { return reg.variable >= first_variable && reg.variable < end_variable; }
  RegisterCounts counts(const PerFile<unsigned>& highest) const;

  Sweep& sweep;
  Claim analysis_memory;  ///< It is claimed early, so that the first sweep refuses too large a kernel.
  Kernel kernel;
  KernelPlan plan;   ///< what the previous sweep found
  KernelPlan found;  ///< what this sweep leaves for the next
  size_t number;     ///< its place among the short kernels
  size_t object_index = 0;
  Place end_place;
  size_t mention_count = 0;

  uint32_t first_variable, end_variable = UINT32_MAX;
  std::vector<Register> parameter_registers;
  std::array<Symbol*, builtin_count> builtin_symbols{};
  std::array<Register, scratch_kinds> scratch_registers{};
  PerFile<unsigned> next_free{};
  PerFile<RegisterSet> raw_tuples{};  ///< Raw tuples that have names. An index may reach all their registers.
  bool indexes = false;               ///< It indexes registers by M0.
  std::vector<Scope> scopes;          ///< the open ones, the kernel's own first
  unsigned depth = 0;                 ///< the depth of the kernel's own scope
  Settings settings;
  std::optional<size_t> region_start;  ///< the number of the first instruction since waits became automatic
  bool target_needs_translations;
  std::shared_ptr<KernelFunctions> functions;
  std::vector<Keep> keeps;
  std::vector<TranslatedCode> translations;
  std::vector<std::pair<CodeRange, Place>> counted_branches;  ///< what a branch without a label goes over
  std::shared_ptr<KernelBlock> stated;          ///< what .descriptor says; null unless under `.prologue off`
  std::map<uint32_t, uint32_t> argument_bytes;  ///< There, the end of each argument by its offset.
  uint32_t least_scratch = 0;                   ///< There, what .scratch asks for.
  std::optional<std::string> dynamic_lds;       ///< the name of the array that ends its LDS
  bool has_good_name = true;
  bool uses_flat_scratch = false;
  bool falls_through = true;

 private:
  const RegisterPlan& allocation() const { return sweep.session.allocations[number]; }
  uint16_t first_for_now(RegisterFile file, unsigned count);
  void count_up_to(Register reg);
  void note_constraints(const Statement& statement);
  std::span<uint32_t> last_named(Register reg);
  void add_name(NamedRegister named);
  void rename(Register reg);

  PerFile<RegisterSet> taken_{};
  PerFile<unsigned> next_stand_in_{};
  size_t first_mention_;
  std::multimap<uint32_t, size_t> names_;        ///< places in NameHistory::registers, by variable
  PerFile<std::vector<uint32_t>> last_named_{};  ///< the variable whose name each register has
};

// short_kernel.cpp
/// How many registers of a file a kernel's variables may take.
unsigned register_limit(const Processor& processor, RegisterFile file);
unsigned register_alignment(const Processor& processor, RegisterFile file, unsigned count);
/// "a VGPR", or "4 SGPRs".
std::string describe_shape(Register reg);
std::string no_room_for(Register reg, size_t in_use, unsigned limit);

// directives.cpp
/// Throws StatementError if none is open.
ShortKernel& current_kernel(Sweep& sweep);

// declarations.cpp
/// Reads an argument's type.
Parameter parse_parameter(Cursor& cursor, std::string_view name);
/// The bytes of a type such as f32, or 0 if there is no such type.
unsigned size_of_type(std::string_view name);

// keep.cpp
void keep_directive(Sweep& sweep, Cursor& cursor);
void end_keep(Sweep& sweep, Keep& keep);
/// Emits some code as if it stood in a scope that keeps SCC.
void keep_scc_around(Sweep& sweep, const std::function<void()>& emit);

// no_prologue.cpp
/// Reads the .args of a kernel under `.prologue off`.
void place_arguments(Sweep& sweep, Cursor& cursor);
/// Completes its descriptor but for the register counts, and keeps the registers that the hardware fills.
void finish_stated_entry(Sweep& sweep, ShortKernel& state);
void set_stated_counts(const ShortKernel& state, Kernel& kernel);

// prologue.cpp
/// Sets up the arguments and the built-in names as planned, and the descriptor's part in that.
void emit_prologue(Sweep& sweep);
/// Makes the group_size names constants, or faulty without a size.
void fix_group_size(Sweep& sweep, const std::optional<std::array<uint32_t, 3>>& group);

// translator.cpp
bool needs_translations(const Processor& processor);
/// In a short kernel, emits what a statement means on gfx9 if the target needs other instructions for that. Returns
/// whether it did.
bool translate(Sweep& sweep, const Statement& statement);

}  // namespace gcnkit::as
