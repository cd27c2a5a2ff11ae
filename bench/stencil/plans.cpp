// Times shapes of the schedules, for fitting the planner.
//
//     gcnkit-bench-plans DEVICE [jobs=N] [target=GPU] [threads=N] [emit] < LINES
//
// A line is a case and the figures of a Plan that are not left to the planner, as in
//
//     wave2:8192x8192 schedule=strips depth=12 columns=2
//
// The formulas survey2, survey4 and survey8 are waves with absorbing layers, a source and a line of receivers, and
// damped2 to damped8 have only the layers. Several jobs compile at once, and take turns on the device. Only the ends of
// a large field hold noise, and the hash of those must be the same for all the plans of a case. `emit` prints the
// kernels, for an H100 if the device is `cuda`.
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>

#include <gcnkit/survey.hpp>

#include "cases.hpp"
#include "stencil/solver/binding.hpp"
#include "stencil/solver/engine.hpp"

namespace bench {
namespace {

using gcnkit::schedules::Plan;
using gcnkit::schedules::Stepper;
using gcnkit::schedules::Task;

constexpr std::pair<std::string_view, unsigned Plan::*> figures[] = {
    {"depth", &Plan::depth},   {"columns", &Plan::columns},   {"rows", &Plan::rows},   {"waves", &Plan::waves},
    {"groups", &Plan::groups}, {"ahead", &Plan::ahead},       {"turns", &Plan::turns}, {"planes", &Plan::planes},
    {"shares", &Plan::shares}, {"prefetch", &Plan::prefetch}, {"inner", &Plan::inner}, {"await", &Plan::await}};

stencil::Problem survey_problem(const Case& each) {
  const uint64_t layer = std::min<uint64_t>(40, each.shape[0] / 6);
  gcnkit::wave::Survey survey{.velocity = stencil::Array::filled(each.shape, 0.3F),
                              .order = static_cast<unsigned>(each.formula.back() - '0'),
                              .absorbing_cells = layer};
  gcnkit::wave::Position place;
  for (const uint64_t length : each.shape) place.push_back(place.empty() ? layer + 5 : length / 2);
  if (each.formula.starts_with("damped")) return problem_of(survey);
  survey.sources = {place};
  for (uint64_t x = layer; x + layer < each.shape.back(); ++x) {
    place.back() = x;
    survey.receivers.push_back(place);
  }
  survey.wavelet = [](size_t, uint64_t) { return 0.0F; };
  survey.record = [](uint64_t, std::span<const float>) {};
  return problem_of(survey);
}

std::pair<Task, Plan> parse_line(const std::string& line) {
  std::istringstream words(line);
  std::string word;
  words >> word;
  const Case each(word);
  std::optional<stencil::Problem> problem;
  if (each.formula.starts_with("survey") || each.formula.starts_with("damped")) {
    problem = survey_problem(each);
  } else {
    const auto zeros = stencil::Array::filled(each.shape, 0);
    with_formula(each.number(), [&]<class Formula>(Formula) { problem = problem_for<Formula>(zeros, zeros); });
  }
  Plan plan;
  while (words >> word) {
    const std::string name = word.substr(0, word.find('=')), value = word.substr(word.find('=') + 1);
    const auto* figure = std::ranges::find_if(figures, [&](const auto& entry) { return entry.first == name; });
    if (figure != std::end(figures)) {
      plan.*figure->second = value == "0" ? Plan::none : std::stoul(value);
    } else if (name == "schedule") {
      plan.schedule = stencil::detail::plan_of({value}).schedule;
    } else {
      throw gcnkit::Error(fmt::format("a plan has no figure '{}'", name));
    }
  }
  return {stencil::detail::bind_problem(*problem).task, plan};
}

double seconds_of(Stepper& stepper, const Task& task, uint64_t steps) {
  const std::vector<float> sources(steps * task.sources.size(), 1);
  std::vector<float> receivers(steps * task.receivers.size());
  return stepper.advance(steps, {sources, receivers}).count();
}

size_t hash_after_steps(Stepper& stepper, const Task& task, bool fills) {
  const uint64_t cells = stencil::count_cells(task.shape);
  std::vector<float> values = noise(std::min<uint64_t>(cells, 3 << 19), 0.05F, 0.15F);
  const std::array<uint64_t, 2> ends{0, cells - values.size()};
  for (unsigned field = 0; field < task.update.fields.size(); ++field) {
    const std::optional<unsigned> axis = task.update.fields[field].profile_axis;
    if (axis) stepper.write(field, 0, std::vector(task.shape[*axis], task.update.fields[field].plateau.value));
    // A CPU would find pages that were never written in its cache.
    for (uint64_t first = 0; fills && !axis && first < ends[1]; first += values.size()) {
      stepper.write(field, first, values);
    }
    for (size_t i = 0; i < ends.size() && !axis; ++i) stepper.write(field, ends[i], values);
  }
  seconds_of(stepper, task, fills ? 3 : 35);
  size_t hash = 0;
  for (const uint64_t first : ends) {
    stepper.read(stencil::detail::changing_field(task.update, "u"), first, values);
    hash += std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), 4 * values.size()});
  }
  return hash;
}

/// The jobs take turns by a lock on this program's file.
struct Turn {
  Turn() { flock(file, LOCK_EX); }
  ~Turn() { close(file); }

  int file = open("/proc/self/exe", O_RDONLY);
};

std::string timed(const gcnkit::Device& device, const std::string& line) try {
  const auto [task, wanted] = parse_line(line);
  const auto start = std::chrono::steady_clock::now();
  Stepper stepper(device, task, wanted);
  const gcnkit::Seconds compiling = std::chrono::steady_clock::now() - start;
  const Plan& plan = stepper.plan();
  std::string text = fmt::format("schedule={}", gcnkit::schedules::schedule_names[static_cast<size_t>(plan.schedule)]);
  for (const auto& [name, figure] : figures) text += fmt::format(" {}={}", name, plan.*figure);

  if (device.info().kind == gcnkit::DeviceKind::model) {
    const double step = seconds_of(stepper, task, plan.depth) / plan.depth;
    return fmt::format("{:.3f} us {:.1f} G/s {}", 1e6 * step, 1e-9 * stencil::count_cells(task.shape) / step, text);
  }
  const Turn turn;
  const size_t hash = hash_after_steps(stepper, task, device.info().runs_on_host);
  const double least_seconds = device.info().runs_on_host ? 0.02 : 0.005;
  const double pass = seconds_of(stepper, task, plan.depth);
  const uint64_t steps = plan.depth * static_cast<uint64_t>(least_seconds / pass + 1);
  double step = pass / plan.depth;
  for (int run = 0; run < (pass > least_seconds ? 1 : 4); ++run) {
    step = std::min(step, seconds_of(stepper, task, steps) / steps);
  }
  return fmt::format("{:.3f} us {:.1f} G/s {:.1f} s {:04x} {}", 1e6 * step,
                     1e-9 * stencil::count_cells(task.shape) / step, compiling.count(), hash & 0xffff, text);
} catch (const gcnkit::Error& error) {
  const std::string_view message = error.what();
  return std::string(message.substr(0, message.find('\n')));
}

void run(const std::vector<std::string>& words) {
  gcnkit::DeviceOptions options = gcnkit::parse_device(words.empty() ? "cpu" : words[0]);
  unsigned jobs = 1;
  for (const std::string& word : words) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("jobs=")) jobs = std::stoul(value);
    if (word.starts_with("threads=")) options.threads = std::stoul(value);
    if (word.starts_with("target=")) options.target = gcnkit::Target::parse(value);
  }
  std::vector<std::string> lines;
  for (std::string line; std::getline(std::cin, line);) lines.push_back(line);
  if (std::ranges::count(words, "emit") != 0) {
    const gcnkit::DeviceInfo h100{
        .kind = gcnkit::DeviceKind::cuda, .target = options.target.value_or(gcnkit::Target{}), .parallel_groups = 132};
    for (const std::string& line : lines) {
      const auto [task, plan] = parse_line(line);
      fmt::print("{}",
                 emit_kernel(task, options.kind == h100.kind ? h100 : gcnkit::Device::open(options).info(), plan));
    }
    return;
  }
  auto* taken = new (mmap(nullptr, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
      std::atomic<size_t>();
  while (--jobs != 0 && fork() != 0) continue;
  const auto device = gcnkit::Device::open(options);
  for (size_t i = (*taken)++; i < lines.size(); i = (*taken)++) {
    fmt::print("{} -> {}\n", lines[i], timed(device, lines[i]));
    std::fflush(stdout);
  }
  while (wait(nullptr) > 0) continue;
}

}  // namespace
}  // namespace bench

int main(int count, char** words) {
  try {
    bench::run({words + 1, words + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
