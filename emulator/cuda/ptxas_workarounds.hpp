#pragma once

namespace gcnkit::cuda {

/// Hides from NVIDIA's assembler, which the driver also runs, the patterns that it gets wrong in CUDA 13. No pass may
/// run after this.
void work_around_ptxas_faults();

}  // namespace gcnkit::cuda
