// What lasts for a whole assembly, from one sweep over the source to the next.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gcnkit/assemble.hpp>

#include "asm/assembler/instructions/encoder.hpp"
#include "asm/assembler/language/macros.hpp"
#include "asm/assembler/output/object.hpp"
#include "asm/assembler/output/source_index.hpp"
#include "asm/assembler/short_form/variables.hpp"

namespace gcnkit::as {

struct Function;
struct KernelPlan;

/// Functions go by the number of the short kernel that defines them, if one does, and by their name.
using FunctionKey = std::pair<size_t, std::string>;
using Functions = std::map<FunctionKey, std::shared_ptr<const Function>>;

/// The instructions that the assembler adds, each under the number of the one that it precedes.
using Insertions = std::multimap<size_t, std::string>;

struct Session {
  Session(const Limits& limits, std::string source, std::string name, const AssembleOptions& options);
  void retarget(const Target& new_target);

  const Limits& limits;
  const AssembleOptions& options;
  Budget budget;
  Sources sources;
  Symbols symbols;
  Target target;
  bool source_named_target = false;
  bool compiled = false;  ///< The user never sees the text, so messages name the places that .loc states.
  bool uses_altmacro = false;
  bool bare_parameters = true;   ///< Under .altmacro, a parameter needs no backslash.
  SourceIndex* index = nullptr;  ///< Only an editor has one.
  std::unique_ptr<Encoder> encoder;
  std::vector<const isa::Opcode*> local_opcodes;  ///< Translator::local() fills this in.

  // Each sweep leaves these for the next.
  std::vector<Section::Kind> section_kinds;
  std::vector<std::shared_ptr<const KernelPlan>> plans;  ///< one for each short kernel
  std::vector<RegisterPlan> allocations;                 ///< one for each short kernel
  Functions functions;  ///< for calls that come before the definition, as are the macros
  llvm::StringMap<std::shared_ptr<Macro>> macros;
  Insertions insertions;
  Claim insertions_memory{budget};
};

}  // namespace gcnkit::as
