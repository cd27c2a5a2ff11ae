// The microbenchmarks of `gcnkit bench`: how one measures, and what it gives.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/device.hpp>

namespace gcnkit::cli::bench {

using Words = std::vector<uint32_t>;

inline constexpr double nanosecond = 1e-9, microsecond = 1e-6;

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

struct Point {
  uint64_t x = 0;
  Spread y;
};

struct Series {
  std::string name;
  std::vector<Point> points{};
};

struct Chart {
  void add(std::string_view series_name, uint64_t x, Spread y);

  std::string title;
  std::string x_name;
  std::string unit;
  std::vector<Series> series{};
};

using Charts = std::vector<Chart>;

/// Work whose length can be chosen.
struct Work {
  /// Does that many turns, which may be none, from the same start each time.
  std::function<Seconds(uint32_t turns)> run;
  /// Whether the last run left the right result.
  std::function<bool(uint32_t turns)> is_right;
};

struct Bench {
  Module load(std::string_view source, std::string_view name, bool no_gws = false,
              const std::map<std::string, std::string>& definitions = {}) const;

  /// The time of one turn, in multiples of `unit`. Warm-up runs find how many turns fill a sample, and the time of a
  /// run with none is taken off. Throws KernelError if the result is wrong.
  Spread time(const Work& work, double unit) const;
  /// The rate, in billions a second, of something that a turn does `amount` times.
  Spread rate(const Work& work, double amount) const;

  /// Whether the device is `model`, on which a run takes the same time whenever it is repeated.
  bool estimates() const { return device.info().kind == DeviceKind::model; }

  /// All the values, or only the first two if `quick`.
  Words sweep(Words values) const;
  /// Enough workgroups to keep the device busy.
  uint32_t busy_groups(const Kernel& kernel) const;

  Device device;
  unsigned repeats;
  bool quick;
};

Charts grid_barrier(const Bench& bench);
Charts group_barrier(const Bench& bench);
Charts launch(const Bench& bench);
Charts occupancy(const Bench& bench);
Charts lds(const Bench& bench);
Charts global_memory(const Bench& bench);
Charts latency(const Bench& bench);
Charts caches(const Bench& bench);
Charts atomics(const Bench& bench);
Charts instructions(const Bench& bench);

// The results as a table, as JSON and as a picture. Each of them names the device.

struct Result {
  std::string benchmark;
  Chart chart;
};

/// Three digits, or all that come before the point.
std::string figure(double value);

/// The device and the method, in a few lines.
std::vector<std::string> heading(const Bench& bench);
std::string table(const Chart& chart);
std::string json(const Bench& bench, std::span<const Result> results);
std::string svg(const Bench& bench, std::span<const Result> results);

}  // namespace gcnkit::cli::bench
