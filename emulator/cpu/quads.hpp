#pragma once

#include "emulator/cpu/context.hpp"

namespace gcnkit::cpu {

/// Callbacks::read_quads, in the widest vectors that the host has and GCNKIT_CPU_FEATURES leaves on.
decltype(Callbacks::read_quads) quad_reader();

}  // namespace gcnkit::cpu
