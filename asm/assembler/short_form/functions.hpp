// Functions: .func, call and ret.
//
// A definition only keeps its text. Each kernel that calls the function assembles that text once, after its own code,
// as a Subroutine. So the function has the kernel's built-in names and translations, its registers are variables of the
// kernel like any others, and the analyses see one program.
//
// An argument is a variable of the subroutine. A call moves values into those before it jumps, and out of them
// afterwards. Most such moves are not needed, and only the linked code shows which. So the first round of allocation
// links calls with no moves at all, and call_plans.cpp reads from that code what each call must do.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/stated_jumps.hpp"

namespace gcnkit::as {

struct FunctionParameter {
  /// What the caller gets back of a write. Where a function marks no result, its unmarked parameters stay `any`.
  enum class Role : uint8_t { any, input, result, both };

  bool must_return() const { return role == Role::result || role == Role::both; }
  bool operator==(const FunctionParameter&) const = default;

  std::string name{};
  Role role = Role::any;
  RegisterFile file = RegisterFile::none;  ///< If it states no file or no count, it has that of its argument.
  uint16_t count = 0;
  std::string type{};  ///< as in .args, if it states one
};

struct Function {
  /// A name in the body, as it stood at the definition.
  struct Capture {
    std::string_view name;
    Value value;
    Symbol::Kind kind;
    Place place;

    bool operator==(const Capture&) const = default;
  };

  Claim memory;
  Place place;
  std::string name{};
  std::vector<FunctionParameter> parameters{};
  std::vector<Capture> captures{};
  ShortKernel::Settings settings{};
  Body body{};
  std::string closing_text{};
  Line closing_line{};
  bool is_sound = true;  ///< Its parameters could be read.
};

/// A function as one kernel has it, for arguments of one shape.
struct Subroutine {
  std::shared_ptr<const Function> function;
  Place first_call;
  std::optional<size_t> first_caller;
  std::vector<Register> shapes{};  ///< the file and the count of each parameter
  std::vector<Register> parameters{};
  Register link{};  ///< the address to return to
  std::vector<size_t> callees{};
  CodeRange code{};
  std::vector<uint32_t> returns{};  ///< the offsets of its returns
  size_t scope = 0;                 ///< the place of its own scope in ShortKernel::scopes
};

struct Call {
  size_t callee;
  std::vector<Value> arguments;
  Place place;
  CodeRange code{};     ///< with its moves
  uint32_t jump = 0;    ///< the offset of the instruction that jumps
  uint32_t origin = 0;  ///< the offset from which it measures the distance
  /// The offset of the distance, if that is a literal.
  std::optional<uint32_t> literal{};
};

/// All that a kernel knows of its functions.
struct KernelFunctions {
  std::vector<Subroutine> subroutines;  ///< in the order of their first calls, and so of their code
  std::vector<Call> calls;
  std::optional<size_t> open;  ///< the subroutine that is being assembled
};

// functions.cpp
/// The function that a name means here, even if it is defined further down.
std::shared_ptr<const Function> find_function(Sweep& sweep, std::string_view name);
/// Assembles the functions that the open kernel has called.
void emit_subroutines(Sweep& sweep);
void emit_return(Sweep& sweep);
/// Leaves the definitions for the next sweep.
void finish_functions(Sweep& sweep);

// calls.cpp
/// Assembles the statement if it is a call or a return, and returns whether it was.
bool assemble_call(Sweep& sweep, std::string_view word, Cursor& cursor);
/// Whether an argument can take back the value of a parameter of this shape.
bool can_receive(const Value& argument, Register shape);
/// Gives the calls of the open kernel their distances.
void connect_calls(Sweep& sweep);
/// Where the calls and returns of a kernel go, once it is linked.
isa::StatedJumps jumps_of_functions(const ShortKernel& kernel);

}  // namespace gcnkit::as
