// The input of each kernel, and what plain C++ makes of it.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include <fmt/format.h>

#include "problem.hpp"

namespace bench {
namespace {

/// Random values from `low` up to `high`. Copies share them.
template <class T>
class Noise {
 public:
  Noise(size_t count, double low, double high) : values_(std::make_shared_for_overwrite<T[]>(count)), count_(count) {
    static uint64_t state = 1;
    for (size_t i = 0; i < count; ++i) {
      state = state * 6364136223846793005 + 1442695040888963407;
      values_[i] = static_cast<T>(low + (high - low) * 0x1p-32 * static_cast<uint32_t>(state >> 32));
    }
  }

  T operator[](size_t i) const { return values_[i]; }
  Input input() const { return {{values_, values_.get()}, count_ * sizeof(T)}; }

 private:
  std::shared_ptr<T[]> values_;
  size_t count_;
};

/// Compares `count` values of T with expected(i), or every `stride`th of them where that is dear.
template <class T>
auto expect(size_t count, double tolerance, const auto& expected, size_t stride = 1) {
  return [=](const std::byte* output) {
    for (size_t i = (count - 1) % stride; i < count; i += stride) {
      const double found = reinterpret_cast<const T*>(output)[i];
      const double wanted = expected(i);
      if (!(std::abs(found - wanted) <= tolerance)) return fmt::format("value {} is {}, not {}", i, found, wanted);
    }
    return std::string();
  };
}

uint32_t pick(Size size, uint32_t for_cpu, uint32_t for_gpu) { return size == Size::for_cpu ? for_cpu : for_gpu; }
uint32_t groups_for(uint32_t count, uint32_t group) { return (count + group - 1) / group; }

/// A work-item for each output.
template <class T>
Problem in_a_row(std::string kernel, uint32_t count, double tolerance, const auto& expected, size_t stride = 1) {
  return {std::move(kernel),
          {groups_for(count, 256), 1},
          {256, 1},
          count * sizeof(T),
          expect<T>(count, tolerance, expected, stride)};
}

template <class T>
Problem in_tiles(std::string kernel, uint32_t width, uint32_t height, double tolerance, const auto& expected,
                 size_t stride) {
  Problem problem = in_a_row<T>(std::move(kernel), width * height, tolerance, expected, stride);
  problem.groups = {groups_for(width, 16), groups_for(height, 16)};
  problem.group = {16, 16};
  return problem;
}

Problem triad(Size size) {
  const uint32_t n = pick(size, 4'000'037, 32'000'037);
  const Noise<float> a(n, -1, 1), b(n, -1, 1);
  Problem problem = in_a_row<float>("triad", n, 1e-6, [=](size_t i) { return a[i] + 3.0 * b[i]; });
  problem.arguments = {a.input(), b.input(), 3.0F, n};
  return problem;
}

Problem reduce(Size size) {
  const uint32_t n = pick(size, 4'000'037, 48'000'037);
  const Noise<float> values(n, -1, 1);
  const uint32_t groups = groups_for(n, 512);
  Problem problem = in_a_row<float>("reduce", groups, 1e-4, [=](size_t group) {
    double sum = 0;
    for (size_t i = 512 * group; i < std::min<size_t>(n, 512 * (group + 1)); ++i) sum += values[i];
    return sum;
  });
  problem.groups[0] = groups;
  problem.arguments = {values.input(), n};
  return problem;
}

Problem histogram(Size size) {
  const uint32_t n = pick(size, 4'000'037, 96'000'037);
  const Noise<uint8_t> bytes(n, 0, 256);
  std::array<uint32_t, 256> counts{};
  for (uint32_t i = 0; i < n; ++i) ++counts[bytes[i]];
  Problem problem = in_a_row<uint32_t>("histogram", 256, 0, [=](size_t bin) { return counts[bin]; });
  problem.groups[0] = pick(size, 256, 2048);
  problem.arguments = {bytes.input(), n};
  return problem;
}

Problem sgemm(Size size) {
  const uint32_t n = pick(size, 400, 2000);
  const Noise<float> a(n * n, -1, 1), b(n * n, -1, 1);
  const auto product = [=](size_t i) {
    double sum = 0;
    for (size_t k = 0; k < n; ++k) sum += double{a[i / n * n + k]} * b[k * n + i % n];
    return sum;
  };
  Problem problem = in_tiles<float>("sgemm", n, n, 1e-3, product, pick(size, 7, 499));
  problem.arguments = {a.input(), b.input(), n};
  return problem;
}

Problem nbody(Size size) { return nbody_problem(pick(size, 4090, 135'000)); }

Problem transpose(Size size) {
  const uint32_t width = pick(size, 2500, 7000), height = pick(size, 1500, 4500);
  const Noise<float> in(width * height, -1, 1);
  const auto moved = [=](uint32_t i) { return in[i % height * width + i / height]; };
  Problem problem = in_tiles<float>("transpose", width, height, 0, moved, pick(size, 1, 11));
  problem.arguments = {in.input(), width, height};
  return problem;
}

Problem scan(Size size) {
  const uint32_t n = pick(size, 2'000'037, 16'000'037);
  const Noise<uint32_t> values(n, 0, 1e6);
  const auto sums = std::make_shared<std::vector<uint32_t>>(n);
  for (uint32_t i = 0; i < n; ++i) (*sums)[i] = values[i] + (i % 256 == 0 ? 0 : (*sums)[i - 1]);
  Problem problem = in_a_row<uint32_t>("scan", n, 0, [=](size_t i) { return (*sums)[i]; });
  problem.arguments = {values.input(), n};
  return problem;
}

Problem mandelbrot(Size size) {
  const uint32_t width = pick(size, 600, 4200), height = pick(size, 500, 3500), limit = 256;
  const float step = 3.0F / width;
  const auto escape = [=](uint32_t i) {
    const uint32_t row = i / width;
    const float cx = std::fma(static_cast<float>(i % width), step, -2.0F);
    const float cy = std::fma(static_cast<float>(row), step, -1.25F);
    uint32_t count = 0;
    for (float x = 0, y = 0; count < limit && std::fma(x, x, y * y) <= 4; ++count) {
      y = std::fma(2 * std::exchange(x, std::fma(x, x, std::fma(-y, y, cx))), y, cy);
    }
    return count;
  };
  Problem problem = in_tiles<uint32_t>("mandelbrot", width, height, 0, escape, pick(size, 7, 211));
  problem.arguments = {width, height, step, limit};
  return problem;
}

Problem hash(Size size) {
  const uint32_t n = pick(size, 1'000'037, 8'000'037), words = 6;
  const Noise<uint32_t> keys(n * words, 0, 0x1p32);
  Problem problem = in_a_row<uint32_t>("hash", n, 0, [=](size_t i) {
    uint32_t h = 0;
    for (size_t at = i * words; at < (i + 1) * words; ++at) {
      h = std::rotl(h ^ std::rotl(keys[at] * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
    }
    h ^= 4 * words;
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    return h ^ h >> 16;
  });
  problem.arguments = {keys.input(), words, n};
  return problem;
}

Problem options(Size size) {
  const uint32_t n = pick(size, 300'037, 8'000'037);
  const double rate = 0.02, volatility = 0.3;
  const Noise<double> prices(n, 5, 30), strikes(n, 1, 100), years(n, 0.25, 10);
  const auto call = [=](size_t i) {
    const auto normal = [](double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); };
    const double spread = volatility * std::sqrt(years[i]);
    const double d = (std::log(prices[i] / strikes[i]) + (rate + volatility * volatility / 2) * years[i]) / spread;
    return prices[i] * normal(d) - strikes[i] * std::exp(-rate * years[i]) * normal(d - spread);
  };
  Problem problem = in_a_row<double>("options", n, 1e-12, call, pick(size, 1, 17));
  problem.arguments = {prices.input(), strikes.input(), years.input(), rate, volatility, n};
  return problem;
}

Problem gather(Size size) {
  const uint32_t rows = pick(size, 250'037, 2'000'037), per_row = 9;
  const Noise<float> entries(rows * per_row, -1, 1), x(rows, -1, 1);
  const Noise<uint32_t> columns(rows * per_row, 0, rows);
  Problem problem = in_a_row<float>("gather", rows, 1e-5, [=](size_t row) {
    double sum = 0;
    for (size_t at = row; at < rows * per_row; at += rows) sum += double{entries[at]} * x[columns[at]];
    return sum;
  });
  problem.arguments = {entries.input(), columns.input(), x.input(), per_row, rows};
  return problem;
}

Problem stencil(Size size) {
  const uint32_t width = pick(size, 1500, 5000), height = pick(size, 1000, 3500);
  const Noise<float> in(width * height, -1, 1), weights(25, -1, 1);
  const auto convolved = [=](uint32_t i) {
    double sum = 0;
    for (int tap = 0; tap < 25; ++tap) {
      const int x = std::clamp<int>(i % width + tap % 5 - 2, 0, width - 1);
      const int y = std::clamp<int>(i / width + tap / 5 - 2, 0, height - 1);
      sum += double{weights[tap]} * in[y * width + x];
    }
    return sum;
  };
  Problem problem = in_tiles<float>("stencil", width, height, 1e-5, convolved, pick(size, 1, 13));
  problem.arguments = {in.input(), weights.input(), width, height};
  return problem;
}

}  // namespace

std::span<const Entry> the_dozen() {
  static constexpr Entry entries[] = {
      {"triad", triad},
      {"nbody", nbody},
      {"mandelbrot", mandelbrot},
      {"options", options},
      {.name = "hash", .make = hash, .is_held_out = true},
      {.name = "gather", .make = gather, .is_held_out = true},
      {.name = "reduce", .make = reduce, .has_barriers = true},
      {.name = "histogram", .make = histogram, .has_barriers = true},
      {.name = "sgemm", .make = sgemm, .has_barriers = true},
      {.name = "transpose", .make = transpose, .has_barriers = true},
      {.name = "scan", .make = scan, .has_barriers = true, .is_held_out = true},
      {.name = "stencil", .make = stencil, .has_barriers = true, .is_held_out = true},
  };
  return entries;
}

Problem nbody_problem(uint32_t bodies) {
  const float softening = 0.01F;
  const Noise<float> body(4 * bodies, 0, 1);
  const auto pull = [=](size_t i) {
    const size_t own = i / 4 * 4, axis = i % 4;
    double sum = 0;
    for (size_t other = 0; other < 4 * bodies && axis < 3; other += 4) {
      double square = softening;
      for (size_t k = 0; k < 3; ++k) square += std::pow(double{body[other + k]} - body[own + k], 2);
      sum += body[other + 3] * (double{body[other + axis]} - body[i]) / (square * std::sqrt(square));
    }
    return sum;
  };
  Problem problem = in_a_row<float>("nbody", 4 * bodies, 1e-4 * bodies, pull, bodies / 50 | 1);
  problem.groups[0] = groups_for(bodies, 256);
  problem.arguments = {body.input(), softening, bodies};
  return problem;
}

Problem empty_problem() {
  return in_a_row<uint32_t>("empty", 1, 0, [](size_t) { return 0; });
}

Problem meeting_problem(uint32_t groups, uint32_t group, uint32_t turns, bool passing) {
  const auto number = [=](size_t i) { return (passing ? (i + turns) % groups : i) + turns; };
  return {.kernel = "meet",
          .groups = {groups, 1},
          .group = {group, 1},
          .output_bytes = 2 * sizeof(uint32_t) * groups,
          .fault_in = expect<uint32_t>(groups, 0, number),
          .arguments = {turns, uint32_t{passing}},
          .has_grid_barrier = true};
}

}  // namespace bench
