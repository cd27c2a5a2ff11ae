// The microbenchmarks of `gcnkit bench`: how one measures, and what it gives.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/device.hpp>

#include "cli/spread.hpp"

namespace gcnkit::cli::bench {

using Words = std::vector<uint32_t>;

inline constexpr double nanosecond = 1e-9, microsecond = 1e-6;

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
  /// Billions a second, of something that a turn does `amount` of.
  Spread rate(const Work& work, double amount) const;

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
Charts atomics(const Bench& bench);
Charts instructions(const Bench& bench);

}  // namespace gcnkit::cli::bench
