#pragma once

#include <cstdint>
#include <vector>

namespace bench {

struct Field {
  uint32_t width;
  uint32_t height;
  std::vector<float> initial;  ///< both have a ring of zeros
  std::vector<float> courant;
};

struct Outcome {
  double seconds = 0;  ///< the median of several runs from the same start
  std::vector<float> field;
};

inline constexpr int timed_runs = 5;

/// A plain loop with OpenMP, built with -O3 for this processor.
Outcome solve_natively(const Field& field, unsigned steps, unsigned threads);

/// The ways in which a CUDA user would write it. Each is the best of a few launch shapes.
enum class CudaStyle : uint8_t { relaunch, graph, grid_sync };
Outcome solve_with_cuda(const Field& field, unsigned steps, CudaStyle style);

}  // namespace bench
