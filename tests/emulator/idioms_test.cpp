// What compilers write for a division, a root, an exponential or an atomic, and a device may run as something shorter.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

GCNKIT_ON_EACH_DEVICE(Idioms);

using Limits = std::numeric_limits<float>;

/// A wave for each pair of odd values, which one of its lanes has. The other lanes have ordinary ones.
std::pair<std::vector<float>, std::vector<float>> operands() {
  std::vector<float> odd{0,
                         Limits::denorm_min(),
                         3e-42F,
                         1e-38F,
                         Limits::min(),
                         0x1.000002p-126F,
                         1e-30F,
                         0.7F,
                         3,
                         125.9F,
                         126.5F,
                         128,
                         149.3F,
                         1e30F,
                         0x1p126F,
                         2e38F,
                         Limits::max(),
                         Limits::infinity(),
                         Limits::quiet_NaN()};
  for (const float value : std::vector(odd)) odd.push_back(-value);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  std::uniform_real_distribution<float> ordinary(0.001F, 100);
  std::vector<float> a(64 * odd.size() * odd.size()), b(a.size());
  for (std::vector<float>* each : {&a, &b}) std::ranges::generate(*each, [&] { return ordinary(random); });
  for (size_t wave = 0; wave < a.size() / 64; ++wave) {
    a[64 * wave + wave % 64] = odd[wave / odd.size()];
    b[64 * wave + wave % 64] = odd[wave % odd.size()];
  }
  return {a, b};
}

struct Idiom {
  const char* code;  ///< from a and b to x. `hide` keeps a device from seeing where a register came from.
  double (*exact)(double a, double b);
};

const Idiom idioms[] = {
    {R"(v_frexp_mant_f32 x, b
        v_rcp_f32 x, x
        v_frexp_mant_f32 y, -a
        v_mul_f32 x, y, x
        hide x
        v_frexp_exp_i32_f32 y, a
        v_frexp_exp_i32_f32 z, b
        v_sub_u32 y, y, z
        v_ldexp_f32 x, x, y)",
     [](double a, double b) { return -a / b; }},
    {R"(v_frexp_mant_f32 x, b
        v_rcp_f32 x, x
        v_mul_f32 x, 0.75, x
        hide x
        v_frexp_exp_i32_f32 y, b
        v_sub_u32 y, 3, y
        v_ldexp_f32 x, x, y)",
     [](double, double b) { return 6 / b; }},
    {R"(v_frexp_mant_f32 x, a
        v_mul_f32 x, 1.25, x
        hide x
        v_frexp_exp_i32_f32 y, a
        v_add_u32 y, -7, y
        v_ldexp_f32 x, x, y)",
     [](double a, double) { return a * 1.25 / 128; }},
    {R"(v_cmp_gt_f32 vcc, 0x800000, a
        v_cndmask_b32 y, 0, 32, vcc
        v_ldexp_f32 x, a, y
        v_sqrt_f32 x, x
        hide x
        v_cndmask_b32 y, 0, -16, vcc
        v_ldexp_f32 x, x, y)",
     [](double a, double) { return std::sqrt(a); }},
    {R"(v_cmp_gt_f32 vcc, -126.0, a
        v_mov_b32 y, 64.0
        v_cndmask_b32 y, 0, y, vcc
        v_add_f32 x, a, y
        v_exp_f32 x, x
        hide x
        v_mov_b32 y, -64
        v_cndmask_b32 y, 0, y, vcc
        v_ldexp_f32 x, x, y)",
     [](double a, double) { return std::exp2(a); }},
};

TEST_P(Idioms, GiveTheBitsOfTheirInstructions) {
  const auto [a, b] = operands();
  const auto out = device().allocate<float>(a.size());
  for (const Idiom& idiom : idioms) {
    const auto run = [&, a = device().upload(a), b = device().upload(b)](const char* hiding) {
      kernel(fmt::format(R"(
.macro hide register
    {}
.endm
.kernel k
.args first: f32*, second: f32*, out: f32*, zero: u32
.group 64
.vgpr at, a, b, x, y, z
    v_lshl_add_u32 at, group_id_x, 6, local_id_x
    v_lshlrev_b32 at, 2, at
    global_load_dword a, at, first
    global_load_dword b, at, second
    {}
    global_store_dword at, x, out
.end_kernel
)",
                         hiding, idiom.code))
          .launch({.grid = {static_cast<uint32_t>(out.size())}}, a, b, out, 0U)
          .wait();
      return out.download();
    };
    const std::vector<float> whole = run(""), apart = run(R"(v_xor_b32 \register, zero, \register)");
    for (size_t i = 0; i < a.size(); ++i) {
      const auto exact = static_cast<float>(idiom.exact(a[i], b[i]));
      const auto bits = [](float value) {
        return std::isnan(value) ? INT32_MAX : int64_t{std::bit_cast<uint32_t>(value)};
      };
      ASSERT_EQ(bits(whole[i]), bits(apart[i])) << a[i] << ", " << b[i] << "\n" << idiom.code;
      ASSERT_LE(std::abs(bits(whole[i]) - bits(exact)), 2) << a[i] << ", " << b[i] << "\n" << idiom.code;
    }
  }
}

/// Every other work-item applies `operation` to one of four words, with its own number.
std::string retry_loop(const char* operation, const char* in_turn, const char* afterwards) {
  return fmt::format(R"(
.kernel k
.args words: u32*, out: u32*
.group 64
.vgpr id, at, pair[2], found, turns
.sgpr all[2], done[2]
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_and_b32 at, 1, id
    v_cmpx_eq_u32 vcc, 1, at
    s_mov_b64 all, exec
    v_and_b32 at, 12, id
    v_mov_b32 turns, 0
    global_load_dword pair[1], at, words
    s_mov_b64 done, 0
retry:
    {} pair[0], pair[1], id
    global_atomic_cmpswap found, at, pair, words glc
    {}
    v_cmp_eq_u32 vcc, found, pair[1]
    s_or_b64 done, vcc, done
    v_mov_b32 pair[1], found
    s_andn2_b64 exec, exec, done
    s_cbranch_execnz retry
    s_mov_b64 exec, all
    v_lshlrev_b32 id, 2, id
    {}
.end_kernel
)",
                     operation, in_turn, afterwards);
}

constexpr uint32_t retrying_items = 64 * 20;

TEST_P(Idioms, ALoopOfCompareAndSwapAppliesItsFunctionOnceInEachLane) {
  using Function = uint32_t (*)(uint32_t, uint32_t);
  const std::pair<const char*, Function> functions[] = {
      {"v_min_i32", [](uint32_t a, uint32_t b) -> uint32_t { return std::min<int32_t>(a, b); }},
      {"v_min_u32", [](uint32_t a, uint32_t b) { return std::min(a, b); }},
      {"v_max_i32", [](uint32_t a, uint32_t b) -> uint32_t { return std::max<int32_t>(a, b); }},
      {"v_max_u32", [](uint32_t a, uint32_t b) { return std::max(a, b); }},
      {"v_and_b32", [](uint32_t a, uint32_t b) { return a & b; }},
      {"v_or_b32", [](uint32_t a, uint32_t b) { return a | b; }},
      {"v_xor_b32", [](uint32_t a, uint32_t b) { return a ^ b; }},
      {"v_sub_u32", [](uint32_t a, uint32_t b) { return a - b; }},
  };
  for (const auto& [name, function] : functions) {
    std::vector<uint32_t> expected{0, 700, 0x80000005, ~0U};
    const auto words = device().upload(expected);
    kernel(retry_loop(name, "", "")).launch({.grid = {retrying_items}}, words, device().allocate<uint32_t>(1)).wait();
    for (uint32_t id = 1; id < retrying_items; id += 2) expected[id / 4 % 4] = function(expected[id / 4 % 4], id);
    EXPECT_EQ(words.download(), expected) << name;
  }
}

TEST_P(Idioms, ALoopOfCompareAndSwapLeavesWhatEachLaneFound) {
  const auto words = device().allocate<uint32_t>(4), out = device().allocate<uint32_t>(retrying_items);
  kernel(retry_loop("v_add_u32", "", "global_store_dword id, found, out"))
      .launch({.grid = {retrying_items}}, words, out)
      .wait();
  const std::vector<uint32_t> found = out.download();
  std::vector<std::pair<uint32_t, uint32_t>> in_order;
  for (uint32_t id = 1; id < retrying_items; id += 2) in_order.emplace_back(found[id], id);
  std::ranges::sort(in_order);
  std::vector<uint32_t> sums(4);
  for (const auto& [before, id] : in_order) ASSERT_EQ(std::exchange(sums[id / 4 % 4], before + id), before);
  EXPECT_EQ(words.download(), sums);
}

// Eight lanes of a wave start from the same guess, and only one can succeed in a turn.
TEST_P(Idioms, ALoopOfCompareAndSwapMayCountItsTurns) {
  const auto out = device().allocate<uint32_t>(retrying_items);
  kernel(retry_loop("v_add_u32", "v_add_u32 turns, 1, turns", "global_store_dword id, turns, out"))
      .launch({.grid = {retrying_items}}, device().allocate<uint32_t>(4), out)
      .wait();
  EXPECT_GE(std::ranges::max(out.download()), 8U);
}

}  // namespace
}  // namespace gcnkit
