#pragma once

#include "runtime/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// The Addressing of the buffer instructions, which the typed ones share.
ir::Values address_buffer(Wave& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data);

}  // namespace gcnkit::lifter
