// What generator/ writes when gcnkit is built.
#pragma once

#include <cstdint>
#include <span>

#include "asm/isa/form.hpp"

namespace gcnkit::isa {

/// The forms under key k are numbers[starts[k]] up to numbers[starts[k + 1]].
struct FormIndex {
  const uint16_t* starts;
  const uint16_t* numbers;
};

extern const std::span<const Opcode> opcode_table;
extern const Form form_table[];
/// One for each of processors().
extern const FormIndex form_indices[];

}  // namespace gcnkit::isa
