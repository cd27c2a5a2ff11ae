// The expressions of `print`, of conditions and of watchpoints: C's operators, on names that are looked up later.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "emulator/debug/numbers.hpp"

namespace gcnkit::debug {

struct Expression {
  enum class Kind : uint8_t {
    integer,
    real,
    name,
    unary,
    binary,
    call,   ///< of the function or the type `text`
    index,  ///< It has a third operand if it is a slice.
    lanes,  ///< Its operand, in some lanes only.
  };

  /// Throws Error. The size is bounded, so whatever walks the tree may recurse.
  static Expression parse(StringRef text);

  Kind kind{};
  std::string text{};  ///< the name or the operator
  uint64_t bits = 0;   ///< of the number, or of the lanes
  std::vector<Expression> operands{};
};

}  // namespace gcnkit::debug
