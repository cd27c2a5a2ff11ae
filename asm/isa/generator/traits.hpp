#pragma once

#include <string>

#include "asm/isa/opcode.hpp"

namespace gcnkit::isa::generator {

/// The traits that follow from an opcode's name, as Opcode::name has it.
EnumSet<Trait> traits_of(const std::string& name);
Flow flow_of(const std::string& name);

}  // namespace gcnkit::isa::generator
