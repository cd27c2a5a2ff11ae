#pragma once

#include <string>

#include "asm/isa/generator/survey.hpp"
#include "asm/isa/opcode.hpp"

namespace gcnkit::isa::generator {

/// A row of the decoder's table, before opcodes are numbered.
struct Row {
  std::string mnemonic;
  std::string name;
  EnumSet<Trait> traits;
  Encoding encoding{};
  Form form;
};

/// Gives each operand its place in the instruction model.
Row lay_out(const Processor& processor, const SurveyedForm& surveyed);

/// The traits that follow from an opcode's name, as Opcode::name has it.
EnumSet<Trait> traits_of(const std::string& name);
Flow flow_of(const std::string& name);

}  // namespace gcnkit::isa::generator
