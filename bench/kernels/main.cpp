// Times ordinary OpenCL kernels, compiled for gfx900, beside the same sources under PoCL or nvcc, and checks the
// results.
//
//     gcnkit-bench-kernels cpu|cuda [NAME...] [threads=N] [--all] [--cpu-time]
//
// NAME is one of the dozen; or `launch`, or `scaling` on cpu, or `barrier` on cuda. Four of the dozen are held out of
// tuning, and run only with --all. On a busy machine, give threads=1 and --cpu-time, which leaves out other processes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <exception>
#include <numeric>

#include <fmt/format.h>

#include <gcnkit/gcnkit.hpp>

#include "contender.hpp"

namespace bench {
namespace {

struct Options {
  gcnkit::DeviceOptions device;
  std::vector<std::string_view> names;
  bool all = false;
  clockid_t clock = CLOCK_MONOTONIC;
};

Options parse(std::span<char*> words) {
  Options options{gcnkit::parse_device(words.empty() ? "cpu" : words[0])};
  for (const std::string_view word : words.subspan(words.empty() ? 0 : 1)) {
    const auto entry = std::ranges::find(the_dozen(), word, &Entry::name);
    if (word == "--all") {
      options.all = true;
    } else if (word == "--cpu-time") {
      options.clock = CLOCK_PROCESS_CPUTIME_ID;
    } else if (word.starts_with("threads=")) {
      options.device.threads = std::stoul(std::string(word.substr(8)));
    } else if (entry != the_dozen().end() || word == "launch" || word == "scaling" || word == "barrier") {
      options.names.push_back(word);
    } else {
      throw gcnkit::Error(fmt::format("cannot understand '{}'", word));
    }
  }
  return options;
}

class Contest {
 public:
  explicit Contest(Options options)
      : options_(std::move(options)),
        device_(gcnkit::Device::open(options_.device)),
        on_cpu_(device_.info().kind == gcnkit::DeviceKind::cpu),
        units_(device_.info().parallel_groups),
        contenders_{{"gcnkit", gcnkit_contender(device_)}} {
    fmt::print("{} ({} {})\n", device_.info().name, units_, on_cpu_ ? "threads" : "SMs");
    try {
      contenders_.push_back(peer());
    } catch (const gcnkit::Error& error) {
      fmt::print("{} is skipped: {}\n", peer_name(), error.what());
    }
  }

  /// Returns whether every result is right.
  bool run() {
    fmt::print("{:34} {:>10} {:>10} {:>8}\n", "microseconds", "gcnkit", peer_name(), "speed");
    run_dozen();
    if (wants("launch")) row("launch and wait", race(empty_problem(), contenders_, 200));
    if (on_cpu_ && wants("scaling")) run_scaling();
    if (!on_cpu_ && wants("barrier")) run_barriers();
    return all_right_;
  }

 private:
  struct Named {
    std::string_view name;
    Contender prepare;
  };

  std::string_view peer_name() const { return on_cpu_ ? "PoCL" : "CUDA"; }

  Named peer() const {
    if (on_cpu_) return {peer_name(), pocl_contender(units_)};
#ifdef GCNKIT_BENCH_CUDA
    return {peer_name(), cuda_contender()};
#else
    throw gcnkit::Error("this was built without nvcc");
#endif
  }

  bool wants(std::string_view name) const {
    return options_.names.empty() || std::ranges::count(options_.names, name) != 0;
  }

  double now() const {
    timespec time{};
    clock_gettime(options_.clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  }

  /// A batch is for the cost of launching, which the clock of a GPU leaves out.
  double mean_seconds(Launch& launch, unsigned batch) const {
    double total = 0;
    for (unsigned i = 0; i < batch; ++i) {
      const double start = now();
      const std::optional<double> own = launch.run();
      total += own && batch == 1 ? *own : now() - start;
    }
    return total / batch;
  }

  /// Each contender's best time. They take turns, so that a busy spell hits all. The last run starts from a clear
  /// output, and is checked.
  std::vector<double> race(const Problem& problem, std::span<const Named> contenders, unsigned batch = 1) {
    constexpr int least_rounds = 3, most_rounds = 25;
    constexpr double seconds_to_spend = 0.4;
    std::vector<std::unique_ptr<Launch>> launches;
    for (const Named& contender : contenders) launches.emplace_back(contender.prepare(problem))->run();
    std::vector<double> best(launches.size(), INFINITY);
    const double deadline = now() + seconds_to_spend;
    for (int round = 0; round < most_rounds && (round < least_rounds || now() < deadline); ++round) {
      for (size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], mean_seconds(*launches[i], batch));
    }
    std::vector<std::byte> output;
    for (size_t i = 0; i < launches.size(); ++i) {
      output.assign(problem.output_bytes, std::byte{});
      launches[i]->write_output(output);
      launches[i]->run();
      launches[i]->read_output(output);
      if (const std::string fault = problem.fault_in(output.data()); !fault.empty()) {
        fmt::print("WRONG: {} by {}: {}\n", problem.kernel, contenders[i].name, fault);
        all_right_ = false;
      }
    }
    return best;
  }

  static void row(std::string_view name, const std::vector<double>& seconds) {
    fmt::print("{:34} {:10.2f}", name, 1e6 * seconds[0]);
    if (seconds.size() > 1) fmt::print(" {:10.2f} {:7.2f}x", 1e6 * seconds[1], seconds[1] / seconds[0]);
    fmt::print("\n");
    std::fflush(stdout);
  }

  static void summarise(std::string_view name, const std::vector<double>& speeds) {
    if (speeds.size() < 2) return;
    const double product = std::reduce(speeds.begin(), speeds.end(), 1.0, std::multiplies());
    fmt::print("{:56} {:7.2f}x, least {:.2f}x\n", fmt::format("  geometric mean of {} {}", speeds.size(), name),
               std::pow(product, 1.0 / speeds.size()), std::ranges::min(speeds));
  }

  void run_dozen() {
    std::vector<double> with_barriers, without, held_out, all;
    for (const Entry& entry : the_dozen()) {
      if (!wants(entry.name)) continue;
      if (entry.is_held_out && !options_.all) {
        if (!options_.names.empty()) fmt::print("{} is held out, and needs --all\n", entry.name);
        continue;
      }
      const std::vector<double> seconds = race(entry.make(on_cpu_ ? Size::for_cpu : Size::for_gpu), contenders_);
      row(fmt::format("{}{}", entry.name, entry.is_held_out ? " (held out)" : ""), seconds);
      if (seconds.size() < 2) continue;
      all.push_back(seconds[1] / seconds[0]);
      (entry.has_barriers ? with_barriers : without).push_back(all.back());
      if (entry.is_held_out) held_out.push_back(all.back());
    }
    summarise("without barriers", without);
    summarise("with barriers", with_barriers);
    summarise("held out", held_out);
    summarise("in all", all);
  }

  void run_scaling() {
    if (units_ == 1) return;
    const auto alone = gcnkit::Device::open({.kind = gcnkit::DeviceKind::cpu, .threads = 1});
    const std::array<Named, 4> contenders{{{"native code", native_contender(units_)},
                                           {"native code on one thread", native_contender(1)},
                                           {"gcnkit on one thread", gcnkit_contender(alone)},
                                           contenders_[0]}};
    const std::vector<double> seconds = race(nbody_problem(16384), contenders);
    fmt::print("nbody, {} threads against 1: gcnkit {:.2f}x ({:.1f} ms), native OpenMP {:.2f}x ({:.1f} ms)\n", units_,
               seconds[2] / seconds[3], 1e3 * seconds[3], seconds[1] / seconds[0], 1e3 * seconds[0]);
  }

  void run_barriers() {
    constexpr uint32_t turns = 4000;
    for (const bool passing : {false, true}) {
      for (const uint32_t group : {64, 256}) {
        std::vector<double> seconds = race(meeting_problem(units_, group, turns, passing), contenders_);
        for (double& time : seconds) time /= turns;
        row(fmt::format("barrier, {} x {}{}", units_, group, passing ? ", with data" : ""), seconds);
      }
    }
  }

  Options options_;
  gcnkit::Device device_;
  bool on_cpu_;
  unsigned units_;
  std::vector<Named> contenders_;
  bool all_right_ = true;
};

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  try {
    return bench::Contest(bench::parse(std::span(words, count).subspan(1))).run() ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
