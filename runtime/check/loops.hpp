#pragma once

#include <vector>

#include "runtime/check/code.hpp"

namespace gcnkit::checker {

/// Its blocks in ascending order, so the head comes first.
using BlockLoop = std::vector<unsigned>;

/// One for each edge that leads back, with the blocks on the ways round that pass no barrier. The smallest come first.
std::vector<BlockLoop> loops_without_barriers(const Code& code);

}  // namespace gcnkit::checker
