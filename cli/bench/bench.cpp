#include "cli/bench/bench.hpp"

#include <algorithm>

#include <gcnkit/assemble.hpp>
#include <gcnkit/error.hpp>

namespace gcnkit::cli::bench {
namespace {

constexpr std::chrono::milliseconds usual_sample{20}, quick_sample{1};

void check(const Work& work, uint32_t turns) {
  if (!work.is_right(turns)) throw KernelError("a benchmark's kernel gave a wrong result");
}

uint32_t turns_to_fill(const Work& work, Seconds wanted) {
  constexpr double most_turns = 1 << 26, overshoot = 1.2, least_growth = 2, most_growth = 16;
  work.run(1);
  uint32_t turns = 1;
  while (turns < most_turns) {
    Seconds took = work.run(turns);
    if (took >= wanted) took = work.run(turns);  // one disturbed run must not end the search
    if (took >= wanted) break;
    turns = std::min(turns * std::clamp(overshoot * wanted / took, least_growth, most_growth), most_turns);
  }
  return turns;
}

/// Nothing disturbs a modelled run, so two that differ by some microseconds give the time of a turn. The shorter must
/// be long enough for the caches to have settled.
Seconds modelled_turn(const Work& work) {
  constexpr Seconds wanted{10e-6};
  constexpr double least_turns = 4, most_turns = 2048;
  const Seconds one = work.run(1), two = work.run(2);
  const uint32_t turns = std::clamp(wanted / std::max(two - one, Seconds(nanosecond)), least_turns, most_turns);
  const Seconds shorter = work.run(turns), longer = work.run(2 * turns);
  check(work, 2 * turns);
  return (longer - shorter) / turns;
}

}  // namespace

void Chart::add(std::string_view series_name, uint64_t x, Spread y) {
  auto found = std::ranges::find(series, series_name, &Series::name);
  if (found == series.end()) found = series.insert(found, {std::string(series_name)});
  found->points.push_back({x, y});
}

Module Bench::load(std::string_view source, std::string_view name, bool no_gws,
                   const std::map<std::string, std::string>& definitions) const {
  return device.load(assemble(source, {.target = device.target(), .no_gws = no_gws, .definitions = definitions}, name));
}

Spread Bench::time(const Work& work, double unit) const {
  if (estimates()) return Spread::of({std::max(modelled_turn(work).count(), nanosecond) / unit});
  const Seconds idle = std::min({work.run(0), work.run(0), work.run(0)});
  const uint32_t turns = turns_to_fill(work, 4 * idle + (quick ? quick_sample : usual_sample));
  std::vector<double> samples(repeats);
  for (double& sample : samples) sample = std::max((work.run(turns) - idle).count(), nanosecond) / turns / unit;
  check(work, turns);
  return Spread::of(samples);
}

Spread Bench::rate(const Work& work, double amount) const {
  const Spread nanoseconds = time(work, nanosecond);
  return {amount / nanoseconds.median, amount / nanoseconds.most, amount / nanoseconds.least};
}

Words Bench::sweep(Words values) const {
  if (quick && values.size() > 2) values.resize(2);
  return values;
}

uint32_t Bench::busy_groups(const Kernel& kernel) const {
  constexpr unsigned groups_a_thread = 8;
  const DeviceInfo& info = device.info();
  if (info.kind == DeviceKind::cpu) return groups_a_thread * info.parallel_groups;
  // The residency leaves some compute units of an AMD chip spare, which only a grid barrier needs.
  const Residency residency = kernel.residency();
  return info.kind == DeviceKind::cuda ? residency.groups : residency.groups_per_cu * info.compute_units;
}

}  // namespace gcnkit::cli::bench
