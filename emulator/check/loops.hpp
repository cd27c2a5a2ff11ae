#pragma once

#include <vector>

#include "emulator/check/code.hpp"

namespace gcnkit::checker {

/// Its blocks in ascending order, so the head comes first.
using BlockLoop = std::vector<unsigned>;

/// The ways round that pass no barrier, the inner ones first. Each of a head's first few back edges makes a loop of its
/// own, so a loop that waits is found even if it shares its head with one that works.
std::vector<BlockLoop> loops_without_barriers(const Code& code);

}  // namespace gcnkit::checker
