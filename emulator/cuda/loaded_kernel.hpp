#pragma once

#include <memory>

#include "emulator/cuda/gpu.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

/// A kernel that has been compiled for one shape and loaded.
struct LoadedKernel {
  /// Throws Error.
  LoadedKernel(Gpu& gpu, const lifter::Source& source);

  std::shared_ptr<OpaqueModule> module;
  Function function = nullptr;
  unsigned threads = 0;
  uint32_t shared_bytes = 0;
  Residency residency;
  bool is_self_contained = false;  ///< it needs only its parameters
  Pointer table = 0;               ///< its own copy of the GPU's
  uint64_t table_version = 0;
};

}  // namespace gcnkit::cuda
