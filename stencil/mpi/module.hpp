// MPI lies in a module of its own, so that a lone process neither needs nor loads it.
#pragma once

#include <gcnkit/ranks.hpp>

/// The module's entry. The caller owns the result.
extern "C" gcnkit::stencil::Ranks* gcnkit_start_mpi();
