#pragma once

#include "emulator/cpu/context.hpp"

namespace gcnkit::cpu {

/// Callbacks::read_quads, in the widest vectors that the host has and GCNKIT_CPU_FEATURES leaves on.
ReadLanes quad_reader();

// These are the Callbacks of their names.
void read_dwords(WorkerContext* context, const std::byte* origin, const Lanes* offsets, Lanes* dwords);
void read_ahead(WorkerContext* context, const std::byte* origin, const Lanes* offsets, Lanes* dwords);

}  // namespace gcnkit::cpu
