// What the vector ALU computes in one lane, from the manuals' formulas.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gcnkit::test {

struct Type {
  bool is_real() const { return kind == 'f'; }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }

  char kind;  ///< u, i or f
  unsigned bits;
};

struct Operation {
  enum Flag : uint8_t {
    short_form = 1,  ///< has SDWA and DPP
    selects = 2,     ///< has op_sel, and keeps the other half of a 16-bit result
    packs = 4,       ///< has a v_pk_ twin
    saturates = 8,   ///< an integer that takes clamp
    carries = 16,    ///< also writes a mask, which the programs do not read
  };
  bool has(Flag flag) const { return (flags & flag) != 0; }

  /// Null if the bits are not settled. `denormals` is Wave::denormals.
  std::optional<uint64_t> evaluate(std::array<uint64_t, 3> operands, bool clamp, unsigned denormals) const;

  std::string name;  ///< without the v_
  Type result;       ///< of one bit for a comparison
  std::vector<Type> sources;
  unsigned flags;
  /// One of the two is set. Each gets its sources as exact numbers, and its result is rounded or cut to fit.
  __int128 (*on_integers)(__int128 a, __int128 b, __int128 c);
  long double (*on_reals)(Type type, long double a, long double b, long double c);
};

const std::vector<Operation>& operations();
const Operation& operation_named(const std::string& name);

}  // namespace gcnkit::test
