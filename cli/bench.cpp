#include "cli/bench/bench.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/error.hpp>

#include "cli/commands.hpp"
#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

constexpr unsigned most_samples = 1000;

struct Benchmark {
  std::string_view name;
  bench::Charts (*run)(const bench::Bench&);
};

constexpr Benchmark benchmarks[] = {
    {"grid-barrier", bench::grid_barrier},
    {"group-barrier", bench::group_barrier},
    {"lds", bench::lds},
    {"global", bench::global_memory},
    {"latency", bench::latency},
    {"caches", bench::caches},
    {"atomics", bench::atomics},
    {"instructions", bench::instructions},
    {"launch", bench::launch},
    {"occupancy", bench::occupancy},
};

struct BenchSettings {
  std::vector<Benchmark> chosen;
  DeviceOptions device;
  unsigned repeats = 7;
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

int run_bench(BenchSettings& settings) {
  if (settings.chosen.empty()) settings.chosen.assign(std::begin(benchmarks), std::end(benchmarks));
  check_outputs(std::span(&settings.plot, 1));
  bench::Bench bench{Device::open(settings.device), settings.repeats, settings.quick};
  if (bench.estimates()) bench.repeats = 1;

  std::FILE* const text = settings.json ? stderr : stdout;
  for (const std::string& line : heading(bench)) fmt::print(text, "{}\n", line);
  std::vector<bench::Result> results;
  for (const Benchmark& benchmark : settings.chosen) {
    for (const bench::Chart& chart : benchmark.run(bench)) {
      results.push_back({std::string(benchmark.name), chart});
      if (!settings.json) fmt::print("\n{}", table(chart));
    }
    std::fflush(stdout);
  }
  if (settings.json) fmt::print("{}\n", json(bench, results));
  if (!settings.plot.empty()) write_text(settings.plot, svg(bench, results));
  return success;
}

}  // namespace

Command bench_command() {
  Command command{
      .name = "bench",
      .summary = "Measure a device: barriers, memory, instructions, launches and occupancy",
      .examples =
          "  gcnkit bench\n"
          "  gcnkit bench grid-barrier --device rocr --svg barrier.svg\n"
          "  gcnkit bench latency caches --device model -mcpu=gfx942 --svg mi300x.svg\n"
          "  gcnkit bench lds atomics --json",
  };
  BenchSettings& settings = command.runs(run_bench);
  command.operand("NAME", Count::any, "Any of " + benchmark_names() + ". Default: all",
                  append(settings.chosen, find_benchmark));
  command.option("--repeat", "N", "Samples of each figure. Default: 7",
                 store(settings.repeats, whole_from(1, most_samples)));
  command.flag("--quick", "Fewer points and shorter samples", settings.quick);
  command.flag("--json", "Print JSON in place of the tables", settings.json);
  command.option("--svg", "PATH", "Also draw the results", store(settings.plot));
  add_device_options(command, settings.device);
  add_compute_units_option(command, settings.device.compute_units);
  add_target_option(command, settings.device.target);
  return command;
}

}  // namespace gcnkit::cli
