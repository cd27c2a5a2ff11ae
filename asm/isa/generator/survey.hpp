// What LLVM's assembler and encoder say about the instructions of a processor, free of LLVM's types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/isa/form.hpp"

namespace gcnkit::isa::generator {

struct SurveyedOperand {
  bool is_result = false;
  bool is_literal = false;     ///< the constant of v_madmk and v_madak
  int tied_to = -1;            ///< the operand whose register it shares
  uint64_t register_bits = 0;  ///< the bits that changed with its number
  uint64_t bank_bits = 0;      ///< the bits that changed with its register file
  uint8_t dwords = 0;          ///< 0 if it is a modifier
  Type type{};
  uint16_t accepts = 0;
};

/// One of LLVM's opcodes that the assembler takes for the processor.
struct SurveyedForm {
  std::string spelling;  ///< the mnemonic with its suffix
  uint64_t example = 0;
  uint8_t size = 0;
  uint64_t modifier_bits = 0;
  EnumSet<Trait> traits;
  bool writes_vcc = false;
  std::vector<SurveyedOperand> operands;
};

std::vector<SurveyedForm> survey(const Processor& processor);

}  // namespace gcnkit::isa::generator
