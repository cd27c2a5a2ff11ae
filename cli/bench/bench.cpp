#include "cli/bench/bench.hpp"

#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include <gcnkit/assemble.hpp>
#include <gcnkit/files.hpp>

#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/source_options.hpp"
#include "cli/values.hpp"

namespace gcnkit::cli::bench {

void Chart::add(std::string_view series_name, uint64_t x, Spread y) {
  auto found = std::ranges::find(series, series_name, &Series::name);
  if (found == series.end()) found = series.insert(found, {std::string(series_name)});
  found->points.push_back({x, y});
}

Module Bench::load(std::string_view source, std::string_view name, bool no_gws,
                   const std::map<std::string, std::string>& definitions) const {
  return device.load(assemble(source, {.target = device.target(), .no_gws = no_gws, .definitions = definitions}, name));
}

Spread Bench::time(const Work& work, double seconds) const {
  constexpr double most_turns = 1 << 26;
  const Seconds idle = std::min({work.run(0), work.run(0), work.run(0)});
  const Seconds wanted = 4 * idle + std::chrono::milliseconds(quick ? 1 : 20);
  work.run(1);
  uint32_t turns = 1;
  // The shorter of two, so that one disturbed run does not end the search.
  for (Seconds took; turns < most_turns && ((took = work.run(turns)) < wanted || (took = work.run(turns)) < wanted);) {
    turns = std::min(turns * std::clamp(1.2 * wanted / took, 2.0, 16.0), most_turns);
  }
  std::vector<double> samples(repeats);
  for (double& sample : samples) sample = std::max((work.run(turns) - idle).count(), 1e-9) / turns / seconds;
  if (!work.is_right(turns)) throw KernelError("a benchmark's kernel gave a wrong result");
  return Spread::of(samples);
}

Spread Bench::rate(const Work& work, double amount) const {
  const Spread nanoseconds = time(work, 1e-9);
  return {amount / nanoseconds.median, amount / nanoseconds.most, amount / nanoseconds.least};
}

std::vector<uint32_t> Bench::sweep(std::vector<uint32_t> values) const {
  if (quick && values.size() > 2) values.resize(2);
  return values;
}

uint32_t Bench::busy_groups(const Kernel& kernel) const {
  const DeviceInfo& info = device.info();
  return info.kind == DeviceKind::cpu ? 8 * info.parallel_groups : kernel.residency().groups;
}

namespace {

struct Benchmark {
  std::string_view name;
  Charts (*run)(const Bench&);
};

constexpr Benchmark benchmarks[] = {
    {"grid-barrier", grid_barrier}, {"group-barrier", group_barrier}, {"lds", lds},       {"global", global_memory},
    {"atomics", atomics},           {"instructions", instructions},   {"launch", launch}, {"occupancy", occupancy},
};

struct Settings {
  std::vector<Benchmark> chosen;
  DeviceOptions device;
  std::optional<unsigned> repeats;
  bool quick = false;
  bool json = false;
  std::filesystem::path plot;
};

std::string benchmark_names() {
  std::string names;
  for (const Benchmark& benchmark : benchmarks) names += fmt::format("{}{}", names.empty() ? "" : ", ", benchmark.name);
  return names;
}

Benchmark find_benchmark(std::string_view name) {
  const auto* found = std::ranges::find(benchmarks, name, &Benchmark::name);
  if (found == std::end(benchmarks)) throw Error(fmt::format("'{}' is none of {}", name, benchmark_names()));
  return *found;
}

int run(Settings settings) {
  if (settings.chosen.empty()) settings.chosen.assign(std::begin(benchmarks), std::end(benchmarks));
  if (!settings.plot.empty()) check_writable(settings.plot);
  Bench bench{.device = Device::open(settings.device), .quick = settings.quick};
  bench.repeats = settings.repeats.value_or(bench.repeats);

  std::FILE* const text = settings.json ? stderr : stdout;
  for (const std::string& line : heading(bench)) fmt::print(text, "{}\n", line);
  std::vector<Result> results;
  for (const Benchmark& benchmark : settings.chosen) {
    for (const Chart& chart : benchmark.run(bench)) {
      results.push_back({std::string(benchmark.name), chart});
      if (!settings.json) fmt::print("\n{}", table(chart));
    }
    std::fflush(stdout);
  }
  if (settings.json) fmt::print("{}\n", json(bench, results));
  if (!settings.plot.empty()) {
    const std::string picture = svg(bench, results);
    write_file(settings.plot, std::as_bytes(std::span(picture)));
  }
  return success;
}

}  // namespace
}  // namespace gcnkit::cli::bench

gcnkit::cli::Command gcnkit::cli::bench_command() {
  const auto settings = std::make_shared<bench::Settings>();
  Command command{
      .name = "bench",
      .summary = "Measure a device: barriers, memory, instructions, launches and occupancy",
      .examples =
          "  gcnkit bench\n"
          "  gcnkit bench grid-barrier --device rocr --svg barrier.svg\n"
          "  gcnkit bench lds atomics --json",
      .action = [settings] { return bench::run(*settings); },
  };
  command.operand(
      "NAME", Count::any, "Any of " + bench::benchmark_names() + ". Default: all",
      [&chosen = settings->chosen](const std::string& name) { chosen.push_back(bench::find_benchmark(name)); });
  command.option("--repeat", "N", "Samples of each figure. Default: 7",
                 store(settings->repeats, [](std::string_view text) { return parse_whole(text, 1, 1000); }));
  command.flag("--quick", "Fewer points and shorter samples", settings->quick);
  command.flag("--json", "Print JSON in place of the tables", settings->json);
  command.option("--svg", "PATH", "Also draw the results", store(settings->plot));
  add_device_options(command, settings->device);
  add_compute_units_option(command, settings->device.compute_units);
  add_target_option(command, settings->device.target);
  return command;
}
