#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::cpu {

/// What the host does quickly, if the kernel is worth the time that it takes to compile.
struct Vectors {
  bool masks_bytes;  ///< in a store
  bool gathers;      ///< and scatters
};

/// Replaces the primitives with vector code and calls into the worker.
void lower_primitives(lifter::Translation& translation, const lifter::Shape& shape, Vectors vectors);

}  // namespace gcnkit::cpu
