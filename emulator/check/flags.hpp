// Nothing in the machine code marks a word as a flag: a plain store sets it, and a load reads it. What tells that load
// from one that races is the code round it, such as a loop that reads the same place until the value lets it leave.
#pragma once

#include <span>

#include "emulator/check/code.hpp"

namespace gcnkit::checker {

/// Sets Site::spins, peeks, guesses, contends, is_read_back and rings_host, and bypasses_cache for a loop that
/// invalidates. `sites` are those of `code`.
void mark_flag_reads(const Code& code, std::span<Site> sites);

}  // namespace gcnkit::checker
