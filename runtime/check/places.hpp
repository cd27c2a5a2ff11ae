#pragma once

#include <string>

#include <gcnkit/check.hpp>

#include "runtime/lifter/program.hpp"

namespace gcnkit::checker {

/// Where in the source an instruction is.
class Places {
 public:
  Places(const lifter::Program& program, const SourceFacts& facts) : program(program), facts(facts) {}

  /// The message gains the macro call that made the instruction, if one did.
  Finding::Note note(uint64_t address, const std::string& message) const;
  /// `finding` has its message.
  Finding locate(uint64_t address, Finding finding) const;
  const SourceFacts::OfKernel& kernel_facts() const;

  const lifter::Program& program;
  const SourceFacts& facts;
};

SourceLocation location_of(const lifter::Program& program, uint64_t address);
std::string to_string(const SourceLocation& location);

}  // namespace gcnkit::checker
