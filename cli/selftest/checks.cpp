#include "cli/selftest/checks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/gcnkit.hpp>

#include "samples/wave/solver.hpp"

namespace gcnkit::cli {
namespace {

/// A check that hangs should end in a report too.
constexpr Seconds time_limit{20};

constexpr std::string_view source = R"(
.include "gcnkit/barrier.inc"

// Each workgroup reverses its values in LDS, and adds a number to them.
.kernel reverse
.args values: u32*, addend: u32
.group 256
.lds tile: u32[group_size]
.vgpr at, slot, value
    v_lshl_add_u32 at, group_id_x, 8, local_id_x
    v_lshlrev_b32 at, 2, at
    v_lshlrev_b32 slot, 2, local_id_x
    global_load_dword value, at, values
    ds_write_b32 slot, value offset:tile
    s_barrier
    v_xor_b32 slot, tile.size - 4, slot
    ds_read_b32 value, slot offset:tile
    v_add_u32 value, addend, value
    global_store_dword at, value, values
.end_kernel

// In each round every work-item takes the value of its twin in the next workgroup, and adds 1.
.macro rotate_in_rounds barrier
.sgpr next_group
.vgpr own, next, value
    s_add_u32 next_group, group_id_x, 1
    s_cmp_eq_u32 next_group, group_count_x
    s_cselect_b32 next_group, 0, next_group
    v_lshl_add_u32 own, group_id_x, 8, local_id_x
    v_lshl_add_u32 next, next_group, 8, local_id_x
    v_lshlrev_b32 own, 2, own
    v_lshlrev_b32 next, 2, next
.scope
round:
    global_load_dword value, next, values
    v_add_u32 value, 1, value
    \barrier
    global_store_dword own, value, values
    \barrier
    s_sub_u32 rounds, rounds, 1
    s_cmp_lg_u32 rounds, 0
    s_cbranch_scc1 round
.end_scope
.endm

.kernel rotate
.args values: u32*, state: u32*, rounds: u32
.group 256
    grid_barrier_init state
    rotate_in_rounds grid_barrier
.end_kernel

// This one leaves it to the runtime to initialise the resource, as HIP's kernels do.
.kernel rotate_after_init
.args values: u32*, state: u32*, rounds: u32
.group 256
.if .gcnkit.has_gws
.sgpr grid_barrier_last, grid_barrier_follower
    s_sub_u32 grid_barrier_last, group_count_x, 1
    v_readfirstlane_b32 grid_barrier_follower, local_id_x
    rotate_in_rounds grid_barrier
.endif
.end_kernel
)";

constexpr uint32_t group_size = 256;

Kernel load(const Device& device, std::string_view name, bool no_gws = false) {
  return device.load(assemble(source, {.target = device.target(), .no_gws = no_gws}, "<selftest>")).kernel(name);
}

template <class T>
void expect_equal(const std::vector<T>& actual, const std::vector<T>& expected) {
  const auto [wrong, right] = std::ranges::mismatch(actual, expected);
  if (wrong == actual.end()) return;
  throw Error(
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

constexpr uint32_t wave_width = 301;
constexpr uint32_t wave_height = 173;

void check_wave(const Device& device, const wave::Plan& plan) {
  constexpr uint32_t width = wave_width;
  constexpr uint32_t height = wave_height;
  constexpr unsigned steps = 37;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every report is of the same problem
  std::vector<float> now(width * height);
  std::vector<float> courant(now.size());
  const auto for_inner_cells = [&](auto visit) {
    for (size_t y = 1; y + 1 < height; ++y) {
      for (size_t x = 1; x + 1 < width; ++x) visit(y * width + x);
    }
  };
  for_inner_cells([&](size_t i) {
    now[i] = std::uniform_real_distribution<float>(-1, 1)(random);
    courant[i] = std::uniform_real_distribution<float>(0.1F, 0.5F)(random);
  });
  const auto rows_of = [](const std::vector<float>& field) {
    return [&field](uint32_t y, std::span<float> row) { std::copy_n(&field[y * width], width, row.begin()); };
  };
  wave::Solver solver(device, {width, height, rows_of(now), rows_of(courant)}, plan);
  const auto deadline = std::chrono::steady_clock::now() + 3 * time_limit;
  solver.advance(steps, [&](uint64_t) {
    if (std::chrono::steady_clock::now() > deadline) throw Error("it did not end in time");
  });

  std::vector<float> before = now;
  for (unsigned step = 0; step < steps; ++step) {
    for_inner_cells([&](size_t i) {
      const float around = (now[i - width] + now[i + width]) + (now[i - 1] + now[i + 1]);
      before[i] = std::fma(courant[i], std::fma(-4.0F, now[i], around), std::fma(2.0F, now[i], -before[i]));
    });
    now.swap(before);
  }
  expect_equal(solver.field(), now);
}

/// The one that the solver would choose, and small forms of the others.
void check_tuned_waves(const Device& device) {
  using enum wave::Plan::Kernel;
  check_wave(device, wave::Plan::choose(device, wave_width, wave_height, wave::Method::tuned));
  check_wave(device, {.kernel = bands, .depth = 5, .cells = 2, .waves = 1});
  check_wave(device, {.kernel = tiles, .depth = 4, .cells = 4});
  if (device.target().processor->has_dpp()) check_wave(device, {.kernel = strips, .depth = 2, .cells = 2});
}

constexpr Check checks[] = {
    {"copies", false, check_copies},
    {"arguments and LDS", false, check_lds},
    {"atomic barrier", false, [](const Device& device) { check_barrier(device, "rotate", true); }},
    {"GWS barrier", true, [](const Device& device) { check_barrier(device, "rotate", false); }},
    {"GWS set by the runtime", true, [](const Device& device) { check_barrier(device, "rotate_after_init", false); }},
    {"wave, plain", false, [](const Device& device) { check_wave(device, {.waves = 16}); }},
    {"wave, tuned", false, check_tuned_waves},
};

}  // namespace

std::span<const Check> selftest_checks() { return checks; }

}  // namespace gcnkit::cli
