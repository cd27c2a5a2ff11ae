// The benchmarks of how waves start and meet.
#include <algorithm>
#include <array>

#include <gcnkit/error.hpp>
#include <gcnkit/model.hpp>

#include "cli/bench/bench.hpp"

extern const std::string_view bench_barriers_source;
extern const std::string_view bench_occupancy_source;

namespace gcnkit::cli::bench {
namespace {

/// What `count` numbers from 0 become after `turns` turns, each taking the one `distance` further on and adding 1.
Words after_turns(uint32_t count, uint64_t distance, uint32_t turns) {
  Words numbers(count);
  for (uint32_t i = 0; i < count; ++i) numbers[i] = (i + distance * turns) % count + turns;
  return numbers;
}

/// One-wave workgroups that pass their numbers round.
class Ring {
 public:
  Ring(const Device& device, uint32_t waves)
      : waves_(waves),
        is_modelled_(device.info().kind == DeviceKind::model),
        numbers_{device.allocate<uint32_t>(waves), device.allocate<uint32_t>(waves)},
        barrier_(device.allocate<uint32_t>(words_per_wave * waves)) {}

  Work in_one_launch(const Kernel& kernel) const {
    return {[this, kernel](uint32_t turns) {
              reset();
              return launch(kernel, 0, turns).wait();
            },
            check()};
  }

  Work meeting_only(const Kernel& kernel) const {
    return {in_one_launch(kernel).run,
            [this](uint32_t turns) { return numbers_[0].download() == Words(waves_, turns); }};
  }

  /// The host's clock times this work, or else the model's.
  Work relaunching(const Kernel& kernel, bool waits_for_each) const {
    return {[this, kernel, waits_for_each](uint32_t turns) {
              reset();
              if (is_modelled_) return estimate_turns(kernel, turns, waits_for_each);
              const auto start = std::chrono::steady_clock::now();
              for (uint32_t turn = 0; turn < turns; ++turn) {
                const Event event = launch(kernel, turn % 2, 1);
                if (waits_for_each || turn + 1 == turns) event.wait();
              }
              return Seconds(std::chrono::steady_clock::now() - start);
            },
            check()};
  }

 private:
  static constexpr uint32_t words_per_wave = 8;  ///< the four slots of a hand-off, which are more than a barrier needs

  void reset() const {
    numbers_[0].write(after_turns(waves_, 1, 0));
    barrier_.write(Words(barrier_.size()));
  }

  LaunchOptions options() const { return {.grid = {waves_ * wave_size}}; }
  std::vector<Argument> arguments(unsigned newest, uint32_t turns) const {
    return {numbers_[newest], numbers_[1 - newest], barrier_, turns};
  }
  Event launch(const Kernel& kernel, unsigned newest, uint32_t turns) const {
    return kernel.launch_with(options(), arguments(newest, turns));
  }

  Seconds estimate_turns(const Kernel& kernel, uint32_t turns, bool waits_for_each) const {
    Seconds total{};
    for (uint32_t turn = 0; turn < turns; ++turn) {
      const Estimate one = estimate(kernel, options(), arguments(turn % 2, 1));
      total += waits_for_each ? one.time : one.queued_time;
    }
    return total;
  }

  std::function<bool(uint32_t)> check() const {
    return [this](uint32_t turns) { return numbers_[turns % 2].download() == after_turns(waves_, 1, turns); };
  }

  uint32_t waves_;
  bool is_modelled_;
  std::array<Buffer<uint32_t>, 2> numbers_;
  Buffer<uint32_t> barrier_;
};

void add_occupancy(const Bench& bench, Chart& chart, uint32_t x, const Kernel& kernel, uint32_t lds_bytes) {
  const Residency predicted = kernel.residency(default_group, lds_bytes);
  const LaunchOptions options{.grid = {2 * predicted.largest_grid().x}, .extra_lds_bytes = lds_bytes};
  const auto measure = [&] {
    const auto state = bench.device.upload(std::array<uint32_t, 2>{0, UINT32_MAX});
    kernel.launch(options, state).wait();
    const Words result = state.download();
    if (result[0] != 2 * predicted.groups) throw KernelError("the occupancy kernel lost count of its workgroups");
    return result[1];
  };
  if (!bench.estimates()) measure();
  std::vector<double> samples(bench.repeats);
  std::ranges::generate(samples, measure);
  chart.add(bench.estimates() ? "modelled" : "measured", x, Spread::of(samples));
  chart.add("predicted", x, Spread::of({static_cast<double>(predicted.groups)}));
}

}  // namespace

Charts grid_barrier(const Bench& bench) {
  const Module by_gws = bench.load(bench_barriers_source, "barriers.s");
  const Module by_atomics = bench.load(bench_barriers_source, "barriers.s", true);
  const uint32_t most =
      std::min({by_gws.kernel("grid_turns").residency().groups, by_atomics.kernel("grid_turns").residency().groups,
                by_atomics.kernel("handoff_turns").residency().groups, gws_max_arrivals});
  Words counts;
  for (uint32_t waves = 1; waves < most; waves *= 4) counts.push_back(waves);
  counts.push_back(most);

  Chart chart{"Grid barrier latency", "waves", "us"};
  for (const uint32_t waves : bench.sweep(counts)) {
    const Ring ring(bench.device, waves);
    const auto add = [&](std::string_view name, const Work& work) {
      chart.add(name, waves, bench.time(work, microsecond));
    };
    if (bench.device.target().has_gws()) {
      add("GWS alone", ring.meeting_only(by_gws.kernel("grid_alone")));
      add("GWS", ring.in_one_launch(by_gws.kernel("grid_turns")));
    }
    add("atomics", ring.in_one_launch(by_atomics.kernel("grid_turns")));
    add("hand-off", ring.in_one_launch(by_atomics.kernel("handoff_turns")));
    add("relaunch", ring.relaunching(by_atomics.kernel("one_turn"), false));
  }
  return {chart};
}

Charts group_barrier(const Bench& bench) {
  const Module module = bench.load(bench_barriers_source, "barriers.s");
  Chart chart{"s_barrier latency", "waves", "ns"};
  for (const uint32_t waves : bench.sweep({1, 2, 4, 8, 16})) {
    const uint32_t items = waves * wave_size;
    const auto out = bench.device.allocate<uint32_t>(items);
    for (const bool passes : {false, true}) {
      const Kernel kernel = module.kernel(passes ? "group_turns" : "group_alone");
      const Work work{
          [&](uint32_t turns) { return kernel.launch({.grid = {items}, .group = {items}}, out, turns).wait(); },
          [&](uint32_t turns) { return out.download() == after_turns(items, passes ? wave_size : 0, turns); }};
      chart.add(passes ? "with LDS" : "alone", waves, bench.time(work, nanosecond));
    }
  }
  return {chart};
}

Charts launch(const Bench& bench) {
  const Kernel kernel = bench.load(bench_barriers_source, "barriers.s", true).kernel("one_turn");
  Chart chart{"Launch latency", "waves", "us"};
  for (const uint32_t waves : bench.sweep({1, 64, 4096})) {
    const Ring ring(bench.device, waves);
    chart.add("waited for", waves, bench.time(ring.relaunching(kernel, true), microsecond));
    chart.add("queued", waves, bench.time(ring.relaunching(kernel, false), microsecond));
  }
  return {chart};
}

Charts occupancy(const Bench& bench) {
  const auto with_vgprs = [&](uint32_t count) {
    std::map<std::string, std::string> definitions{{"VGPRS", std::to_string(count)}};
    if (bench.estimates()) definitions["UNDISTURBED"] = "1";
    return bench.load(bench_occupancy_source, "occupancy.s", false, definitions).kernel();
  };
  Chart by_vgprs{"Occupancy against VGPRs", "VGPRs", "resident workgroups of 256"};
  for (const uint32_t count : bench.sweep({256, 128, 84, 64, 48, 32, 24})) {
    add_occupancy(bench, by_vgprs, count, with_vgprs(count), 0);
  }
  Chart by_lds{"Occupancy against LDS", "bytes", by_vgprs.unit};
  const Kernel small = with_vgprs(16);
  for (const uint32_t bytes : bench.sweep({32768, 16384, 12288, 8192, 4096})) {
    add_occupancy(bench, by_lds, bytes, small, bytes);
  }
  return {by_vgprs, by_lds};
}

}  // namespace gcnkit::cli::bench
