#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/assumptions.hpp>
#include <gcnkit/command_line.hpp>
#include <gcnkit/gcnkit.hpp>
#include <gcnkit/simulation.hpp>
#include <gcnkit/wave.hpp>

#include "cli/commands.hpp"
#include "cli/descriptions.hpp"

extern const std::string_view selftest_source;
extern const std::string_view selftest_probes_source;

namespace gcnkit::cli {
namespace {

/// A check that hangs should end in a report too.
constexpr Seconds time_limit{20};
constexpr uint32_t group_size = 256;

Kernel load(const Device& device, std::string_view name, bool no_gws = false) {
  return device.load(assemble(selftest_source, {.target = device.target(), .no_gws = no_gws}, "<selftest>"))
      .kernel(name);
}

template <class T>
void expect_equal(const std::vector<T>& actual, const std::vector<T>& expected) {
  const auto [wrong, right] = std::ranges::mismatch(actual, expected);
  if (wrong == actual.end()) return;
  throw KernelError(
      fmt::format("value {} of {} is {}, and should be {}", wrong - actual.begin(), actual.size(), *wrong, *right));
}

std::vector<uint32_t> counting(size_t size) {
  std::vector<uint32_t> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

void check_copies(const Device& device) {
  constexpr size_t size = 1'500'001;  // more than one staging buffer, and no multiple of anything
  const auto buffer = device.allocate<uint32_t>(size);
  expect_equal(buffer.download(), std::vector<uint32_t>(size));
  buffer.write(counting(size));
  expect_equal(buffer.download(), counting(size));
  const auto tail = buffer.view(size - size / 2, size / 2);
  tail.copy_from(buffer.view(0, size / 2));
  expect_equal(tail.download(), counting(size / 2));
}

void check_lds(const Device& device) {
  constexpr uint32_t size = 1000 * group_size;
  std::vector<uint32_t> expected = counting(size);
  const auto values = device.upload(expected);
  load(device, "reverse").launch({.grid = {size}, .timeout = time_limit}, values, 7U).wait();
  for (uint32_t& value : expected) value = (value ^ (group_size - 1)) + 7;
  expect_equal(values.download(), expected);
}

/// Fills the device, and launches twice, since GWS keeps its state.
void check_rotation(const Device& device, const Kernel& kernel, uint32_t groups) {
  constexpr uint32_t rounds = 5;
  const uint32_t size = groups * group_size;
  std::vector<uint32_t> expected = counting(size);
  const auto values = device.upload(expected);
  const auto state = device.allocate<uint32_t>(4);
  for (int launch = 0; launch < 2; ++launch) {
    kernel.launch({.grid = {size}, .timeout = time_limit}, values, state, rounds).wait();
  }
  for (uint32_t& value : expected) value = (value + 2 * rounds * group_size) % size + 2 * rounds;
  expect_equal(values.download(), expected);
}

void check_barrier(const Device& device, std::string_view name, bool no_gws) {
  const Kernel kernel = load(device, name, no_gws);
  const uint32_t resident = kernel.residency().groups;
  // Nothing promises that a kernel without GWS gets the whole device, so it takes only a workgroup a core.
  check_rotation(device, kernel, no_gws ? std::min(resident, device.info().parallel_groups) : resident);
}

constexpr uint32_t width = 301;
constexpr uint32_t height = 173;

using Field = std::vector<float>;

void for_inner_cells(const auto& visit) {
  for (size_t y = 1; y + 1 < height; ++y) {
    for (size_t x = 1; x + 1 < width; ++x) visit(y * width + x);
  }
}

Field random_field(float least, float most, uint32_t seed) {
  std::mt19937 random(seed);
  Field field(width * height);
  for_inner_cells([&](size_t i) { field[i] = std::uniform_real_distribution(least, most)(random); });
  return field;
}

wave::Rows rows_of(const Field& field) {
  return [&field](uint32_t y, std::span<float> row) { std::copy_n(&field[y * width], width, row.begin()); };
}

Field solve_on_host(Field now, const Field& courant, unsigned steps) {
  for (Field before = now; steps > 0; --steps, now.swap(before)) {
    for_inner_cells([&](size_t i) {
      const float around = (now[i - width] + now[i + width]) + (now[i - 1] + now[i + 1]);
      before[i] = std::fma(courant[i], std::fma(-4.0F, now[i], around), std::fma(2.0F, now[i], -before[i]));
    });
  }
  return now;
}

void check_wave(const Device& device, const wave::Plan& plan) {
  constexpr unsigned steps = 37;
  const Field initial = random_field(-1, 1, 1);
  const Field courant = random_field(0.1F, 0.5F, 2);
  wave::Solver solver(device, {width, height, rows_of(initial), rows_of(courant)}, plan);
  const auto deadline = std::chrono::steady_clock::now() + 3 * time_limit;
  solver.advance(steps, [&](uint64_t) {
    if (std::chrono::steady_clock::now() > deadline) throw KernelError(ErrorCode::timeout, "it did not end in time");
  });
  expect_equal(solver.field(), solve_on_host(initial, courant, steps));
}

/// Checks the kernel that the solver would choose, and small forms of the others.
void check_tuned_waves(const Device& device) {
  using enum wave::Plan::Kernel;
  check_wave(device, wave::Plan::choose(device, width, height, wave::Method::tuned));
  check_wave(device, {.kernel = bands, .depth = 5, .cells = 2, .waves = 1});
  check_wave(device, {.kernel = tiles, .depth = 4, .cells = 4});
  if (device.target().processor->has_dpp()) check_wave(device, {.kernel = strips, .depth = 2, .cells = 2});
}

/// Runs kernels and compares their results with plain C++.
struct Check {
  std::string_view name;
  bool needs_gws;
  /// Throws Error, saying what was wrong.
  void (*run)(const Device& device);
};

/// The checks go from the simplest up, so that the first failure says most.
constexpr Check checks[] = {
    {"copies", false, check_copies},
    {"arguments and LDS", false, check_lds},
    {"atomic barrier", false, [](const Device& device) { check_barrier(device, "rotate", true); }},
    {"GWS barrier", true, [](const Device& device) { check_barrier(device, "rotate", false); }},
    {"GWS set by the runtime", true, [](const Device& device) { check_barrier(device, "rotate_after_init", false); }},
    {"wave, plain", false, [](const Device& device) { check_wave(device, {.waves = 16}); }},
    {"wave, tuned", false, check_tuned_waves},
};

/// The words that the probe leaves, or why it left none.
std::string outcome_of(const Device& device, const CodeObject& probes, std::string_view name) {
  constexpr uint32_t lanes = 4;
  std::vector<uint32_t> memory(64);
  std::iota(memory.begin(), memory.end(), 0x100);
  try {
    const auto out = device.allocate<uint32_t>(lanes);
    device.load(probes)
        .kernel(name)
        .launch({.grid = {lanes}, .timeout = time_limit}, out, device.upload(memory))
        .wait();
    return fmt::format("{:x}", fmt::join(out.download(), " "));
  } catch (const Error& error) {
    return error.what();
  }
}

/// Runs the probe of each assumption on the device and on `cpu`, and prints the two results side by side. A difference
/// is an answer, not a failure.
void print_probes(const Device& device) {
  const CodeObject probes = assemble(selftest_probes_source, {.target = device.target()}, "<probes>");
  const Device on_cpu = Device::open({.kind = DeviceKind::cpu, .target = device.target()});
  fmt::print("  Probes of what gcnkit assumes:\n");
  for (const Assumption& each : assumptions) {
    if (std::ranges::count(probes.kernels(), each.name, &KernelInfo::name) == 0) continue;
    fmt::print("    {:<24}", each.name);
    std::fflush(stdout);
    const std::string seen = outcome_of(device, probes, each.name);
    const std::string assumed = outcome_of(on_cpu, probes, each.name);
    fmt::print("{} gives {:<20} assumed {:<20} ", name_of(device.info().kind), seen + ',', assumed + ':');
    fmt::print("{}\n", seen == assumed ? "the same" : fmt::format("DIFFERENT from \"{}\"", each.assumed));
  }
}

struct Tally {
  unsigned passed = 0;
  unsigned failed = 0;
};

void print_heading() {
  utsname system{};
  uname(&system);
  fmt::print("gcnkit {} on {} {} {}\n", GCNKIT_VERSION, system.sysname, system.release, system.machine);
  if (std::getenv(SimulationOptions::variable) != nullptr) fmt::print("The AMD driver is simulated (gcnkit exec).\n");
}

void run_and_tally(const Check& check, const Device& device, Tally& tally) {
  fmt::print("  {:<26}", check.name);
  if (check.needs_gws && !device.target().has_gws()) return fmt::print("skipped: GWS is not used on this device\n");
  std::fflush(stdout);  // if the machine hangs now, the report says in what
  const auto start = std::chrono::steady_clock::now();
  try {
    check.run(device);
    fmt::print("ok ({:.2f} s)\n", Seconds(std::chrono::steady_clock::now() - start).count());
    ++tally.passed;
  } catch (const Error& error) {
    fmt::print("FAILED: {}\n", error.what());
    ++tally.failed;
  }
}

int run_selftest(const DeviceOptions& options) {
  if (options.kind) Device::open(options);  // a device that was asked for has to be there
  print_heading();
  Tally tally;
  for (const DeviceStatus& status : Device::survey(options)) {
    fmt::print("\n");
    print_status(status);
    if (!status.info || !(options.kind || std::ranges::count(default_device_kinds, status.kind) != 0)) continue;
    DeviceOptions chosen = options;
    chosen.kind = status.kind;
    chosen.index = status.index;
    const Device device = Device::open(chosen);
    for (const Check& check : checks) run_and_tally(check, device, tally);
    print_probes(device);
  }
  fmt::print("\n{} passed, {} failed\n", tally.passed, tally.failed);
  return tally.failed == 0 ? success : kernel_failed;
}

}  // namespace

Command selftest_command() {
  Command command{
      .name = "selftest",
      .summary = "Run the shipped kernels on every usable device but drm, and print a report",
      .examples =
          "  gcnkit selftest\n"
          "  gcnkit selftest --device drm\n"
          "  gcnkit exec -mcpu=gfx803 -- gcnkit selftest",
  };
  DeviceOptions& settings = command.runs(run_selftest);
  add_device_option(command, settings, "Only this device. Default: all but drm");
  add_threads_option(command, settings.threads);
  add_target_option(command, settings.target);
  return command;
}

}  // namespace gcnkit::cli
