// Times ordinary OpenCL kernels beside the same sources under PoCL or nvcc, and compares the results.
//
//     gcnkit-bench-kernels cpu|cuda [NAME...] [gfx942] [threads=N] [--held-out] [--cpu-time]
//
// NAME is a kernel; or `launch`, or `scaling` on cpu, or `barrier` on cuda. The code is for gfx900 unless gfx942 is
// named. A third of the kernels are held out of tuning, and --held-out runs those in place of the others. On a busy
// machine, give threads=1 and --cpu-time, which leaves out other processes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <exception>
#include <numeric>

#include <fmt/format.h>

#include <gcnkit/gcnkit.hpp>

#include "contender.hpp"

extern const std::string_view gfx900_code;
extern const std::string_view gfx942_code;

namespace bench {
namespace {

struct Options {
  gcnkit::DeviceOptions device;
  std::vector<std::string_view> names{};
  std::span<const Entry> entries = tuned_problems();
  std::string_view code = gfx900_code;
  clockid_t clock = CLOCK_MONOTONIC;
};

Options parse(std::span<char*> words) {
  Options options{gcnkit::parse_device(words.empty() ? "cpu" : words[0])};
  for (const std::string_view word : words.subspan(words.empty() ? 0 : 1)) {
    if (word == "--held-out") {
      options.entries = held_out_problems();
    } else if (word == "--cpu-time") {
      options.clock = CLOCK_PROCESS_CPUTIME_ID;
    } else if (word == "gfx942") {
      options.code = gfx942_code;
    } else if (word.starts_with("threads=")) {
      options.device.threads = std::stoul(std::string(word.substr(8)));
    } else {
      options.names.push_back(word);
    }
  }
  for (const std::string_view name : options.names) {
    const bool is_kernel = std::ranges::count(options.entries, name, &Entry::kernel) != 0;
    if (!is_kernel && name != "launch" && name != "scaling" && name != "barrier") {
      throw gcnkit::Error(fmt::format("cannot understand '{}'", name));
    }
  }
  return options;
}

/// Says where two arrays first differ by more than `tolerance` times the largest value, or nothing.
template <class T>
std::string difference(std::span<const std::byte> ours, std::span<const std::byte> theirs, double tolerance) {
  const std::span found(reinterpret_cast<const T*>(ours.data()), ours.size() / sizeof(T));
  const std::span wanted(reinterpret_cast<const T*>(theirs.data()), found.size());
  double largest = 0;
  for (const double value : wanted) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < found.size(); ++i) {
    if (!(std::abs(static_cast<double>(found[i]) - wanted[i]) <= tolerance * largest)) {
      return fmt::format("value {} is {}, not {}", i, found[i], wanted[i]);
    }
  }
  return {};
}

std::string difference(Output::Type type, std::span<const std::byte> ours, std::span<const std::byte> theirs) {
  if (type == Output::Type::f32) return difference<float>(ours, theirs, 1e-4);
  if (type == Output::Type::f64) return difference<double>(ours, theirs, 1e-12);
  return difference<uint8_t>(ours, theirs, 0);
}

class Contest {
 public:
  explicit Contest(Options options)
      : options_(std::move(options)),
        device_(gcnkit::Device::open(options_.device)),
        on_cpu_(device_.info().kind == gcnkit::DeviceKind::cpu),
        units_(device_.info().parallel_groups),
        contenders_{{"gcnkit", gcnkit_contender(device_, options_.code)}} {
    fmt::print("{} ({} {})\n", device_.info().name, units_, on_cpu_ ? "threads" : "SMs");
    try {
      contenders_.push_back(peer());
    } catch (const gcnkit::Error& error) {
      fmt::print("{} is skipped, so nothing checks the results: {}\n", peer_name(), error.what());
    }
  }

  /// Returns whether every result is right.
  bool run() {
    fmt::print("{:34} {:>10} {:>10} {:>8}\n", "microseconds", "gcnkit", peer_name(), "speed");
    run_kernels();
    if (wants("launch")) print_row("launch and wait", race("empty", {row(1), words(1)}, contenders_, 200));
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
  /// output, and all must give the first one's result.
  std::vector<double> race(const std::string& kernel, const Problem& problem, std::span<const Named> contenders,
                           unsigned batch = 1) {
    constexpr int least_rounds = 3, most_rounds = 25;
    constexpr double seconds_to_spend = 0.2;
    std::vector<std::unique_ptr<Launch>> launches;
    for (const Named& contender : contenders) launches.emplace_back(contender.prepare(kernel, problem))->run();
    std::vector<double> best(launches.size(), INFINITY);
    const double deadline = now() + seconds_to_spend;
    for (int round = 0; round < most_rounds && (round < least_rounds || now() < deadline); ++round) {
      for (size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], mean_seconds(*launches[i], batch));
    }
    std::vector<std::vector<std::byte>> outputs;
    for (const auto& launch : launches) {
      launch->write_output(outputs.emplace_back(problem.output.bytes));
      launch->run();
      launch->read_output(outputs.back());
    }
    for (size_t i = 1; i < outputs.size(); ++i) {
      if (const std::string fault = difference(problem.output.type, outputs[0], outputs[i]); !fault.empty()) {
        fmt::print("WRONG: {} against {}: {}\n", kernel, contenders[i].name, fault);
        all_right_ = false;
      }
    }
    return best;
  }

  static void print_row(std::string_view name, const std::vector<double>& seconds) {
    fmt::print("{:34} {:10.2f}", name, 1e6 * seconds[0]);
    if (seconds.size() > 1) fmt::print(" {:10.2f} {:7.2f}x", 1e6 * seconds[1], seconds[1] / seconds[0]);
    fmt::print("\n");
    std::fflush(stdout);
  }

  void run_kernels() {
    std::vector<double> speeds;
    for (const Entry& entry : options_.entries) {
      if (!wants(entry.kernel)) continue;
      const std::vector<double> seconds = race(entry.kernel, entry.make({.is_for_gpu = !on_cpu_}), contenders_);
      print_row(entry.kernel, seconds);
      if (seconds.size() > 1) speeds.push_back(seconds[1] / seconds[0]);
    }
    if (speeds.size() < 2) return;
    const double product = std::reduce(speeds.begin(), speeds.end(), 1.0, std::multiplies());
    fmt::print("{:56} {:7.2f}x, least {:.2f}x\n", fmt::format("  geometric mean of {}", speeds.size()),
               std::pow(product, 1.0 / speeds.size()), std::ranges::min(speeds));
  }

  void run_scaling() {
    if (units_ == 1) return;
    const auto alone = gcnkit::Device::open({.kind = gcnkit::DeviceKind::cpu, .threads = 1});
    const std::array<Named, 4> contenders{{{"native code", native_contender(units_)},
                                           {"native code on one thread", native_contender(1)},
                                           {"gcnkit on one thread", gcnkit_contender(alone, options_.code)},
                                           contenders_[0]}};
    const std::vector<double> seconds = race("nbody", nbody_problem(16384), contenders);
    fmt::print("nbody, {} threads against 1: gcnkit {:.2f}x ({:.1f} ms), native OpenMP {:.2f}x ({:.1f} ms)\n", units_,
               seconds[2] / seconds[3], 1e3 * seconds[3], seconds[1] / seconds[0], 1e3 * seconds[0]);
  }

  void run_barriers() {
    constexpr uint32_t turns = 4000;
    for (const bool passing : {false, true}) {
      for (const uint32_t group : {64, 256}) {
        const Problem problem{{{units_, 1}, {group, 1}}, words(2 * units_), {turns, uint32_t{passing}}, true};
        std::vector<double> seconds = race("meet", problem, contenders_);
        for (double& time : seconds) time /= turns;
        print_row(fmt::format("barrier, {} x {}{}", units_, group, passing ? ", with data" : ""), seconds);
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
