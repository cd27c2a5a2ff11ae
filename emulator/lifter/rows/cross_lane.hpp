#pragma once

#include <optional>

#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

struct DppMove {
  ir::Values source;  ///< the dwords that each lane gets
  Bit written;
  /// For an observer: lanes that are not written here, but may be on a card. Their `source` is what it would be there.
  std::optional<Bit> in_doubt{};
};

DppMove move_by_dpp(Wave& wave, const Instruction& instruction);

}  // namespace gcnkit::lifter
