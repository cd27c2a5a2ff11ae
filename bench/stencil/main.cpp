// Times stencils beside plain native or CUDA code, and checks that both give the same values.
//
//     gcnkit-bench-stencil cpu|cuda [threads=N] [schedule=NAME] [CASE...]
//
// A case is a formula and a shape, such as wave8:512x512x512 or life:5003x3001. The default is those of the table in
// docs/performance.md. `first step` is the time from the formula to the end of that step, which the caches shorten.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <exception>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/stencil.hpp>

#include "cases.hpp"

namespace bench {
namespace {

constexpr std::array usual_cases{
    "wave2:8192x8192",   "wave4:8192x8192",   "wave8:8192x8192",      "wave2:512x512x512",   "wave4:512x512x512",
    "wave8:512x512x512", "wave2:1024x1024",   "wave4:1024x1024",      "wave8:1024x1024",     "wave2:128x128x128",
    "wave4:128x128x128", "wave8:128x128x128", "gray-scott:3001x4099", "life:5003x7001",      "denoise:2161x3841",
    "blur:257x383x449",  "burgers:30000001",  "smooth13:3001x4099",   "smooth5:257x383x449", "heat:301x411x387",
    "nerve:4507x3301",   "rolls:2999x5003",   "eikonal:3511x4801",    "smooth11:2503x3001"};

/// Returns whether the results agree.
template <class Formula>
bool compare(const gcnkit::Device& device, const stencil::SolverOptions& options, const std::string& name,
             size_t number, const stencil::Shape& shape) {
  const uint64_t cells = stencil::count_cells(shape);
  const bool on_cpu = device.info().kind == gcnkit::DeviceKind::cpu;
  const auto length = [&](size_t axis, bool exists) { return exists ? static_cast<int>(shape[axis]) : 1; };
  Job job{number, length(0, shape.size() > 1), length(1, shape.size() == 3), static_cast<int>(shape.back())};
  job.start = noise(cells, Formula::low, Formula::high);
  if (Formula::has_constant) job.constant = noise(cells, 0.05F, 0.15F);
  // The plain loop takes steps for some hundredths of a second. gcnkit takes enough for many passes.
  const double updates = on_cpu ? 5e7 * device.info().parallel_groups : 4e9;
  const unsigned steps = 48 * std::clamp(static_cast<unsigned>(updates / cells / 48), 1U, 100U);
  job.checked_steps = 4;
  job.timed_steps = on_cpu ? std::clamp(static_cast<unsigned>(updates / cells / 2) * 2, 2U, steps) : steps;

  const stencil::Problem problem =
      problem_for<Formula>(stencil::Array::view(shape, job.start),
                           stencil::Array::view(shape, Formula::has_constant ? job.constant : job.start));
  const auto start = std::chrono::steady_clock::now();
  const stencil::Solver solver(device, problem, options);
  solver.advance(1);
  const gcnkit::Seconds first_step = std::chrono::steady_clock::now() - start;
  solver.advance(job.checked_steps - 1);
  const std::vector<float> checked = solver.field("u").values();
  const unsigned own_steps = on_cpu ? steps : std::max(steps, 1000U);
  std::array times{solver.advance(own_steps), solver.advance(own_steps), solver.advance(own_steps)};
  std::ranges::sort(times);

#ifdef GCNKIT_BENCH_CUDA
  const Result plain = on_cpu ? step_natively(job, device.info().parallel_groups) : step_with_cuda(job);
#else
  if (!on_cpu) throw gcnkit::Error("this was built without nvcc, so it has no CUDA baselines");
  const Result plain = step_natively(job, device.info().parallel_groups);
#endif
  // The compilers fuse other products than gcnkit does.
  const bool agree =
      std::ranges::equal(checked, plain.checked, [](float a, float b) { return std::fabs(a - b) < 1e-4F; });
  const double rate = 1e-9 * cells * own_steps / times[1].count(),
               plain_rate = 1e-9 * cells * job.timed_steps / plain.seconds;
  fmt::print("{:22} {:8.2f} {:8.2f} {:6.2f}x {:8.2f} s  {}{}\n", name, plain_rate, rate, rate / plain_rate,
             first_step.count(), solver.description(), agree ? "" : "  WRONG");
  std::fflush(stdout);
  return agree;
}

bool run(const std::vector<std::string>& words) {
  gcnkit::DeviceOptions device_options = gcnkit::parse_device(words.empty() ? "cpu" : words[0]);
  stencil::SolverOptions options;
  std::vector<std::string> cases;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string value = words[i].substr(words[i].find('=') + 1);
    if (words[i].starts_with("threads=")) {
      device_options.threads = std::stoul(value);
    } else if (words[i].starts_with("schedule=")) {
      options.schedule = value;
    } else {
      cases.push_back(words[i]);
    }
  }
  if (cases.empty()) cases.assign(usual_cases.begin(), usual_cases.end());
  const auto device = gcnkit::Device::open(device_options);
  fmt::print("Billions of cell updates a second on {}, with {} cores or SMs\n", device.info().name,
             device.info().parallel_groups);
  fmt::print("{:22} {:>8} {:>8} {:7} {:>10}\n", "", "plain", "gcnkit", "", "first step");
  bool agree = true;
  for (const std::string& name : cases) {
    const Case each(name);
    with_formula(each.number(), [&]<class Formula>(Formula) {
      agree &= compare<Formula>(device, options, name, each.number(), each.shape);
    });
  }
  return agree;
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  try {
    return bench::run({words + 1, words + count}) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
