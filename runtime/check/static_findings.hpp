#pragma once

#include <functional>
#include <vector>

#include <gcnkit/check.hpp>

#include "asm/analysis/analysis.hpp"
#include "runtime/check/places.hpp"

namespace gcnkit::checker {

/// What the assembler's analysis finds, less what a launch has `refuted`.
std::vector<Finding> static_findings(const Target& target, const Places& places,
                                     const std::function<bool(const analysis::Finding&)>& refuted = {});

}  // namespace gcnkit::checker
