#pragma once

#include "emulator/cpu/context.hpp"

namespace gcnkit::cpu {

/// Callbacks::read_quads, in the widest vectors that the host has and GCNKIT_CPU_FEATURES leaves on.
ReadLanes quad_reader();

/// Callbacks::read_ahead
void read_ahead(WorkerContext* context, const std::byte* origin, const Lanes* offsets, Lanes* dwords);

}  // namespace gcnkit::cpu
