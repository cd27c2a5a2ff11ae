// Single instructions as steps: their text, and what they do to the registers and the memory of the model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/emulator/differential/model.hpp"
#include "tests/emulator/differential/operations.hpp"

namespace gcnkit::test {

struct Operand {
  enum Kind : uint8_t { vgpr, sgpr, constant };
  enum Select : uint8_t { byte0, byte1, byte2, byte3, word0, word1, dword };

  Kind kind = vgpr;
  int number = 0;  ///< a register's; or the constant, which as a real counts halves
  Select select = dword;
  Select select_for_high = word1;  ///< of a packed instruction
  bool sext = false;
  bool abs = false;
  bool neg = false;
};

inline Operand v(unsigned number) { return {Operand::vgpr, static_cast<int>(number)}; }
inline Operand s(unsigned number) { return {Operand::sgpr, static_cast<int>(number)}; }
inline Operand imm(int value) { return {Operand::constant, value}; }

struct VectorInstruction {
  enum class Form : uint8_t { plain, sdwa, row_shift, packed };
  enum Unused : uint8_t { pad, sext, preserve };

  const Operation* operation;
  Operand result;  ///< a pair of SGPRs for a comparison
  std::vector<Operand> sources;
  Form form = Form::plain;
  bool clamp = false;
  Unused unused = pad;  ///< under SDWA
  unsigned shift = 0;   ///< under DPP
};

Step step_of(const VectorInstruction& instruction);

/// The VGPR that holds an access's offsets. The next one is overwritten.
inline constexpr unsigned offset_vgpr = 16;

struct MemoryInstruction {
  enum class Route : uint8_t { base_and_offset, address, flat, buffer, lds };
  enum class Action : uint8_t { load, signed_load, store, add };
  enum class Part : uint8_t { whole, low_half, high_half };

  Route route;
  Action action;
  unsigned bytes;
  unsigned data;  ///< the first VGPR
  unsigned displacement = 0;
  Part part = Part::whole;
  bool glc = false;
  unsigned records = 0;  ///< of a buffer
  bool has_ecc = false;  ///< so that a load of one half clears the other
};

Step step_of(const MemoryInstruction& instruction);

}  // namespace gcnkit::test
