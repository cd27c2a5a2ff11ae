#pragma once

#include <string>
#include <vector>

#include <gcnkit/check.hpp>

#include "asm/isa/instruction.hpp"
#include "emulator/lifter/program.hpp"

namespace gcnkit::checker {

/// Where in the source an instruction is, and what the source calls its registers.
class Places {
 public:
  Places(const lifter::Program& program, const SourceFacts& facts) : program(program), facts(facts) {}

  /// The message gains the macro call that made the instruction, if one did.
  Finding::Note note(uint64_t address, const std::string& message) const;
  /// Gives a finding, which has its message, the place of an instruction.
  Finding locate(uint64_t address, Finding finding) const;
  /// The macro call that made the instruction; null if none did.
  const SourceFacts::Call* call_at(uint64_t address) const;
  /// Whether it is part of one of gcnkit's macros.
  bool is_built_in(uint64_t address) const;
  /// "v11 (sum)". `number` is as in analysis::Range.
  std::string register_at(uint64_t address, unsigned number) const;
  /// The address from which offsets count, as in "wave+0x48".
  uint64_t origin() const { return program.kernel != nullptr ? program.kernel->entry_address : program.entry; }
  /// A whole line, with the instruction's offset.
  std::string disassembly_of(const isa::Instruction& instruction, bool is_marked) const;
  const SourceFacts::OfKernel& kernel_facts() const;
  /// The words that suit the source's language.
  std::string worded(std::string assembly, std::string opencl) const {
    return std::move(facts.is_opencl ? opencl : assembly);
  }
  /// What a driver runs comes with no source, and is mostly a compiler's.
  bool may_be_compiled() const { return facts.is_opencl || program.object == nullptr; }
  /// Whether scope bits mark atomic accesses, as a compiler's do. Its metadata names a language, whatever the file is.
  bool scopes_mean_atomics() const { return may_be_compiled() || !program.kernel->language.empty(); }

  const lifter::Program& program;
  const SourceFacts& facts;

 private:
  /// The instructions around one, if there is no source to look at.
  std::string disassembly_around(uint64_t address, size_t before, size_t after) const;

  mutable std::vector<isa::Instruction> instructions_;  ///< by address, once they are wanted
};

/// Numbers a register as analysis::Range does. `file` is 's', 'v' or 'a'.
unsigned register_number(char file, unsigned index);
SourceLocation location_of(const lifter::Program& program, uint64_t address);
std::string to_string(const SourceLocation& location);

}  // namespace gcnkit::checker
