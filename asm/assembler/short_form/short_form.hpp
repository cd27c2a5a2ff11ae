// What a sweep knows of the short form as a whole. short_kernel.hpp has the state of each kernel.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/instructions/statement.hpp"
#include "asm/assembler/session.hpp"
#include "asm/assembler/short_form/variables.hpp"

namespace gcnkit::as {

struct ShortKernel;

struct OpenScope {
  Place place;
  bool is_implied = false;  ///< It is that of a .for or a .func.
};

struct ShortForm {
  explicit ShortForm(Budget& budget) : mentions_memory(budget) {}

  std::vector<std::shared_ptr<ShortKernel>> kernels;
  ShortKernel* open_kernel = nullptr;  ///< between .kernel and .end_kernel
  std::vector<OpenScope> open_scopes;
  Functions functions;
  bool has_calls = false;
  std::vector<Variable> variables{1};  ///< Variable 0 stands for all raw registers.
  std::vector<Mention> mentions;       ///< They are kept until the registers are allocated.
  Claim mentions_memory;
  std::map<std::string, Place> cooperative_kernels;  ///< those that .cooperative names
};

void open_scope(Sweep& sweep, OpenScope scope, const Symbols::Names* own_names = nullptr);
/// Closes the scope of a .for or a .func, which lies at a depth one greater, and reports any that is open inside it.
void close_implied_scope(Sweep& sweep, unsigned depth);
/// Records the registers of the statement that is about to be appended, if any of them is a variable.
void note_mentions(Sweep& sweep, const Statement& statement);
/// Reports a kernel or a scope that is still open at the end of the source.
void finish_short_form(Sweep& sweep);
void mark_cooperative_kernels(Sweep& sweep);
/// Learns from the linked code what its short kernels need. Returns whether the source must be swept again for that.
bool allocate_registers(Sweep& sweep, const CodeObject& object, unsigned round);
/// Does the same for their scratch, once the registers are final.
bool size_scratch(Sweep& sweep, const CodeObject& object);

}  // namespace gcnkit::as
