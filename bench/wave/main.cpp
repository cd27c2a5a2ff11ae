// Times the wave solver beside plain native or CUDA code, and checks that all give the same bits.
//
//     gcnkit-bench-wave cpu|cuda [SIZE|WxH|KERNEL:DEPTH:CELLS:WAVES[:GROUPS[:AHEAD]]|threads=N]...
//
// A word with colons adds a plan to try beside the two that the solver chooses.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <random>
#include <string>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/wave.hpp>

#include "baselines.hpp"

namespace bench {
namespace {

namespace wave = gcnkit::wave;

Field noise(uint32_t width, uint32_t height) {
  Field field{width, height, std::vector<float>(size_t{width} * height), std::vector<float>(size_t{width} * height)};
  std::minstd_rand random(width);
  for (size_t y = 1; y + 1 < height; ++y) {
    for (size_t i = y * width + 1; i + 1 < (y + 1) * width; ++i) {
      field.initial[i] = std::uniform_real_distribution(-0.5F, 0.5F)(random);
      field.courant[i] = std::uniform_real_distribution(0.1F, 0.3F)(random);
    }
  }
  return field;
}

Outcome solve(const gcnkit::Device& device, const Field& field, unsigned steps, const wave::Plan& plan) {
  const auto rows_of = [&](const std::vector<float>& cells) {
    return [&](uint32_t y, std::span<float> row) {
      std::copy_n(&cells[size_t{y} * field.width], row.size(), row.begin());
    };
  };
  wave::Solver solver(device, {field.width, field.height, rows_of(field.initial), rows_of(field.courant)}, plan);
  solver.advance(steps);
  Outcome outcome{0, solver.field()};
  std::vector<double> times(timed_runs);
  for (double& time : times) time = solver.advance(steps).count();
  std::ranges::sort(times);
  outcome.seconds = times[timed_runs / 2];
  return outcome;
}

class Comparison {
 public:
  Comparison(const gcnkit::Device& device, uint32_t width, uint32_t height)
      : device_(device), field_(noise(width, height)), steps_(steps_for(field_.initial.size())) {}

  /// Returns whether all the results agree.
  bool run(const std::vector<wave::Plan>& extra_plans) {
    fmt::print("{}x{}, {} steps\n", field_.width, field_.height, steps_);
    if (device_.info().kind == gcnkit::DeviceKind::cpu) {
      baseline("native", solve_natively(field_, steps_, device_.info().parallel_groups));
    } else {
#ifdef GCNKIT_BENCH_CUDA
      baseline("CUDA, a launch a step", solve_with_cuda(field_, steps_, CudaStyle::relaunch));
      baseline("CUDA, graph", solve_with_cuda(field_, steps_, CudaStyle::graph));
      baseline("CUDA, grid.sync", solve_with_cuda(field_, steps_, CudaStyle::grid_sync));
#else
      throw gcnkit::Error("this was built without nvcc, so it has no CUDA baselines");
#endif
    }
    for (const wave::Method method : {wave::Method::plain, wave::Method::tuned}) {
      contender(method == wave::Method::plain ? "plain" : "tuned",
                wave::Plan::choose(device_, field_.width, field_.height, method));
    }
    for (const wave::Plan& plan : extra_plans) contender("tried", plan);
    return agree_;
  }

 private:
  static unsigned steps_for(size_t cells) {
    return cells <= 1 << 17 ? 4800 : cells <= 1 << 21 ? 960 : cells <= 1 << 23 ? 240 : 96;
  }

  void print(std::string_view name, const Outcome& outcome, std::string_view remark) {
    if (reference_.empty()) reference_ = outcome.field;
    const bool same = std::memcmp(reference_.data(), outcome.field.data(), reference_.size() * sizeof(float)) == 0;
    agree_ &= same;
    fmt::print("  {:22} {:10.3f} us/step {:8.2f} Gcell/s  {}{}\n", name, 1e6 * outcome.seconds / steps_,
               1e-9 * reference_.size() * steps_ / outcome.seconds, remark, same ? "" : "  WRONG");
    std::fflush(stdout);
  }

  void baseline(std::string_view name, const Outcome& outcome) {
    best_ = std::min(best_, outcome.seconds);
    print(name, outcome, "");
  }

  void contender(std::string_view name, const wave::Plan& plan) {
    const Outcome outcome = solve(device_, field_, steps_, plan);
    print(name, outcome, fmt::format("{:5.2f}x the best baseline ({})", best_ / outcome.seconds, plan.description()));
  }

  const gcnkit::Device& device_;
  Field field_;
  unsigned steps_;
  std::vector<float> reference_;
  double best_ = 1e30;
  bool agree_ = true;
};

bool run(std::span<char*> words) {
  gcnkit::DeviceOptions options = gcnkit::parse_device(words.empty() ? "cpu" : words[0]);
  std::vector<std::pair<uint32_t, uint32_t>> sizes;
  std::vector<wave::Plan> plans;
  for (const char* word : words.subspan(words.empty() ? 0 : 1)) {
    unsigned first = 0;
    unsigned second = 0;
    wave::Plan plan;
    // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the counts of fields are checked
    if (std::sscanf(word, "threads=%u", &options.threads) == 1) continue;
    if (std::sscanf(word, "%u:%u:%u:%u:%u:%u", &first, &plan.depth, &plan.cells, &plan.waves, &plan.groups,
                    &plan.ahead) >= 4) {
      plan.kernel = static_cast<wave::Plan::Kernel>(first);
      plans.push_back(plan);
    } else if (const int count = std::sscanf(word, "%ux%u", &first, &second); count > 0) {
      sizes.emplace_back(first, count == 2 ? second : first);
    } else {
      throw gcnkit::Error(fmt::format("cannot understand '{}'", word));
    }
    // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  }
  if (sizes.empty()) {
    sizes = {{256, 256}, {1024, 1024}, {2048, 2048}, {4096, 4096}, {8192, 8192}, {1000, 3000}, {5001, 5001}};
  }
  const auto device = gcnkit::Device::open(options);
  fmt::print("{} ({} {})\n", device.info().name, device.info().parallel_groups,
             *options.kind == gcnkit::DeviceKind::cpu ? "threads" : "SMs");
  bool agree = true;
  for (const auto& [width, height] : sizes) agree &= Comparison(device, width, height).run(plans);
  return agree;
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  try {
    return bench::run(std::span(words, count).subspan(1)) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
