#pragma once

#include <algorithm>
#include <vector>

namespace gcnkit::cli {

/// What repeated measurements come to.
struct Spread {
  /// There must be at least one sample.
  static Spread of(std::vector<double> samples) {
    std::ranges::sort(samples);
    return {(samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2, samples.front(), samples.back()};
  }

  double median = 0;
  double least = 0;
  double most = 0;
};

}  // namespace gcnkit::cli
