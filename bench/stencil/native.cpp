#include <algorithm>
#include <array>
#include <chrono>

#include "formulas.hpp"

namespace bench {
namespace {

struct Arrays {
  const float* __restrict old_u;
  const float* __restrict old_v;
  const float* __restrict constant;
  float* __restrict new_u;
  float* __restrict new_v;
  int64_t depth, height, width;
};

/// Only the cells at the ends of a periodic row wrap along x.
template <class Formula, bool WrapsRow>
BENCH_INLINE void step_cells(const Arrays arrays, int64_t z, int64_t y, int64_t begin, int64_t end) {
  const auto wrap = [](int64_t place, int64_t size) {
    return place < 0 ? place + size : place >= size ? place - size : place;
  };
  std::array<int64_t, 2 * Formula::reach + 1> planes{};
  for (int dz = -Formula::reach; dz <= Formula::reach; ++dz) {
    planes[dz + Formula::reach] =
        ((Formula::is_periodic ? wrap(z + dz, arrays.depth) : z + dz) * arrays.height + y) * arrays.width;
  }
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
  for (int64_t x = begin; x < end; ++x) {
    const auto at = [&](Array array, int dz = 0, int dy = 0, int dx = 0) {
      const float* cells = array == u   ? arrays.old_u
                           : array == v ? arrays.old_v
                           : array == c ? arrays.constant
                                        : arrays.new_u;
      return cells[planes[dz + Formula::reach] + dy * arrays.width + (WrapsRow ? wrap(x + dx, arrays.width) : x + dx)];
    };
    float next[2];
    Formula::step(at, next);
    arrays.new_u[planes[Formula::reach] + x] = next[u];
    if constexpr (Formula::fields == 2) arrays.new_v[planes[Formula::reach] + x] = next[v];
  }
}

/// A thread takes blocks of rows, through all the planes. A single row is cut into runs.
template <class Formula>
void take_step(const Arrays& arrays) {
  static_assert(Formula::axes < 3 || !Formula::is_periodic);
  constexpr int64_t reach = Formula::reach, rim = Formula::is_periodic ? 0 : reach, block = 16, run = 4096;
  const auto step_row = [&](int64_t z, int64_t y, int64_t begin, int64_t end) {
    step_cells<Formula, false>(arrays, z, y, std::max(begin, reach), std::min(end, arrays.width - reach));
    if (Formula::is_periodic && begin == 0) step_cells<Formula, true>(arrays, z, y, 0, reach);
    if (Formula::is_periodic && end >= arrays.width) {
      step_cells<Formula, true>(arrays, z, y, arrays.width - reach, arrays.width);
    }
  };
  if constexpr (Formula::axes == 1) {  // NOLINT(bugprone-branch-clone): it cannot see into OpenMP's loops
#pragma omp for schedule(static)
    for (int64_t x = 0; x < arrays.width; x += run) step_row(0, 0, x, x + run);
  } else if constexpr (Formula::axes == 2) {
#pragma omp for schedule(static)
    for (int64_t z = rim; z < arrays.depth - rim; ++z) step_row(z, 0, 0, arrays.width);
  } else {
#pragma omp for schedule(static) collapse(2)
    for (int64_t top = rim; top < arrays.height - rim; top += block) {
      for (int64_t z = rim; z < arrays.depth - rim; ++z) {
        for (int64_t y = top; y < std::min(top + block, arrays.height - rim); ++y) step_row(z, y, 0, arrays.width);
      }
    }
  }
}

}  // namespace

Result step_natively(const Job& job, unsigned threads) {
  Result result;
  with_formula(job.formula, [&]<class Formula>(Formula) {
    std::array<std::vector<float>, 2> us{job.start, job.start}, vs;
    if (Formula::fields == 2) vs = us;
    const auto run = [&](unsigned steps) {
      const auto start = std::chrono::steady_clock::now();
#pragma omp parallel num_threads(threads)
      for (unsigned step = 0; step < steps; ++step) {
        take_step<Formula>({us[step % 2].data(), vs[step % 2].data(), job.constant.data(), us[1 - step % 2].data(),
                            vs[1 - step % 2].data(), job.depth, job.height, job.width});
      }
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    run(job.checked_steps);
    result.checked = us[0];
    std::array times{run(job.timed_steps), run(job.timed_steps), run(job.timed_steps)};
    std::ranges::sort(times);
    result.seconds = times[1];
  });
  return result;
}

}  // namespace bench
