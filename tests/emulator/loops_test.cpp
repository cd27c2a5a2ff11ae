// Loops that a device may unroll, or run on past their end, and accesses that it may check together.
#include <numeric>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

using test::message_of;
using testing::AllOf;
using testing::HasSubstr;

GCNKIT_ON_EACH_DEVICE(Loops);

/// Enough waves for a kernel to be optimised.
constexpr uint32_t items = 64 * 20;

std::vector<uint32_t> squares(size_t count) {
  std::vector<uint32_t> words(count);
  for (uint32_t i = 0; i < count; ++i) words[i] = i * i + 1;
  return words;
}

TEST_P(Loops, ACountedOneReadsUpToTheEndOfItsBuffers) {
  const Kernel filter = kernel(R"(
.kernel k
.args in: u32*, taps: u32*, out: u32*, turns: u32
.group 64
.vgpr id, at[2], high, x, sum
.sgpr tap
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_mad_u64_u32 at, vcc, id, 4, in
    v_mov_b32 sum, 0
turn:
    global_load_dword x, at, off
    s_load_dword tap, taps, 0
    v_add_co_u32 at[0], vcc, 4, at[0]
    v_addc_co_u32 at[1], vcc, 0, at[1], vcc
    s_add_u32 taps[0], taps[0], 4
    s_addc_u32 taps[1], taps[1], 0
    v_mad_u32_u24 sum, x, tap, sum
    s_add_i32 turns, turns, -1
    s_cmp_lg_u32 turns, 0
    s_cbranch_scc1 turn
    v_lshlrev_b32 id, 2, id
    global_store_dword id, sum, out
.end_kernel
)");
  const auto out = device().allocate<uint32_t>(items);
  for (const uint32_t turns : {1, 3, 4, 7, 8, 9, 16, 21}) {
    const std::vector<uint32_t> in = squares(items + turns - 1), taps = squares(turns);
    const auto run = [&](std::span<const uint32_t> own_in, std::span<const uint32_t> own_taps) {
      filter.launch({.grid = {items}}, device().upload(own_in), device().upload(own_taps), out, turns).wait();
    };
    run(in, taps);
    const std::vector<uint32_t> got = out.download();
    for (uint32_t i = 0; i < items; ++i) {
      ASSERT_EQ(got[i], std::inner_product(taps.begin(), taps.end(), &in[i], 0U)) << turns;
    }
    EXPECT_THAT(message_of<KernelError>([&] { run(std::span(in).subspan(1), taps); }),
                AllOf(HasSubstr("test.s:11:"), HasSubstr("lane 63 loaded"),
                      HasSubstr(fmt::format("at offset {} ", 4 * (in.size() - 1)))));
    if (turns > 1) {
      EXPECT_THAT(message_of<KernelError>([&] { run(in, std::span(taps).subspan(1)); }), HasSubstr("test.s:12:"));
    }
  }
}

TEST_P(Loops, ADivergentOneReadsNothingAfterALaneHasLeft) {
  const Kernel sum_rows = kernel(R"(
.kernel k
.args starts: u32*, in: u32*, out: u32*
.group 64
.vgpr id, range[2], at[2], x, sum
.sgpr saved[2]
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_lshlrev_b32 id, 2, id
    global_load_dwordx2 range, id, starts
    v_mad_u64_u32 at, vcc, range[0], 4, in
    v_mov_b32 sum, 0
    v_cmp_lt_u32 vcc, range[0], range[1]
    s_and_saveexec_b64 saved, vcc
    s_cbranch_execz done
turn:
    global_load_dword x, at, off
    v_add_co_u32 at[0], vcc, 4, at[0]
    v_addc_co_u32 at[1], vcc, 0, at[1], vcc
    v_add_u32 sum, sum, x
    v_add_u32 range[0], 1, range[0]
    v_cmp_lt_u32 vcc, range[0], range[1]
    s_and_b64 exec, exec, vcc
    s_cbranch_execnz turn
done:
    s_mov_b64 exec, saved
    global_store_dword id, sum, out
.end_kernel
)");
  std::vector<uint32_t> starts{0};
  for (uint32_t i = 0; i < items; ++i) starts.push_back(starts.back() + (i * 7 + i / 64) % (i / 64 + 2));
  ++starts.back();
  const std::vector<uint32_t> in = squares(starts.back());
  const auto out = device().allocate<uint32_t>(items);
  const auto run = [&](std::span<const uint32_t> own) {
    sum_rows.launch({.grid = {items}}, device().upload(starts), device().upload(own), out).wait();
  };
  run(in);
  const std::vector<uint32_t> got = out.download();
  for (uint32_t i = 0; i < items; ++i) {
    ASSERT_EQ(got[i], std::reduce(in.begin() + starts[i], in.begin() + starts[i + 1])) << i;
  }
  EXPECT_THAT(message_of<KernelError>([&] { run(std::span(in).subspan(1)); }),
              AllOf(HasSubstr("test.s:16:"), HasSubstr("lane 63 loaded")));
}

TEST_P(Loops, AScalarThatOutlivesADivergentOneCountsItsTurns) {
  const auto out = device().allocate<uint32_t>(items);
  kernel(R"(
.kernel k
.args out: u32*
.group 64
.vgpr id, left
.sgpr turns, skipped, saved[2]
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_lshrrev_b32 left, 5, id
    s_mov_b32 turns, 0
    s_mov_b32 skipped, 0
turn:
    s_add_u32 turns, turns, 1
    v_cmp_eq_u32 vcc, 3, left
    s_and_saveexec_b64 saved, vcc
    s_cbranch_execz past
    s_add_u32 skipped, skipped, 1000
past:
    s_mov_b64 exec, saved
    v_cmpx_ne_u32 vcc, 0, left
    v_add_u32 left, -1, left
    s_cbranch_execnz turn
    s_mov_b64 exec, -1
    s_add_u32 turns, turns, skipped
    v_mov_b32 left, turns
    v_lshlrev_b32 id, 2, id
    global_store_dword id, left, out
.end_kernel
)")
      .launch({.grid = {items}}, out);
  const std::vector<uint32_t> got = out.download();
  for (uint32_t i = 0; i < items; ++i) {
    const uint32_t most = i / 64 * 2 + 1;
    ASSERT_EQ(got[i], most + 1 + (most >= 3 ? 1000 : 0) + (most > 3 ? 1000 : 0)) << i;
  }
}

/// The loads differ by constants, which go into the 32-bit index and into the 64-bit address.
TEST_P(Loops, NeighbouringLoadsEachAnswerForThemselves) {
  for (const auto& [added, displacement] : {std::pair{1, 0}, {0, 4}, {-2, 4}, {3, -8}, {1, -6}}) {
    for (const bool is_signed : {false, true}) {
      const Kernel load = kernel(fmt::format(R"(
.kernel k
.args table: u32*, out: u32*, index: u32
.group 64
.vgpr first, second, at[2], x, y
    v_lshrrev_b32 first, 6, local_id_x
    v_add_u32 first, index, first
    v_add_u32 second, {0}, first
    v_mad_{2} at, vcc, first, 4, table
    global_load_dword x, at, off
    v_mad_{2} at, vcc, second, 4, table
    global_load_dword y, at, off offset:{1}
    v_add_u32 x, x, y
    v_mov_b32 y, 0
    global_store_dword y, x, out
.end_kernel
)",
                                             added, displacement, is_signed ? "i64_i32" : "u64_u32"));
      const auto table = device().upload(std::vector<uint32_t>(6, 0x01010101));
      const auto spacer = device().allocate<uint8_t>(1);  // The largest indices reach the next buffer on `cpu`.
      const auto out = device().allocate<uint32_t>(1);
      for (const uint32_t index : {~0U, 0U, 1U, 2U, 3U, 4U, 5U, 6U, 1U << 30, 1U << 31}) {
        const auto is_inside = [&](uint32_t own, int bytes) {
          const int64_t first = 4 * (is_signed ? int64_t{static_cast<int32_t>(own)} : int64_t{own}) + bytes;
          return first >= 0 && first <= 20;
        };
        EXPECT_THAT(message_of<KernelError>([&] { load.launch({.grid = {items}}, table, out, index).wait(); }),
                    HasSubstr(!is_inside(index, 0)                      ? "test.s:10:"
                              : !is_inside(index + added, displacement) ? "test.s:12:"
                                                                        : "nothing was thrown"))
            << index << " " << added << " " << displacement << " " << is_signed;
      }
    }
  }
}

// The first waves have every lane, one has some, and the last have none.
TEST_P(Loops, AGuardedScalarLoadRunsOnlyInAWaveThatHasLanes) {
  const Kernel sum_taps = kernel(R"(
.kernel k
.args taps: u32*, out: u32*, active: u32, turns: u32
.group 64
.vgpr id, sum
.sgpr tap, at
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_mov_b32 sum, 0
    s_lshl_b32 at, group_id_x, 2
turn:
    v_cmpx_gt_u32 vcc, active, id
    s_cbranch_execz past
    s_load_dword tap, taps, at
    v_add_u32 sum, tap, sum
past:
    s_mov_b64 exec, -1
    s_mov_b32 tap, 0
    s_add_u32 at, at, 4
    s_add_i32 turns, turns, -1
    s_cmp_lg_u32 turns, 0
    s_cbranch_scc1 turn
    v_lshlrev_b32 id, 2, id
    global_store_dword id, sum, out
.end_kernel
)");
  constexpr uint32_t active = 64 * 5 + 40, turns = 11;
  const std::vector<uint32_t> taps = squares(5 + turns);
  const auto out = device().allocate<uint32_t>(items);
  const auto run = [&](std::span<const uint32_t> own) {
    sum_taps.launch({.grid = {items}}, device().upload(own), out, active, turns).wait();
  };
  run(taps);
  const std::vector<uint32_t> got = out.download();
  for (uint32_t i = 0; i < items; ++i) {
    ASSERT_EQ(got[i], i < active ? std::reduce(&taps[i / 64], &taps[i / 64] + turns) : 0) << i;
  }
  EXPECT_THAT(message_of<KernelError>([&] { run(std::span(taps).subspan(1)); }), HasSubstr("test.s:13:"));
}

// `cuda` cuts a kernel of this length into functions.
TEST_P(Loops, OneMayHoldThousandsOfOthers) {
  constexpr uint32_t inner_loops = 1200, inner_turns = 2, turns = 3;
  const Kernel mix = kernel(fmt::format(R"(
.kernel k
.args out: u32*, inner_turns: u32, turns: u32
.group 64
.vgpr at, x, y
.sgpr left
    v_lshlrev_b32 at, 2, local_id_x
    v_mov_b32 x, at
    v_mov_b32 y, 1
turn:
.rept {}
    s_mov_b32 left, inner_turns
1:  v_mad_u32_u24 x, x, 5, y
    s_add_i32 left, left, -1
    s_cmp_lg_u32 left, 0
    s_cbranch_scc1 1b
.endr
    v_add3_u32 y, x, y, at
    s_add_i32 turns, turns, -1
    s_cmp_lg_u32 turns, 0
    s_cbranch_scc1 turn
    global_store_dword at, y, out
.end_kernel
)",
                                        inner_loops));
  const auto out = device().allocate<uint32_t>(64);
  mix.launch({.grid = {64}}, out, inner_turns, turns).wait();
  const std::vector<uint32_t> got = out.download();
  for (uint32_t lane = 0; lane < 64; ++lane) {
    uint32_t x = 4 * lane, y = 1;
    for (uint32_t turn = 0; turn < turns; ++turn, y += x + 4 * lane) {
      for (uint32_t step = 0; step < inner_loops * inner_turns; ++step) x = (x & 0xffffff) * 5 + y;
    }
    ASSERT_EQ(got[lane], y) << lane;
  }
  EXPECT_THAT(message_of<KernelError>(
                  [&] { mix.launch({.grid = {64}}, device().allocate<uint32_t>(63), inner_turns, turns).wait(); }),
              HasSubstr("lane 63 stored"));
}

}  // namespace
}  // namespace gcnkit
