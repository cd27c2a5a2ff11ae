#pragma once

#include "runtime/lifter/translation.hpp"

namespace gcnkit::cpu {

/// Replaces the primitives with vector code and calls into the worker. `gathers` says that the host has quick ones.
void lower_primitives(lifter::Translation& translation, const lifter::Shape& shape, bool gathers);

}  // namespace gcnkit::cpu
