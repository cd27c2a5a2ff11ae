// Mistakes that send a wave where its author never meant it to go. Whatever else a launch found would only mislead.
#pragma once

#include <vector>

#include "runtime/check/places.hpp"

namespace gcnkit::checker {

/// Running past the kernel's last instruction, and using an SCC that one of gcnkit's macros has changed.
std::vector<Finding> find_derailments(const Places& places);

}  // namespace gcnkit::checker
