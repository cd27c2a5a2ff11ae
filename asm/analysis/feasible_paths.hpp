#pragma once

#include <optional>
#include <span>
#include <vector>

#include "asm/analysis/function.hpp"

namespace gcnkit::analysis {

/// The function's graph with blocks repeated, so that a return goes back only to its own call, and no path contradicts
/// a test that it has passed. The copies of a block share its steps. Empty if that graph would be too large.
std::optional<std::vector<Node>> feasible_paths(Function& function, std::span<const std::byte> code);

}  // namespace gcnkit::analysis
