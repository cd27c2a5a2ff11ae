// What the kinds of memory instruction share. A family supplies the addressing, and gets a row for each width and
// each atomic.
#pragma once

#include <string>

#include "runtime/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// Performs the access at the instruction's address, and returns what it gives.
using Addressing = ir::Values (*)(Wave& wave, const Instruction& instruction, AccessKind kind, const ir::Values& data);

/// A row that sends data[0] and writes dst.
Row transfer_row(Addressing addressing, AccessKind kind, bool sign_extend = false);

/// PREFIX_load_*, PREFIX_store_* and PREFIX_atomic_*.
void add_transfer_rows(Rows& rows, const std::string& prefix, Addressing addressing);

}  // namespace gcnkit::lifter
