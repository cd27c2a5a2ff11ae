#include <algorithm>
#include <chrono>
#include <cmath>

#include "baselines.hpp"

namespace bench {

Outcome solve_natively(const Field& field, unsigned steps, unsigned threads) {
  const long width = field.width;
  const long height = field.height;
  std::vector<float> even;
  std::vector<float> odd;
  std::vector<double> times;
  for (int run = 0; run <= timed_runs; ++run) {
    even = odd = field.initial;
    const auto start = std::chrono::steady_clock::now();
#pragma omp parallel num_threads(threads)
    for (unsigned step = 0; step < steps; ++step) {
      const float* __restrict now = step % 2 == 0 ? even.data() : odd.data();
      const float* __restrict courant = field.courant.data();
      float* __restrict then = step % 2 == 0 ? odd.data() : even.data();
#pragma omp for schedule(static)
      for (long y = 1; y < height - 1; ++y) {
#pragma omp simd
        for (long i = y * width + 1; i < (y + 1) * width - 1; ++i) {
          const float around = (now[i - width] + now[i + width]) + (now[i - 1] + now[i + 1]);
          then[i] = std::fma(courant[i], std::fma(-4.0F, now[i], around), std::fma(2.0F, now[i], -then[i]));
        }
      }
    }
    if (run > 0) times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return {times[timed_runs / 2], steps % 2 == 0 ? even : odd};
}

}  // namespace bench
