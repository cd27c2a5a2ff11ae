// The devices recognise patterns in addresses and shortcut them. Here random address arithmetic is run on each device
// and in plain C++, with values at which the shortcuts' assumptions fail.
#include <bit>
#include <functional>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "tests/support/devices.hpp"
#include "tests/support/seeds.hpp"

namespace gcnkit {
namespace {

using test::message_of;
using testing::AllOf;
using testing::HasSubstr;

struct Step {
  const char* text;
  uint32_t (*apply)(uint32_t x, uint32_t id, uint32_t bias);
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STEP(text, expression)                                                                                        \
  Step {                                                                                                              \
    text, []([[maybe_unused]] uint32_t x, [[maybe_unused]] uint32_t id, [[maybe_unused]] uint32_t bias) -> uint32_t { \
      return expression;                                                                                              \
    }                                                                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

const Step steps[] = {
    STEP("v_add_u32 x, bias, x", x + bias),
    STEP("v_sub_u32 x, bias, x", bias - x),
    STEP("v_add_u32 x, id, x", x + id),
    STEP("v_lshlrev_b32 x, 2, x", x << 2),
    STEP("v_lshrrev_b32 x, 1, x", x >> 1),
    STEP("v_lshrrev_b32 x, 9, x", x >> 9),
    STEP("v_ashrrev_i32 x, 2, x", static_cast<int32_t>(x) >> 2),
    STEP("v_and_b32 x, 0x3ff, x", x & 0x3ff),
    STEP("v_and_b32 x, -8, x", x & ~7U),
    STEP("v_or_b32 x, bias, x", x | bias),
    STEP("v_xor_b32 x, 1, x", x ^ 1),
    STEP("v_mul_u32_u24 x, 3, x", (x & 0xffffff) * 3),
    STEP("v_min_u32 x, bias, x", std::min(x, bias)),
    STEP("v_max_i32 x, bias, x", std::max<int32_t>(x, bias)),
    STEP("v_max_u32 x, id, x", std::max(x, id)),
    STEP("v_sub_u32 t, bias, x\n v_min_i32 x, t, x", std::min<int32_t>(bias - x, x)),
    STEP("v_med3_i32 x, x, 3, bias", std::clamp<int32_t>(x, std::min<int32_t>(3, bias), std::max<int32_t>(3, bias))),
    STEP("v_cmp_eq_u32 vcc, bias, x\n v_cndmask_b32 x, x, 7, vcc", x == bias ? 7 : x),
    STEP("v_xor_b32 x, bias, x", x ^ bias),
    STEP("v_and_b32 x, bias, x", x& bias),
    STEP("v_or_b32 x, 0x41, x", x | 0x41),
    STEP("v_mul_hi_u32 t, x, bias\n v_mul_lo_u32 t, t, 50\n v_sub_u32 x, x, t", x - (uint64_t{x} * bias >> 32) * 50),
    STEP("v_mul_u32_u24 t, 21, x\n v_lshrrev_b32 t, 12, t\n v_mul_lo_u32 t, t, bias\n v_add_u32 x, x, t",
         x + ((x & 0xffffff) * 21 >> 12) * bias),
    STEP("v_mov_b32 address[0], x\n v_mov_b32 address[1], id\n v_mad_u64_u32 address, vcc, id, 3, address\n v_mov_b32 "
         "x, address[0]",
         3 * id + x),
    STEP("v_cmp_gt_u32 vcc, bias, x\n v_cndmask_b32 x, id, x, vcc", bias > x ? x : id),
    STEP("v_cmp_lt_i32 vcc, bias, x\n v_cndmask_b32 x, 5, x, vcc",
         static_cast<int32_t>(bias) < static_cast<int32_t>(x) ? x : 5),
    STEP("v_add_co_u32 x, vcc, bias, x\n v_addc_co_u32 x, vcc, 0, x, vcc", x + bias + (x + bias < x ? 1 : 0)),
    STEP("v_cmpx_gt_u32 vcc, 100, id\n v_add_u32 x, 64, x\n s_mov_b64 exec, -1", id < 100 ? x + 64 : x),
    STEP("s_mov_b32 turn, 0\n1: v_add_u32 x, bias, x\n s_add_u32 turn, turn, 1\n "
         "s_cmp_lt_u32 turn, 3\n s_cbranch_scc1 1b",
         x + 3 * bias),
};

/// Smaller launches are interpreted, or compiled in haste, without the shortcuts.
constexpr uint32_t many_items = 1280;

GCNKIT_ON_EACH_DEVICE(Addressing);

TEST_P(Addressing, RandomArithmeticReadsWhatPlainCppDoes) {
  constexpr uint32_t table_size = 4096;
  constexpr uint32_t items = many_items;
  constexpr unsigned chains = 12;
  std::vector<uint32_t> table(table_size);
  std::iota(table.begin(), table.end(), 1000);
  const auto on_device = device().upload(table);
  const auto [first, last] = test::seeds_or("1-12");
  for (unsigned seed = first; seed <= last; ++seed) {
    std::mt19937 random(seed);
    std::string source =
        ".kernel k\n.args table: u32*, out: u32*, bias: u32\n.group 128\n.vgpr id, x, t, at, address[2]\n.sgpr turn\n"
        "v_lshl_add_u32 id, group_id_x, 7, local_id_x\n v_lshlrev_b32 at, 2, id\n";
    std::array<std::vector<Step>, chains> chosen;
    for (unsigned chain = 0; chain < chains; ++chain) {
      source += "v_mov_b32 x, id\n";
      while (chosen[chain].size() <= chain % 4) {
        source += std::string(chosen[chain].emplace_back(steps[random() % std::size(steps)]).text) + "\n";
      }
      source += "v_and_b32 x, 4095, x\n v_lshlrev_b32 x, 2, x\n";
      source += chain % 2 == 0
                    ? "global_load_dword x, x, table\n"
                    : "v_mov_b32 address[1], table[1]\n v_add_co_u32 address[0], vcc, table[0], x\n"
                      "v_addc_co_u32 address[1], vcc, 0, address[1], vcc\n global_load_dword x, address, off\n";
      source += fmt::format("global_store_dword at, x, out\n v_add_u32 at, {}, at\n", 4 * items);
    }
    const Kernel lookup = kernel(source + ".end_kernel\n");
    for (const uint32_t bias : {0U, 1U, 64U, 100U, 1023U, 4000U, 0xffffe0U, 0x2000000U, 0x7fffffd0U, 0xffffffa0U}) {
      const auto out = device().allocate<uint32_t>(items * chains);
      lookup.launch({.grid = {items}}, on_device, out, bias);
      const std::vector<uint32_t> got = out.download();
      for (uint32_t i = 0; i < got.size(); ++i) {
        uint32_t x = i % items;
        for (const Step& step : chosen[i / items]) x = step.apply(x, i % items, bias);
        ASSERT_EQ(got[i], table[x % table_size]) << "chain " << i / items << ", bias " << bias << " of\n" << source;
      }
    }
  }
}

TEST_P(Addressing, EveryWidthCopiesAtEveryAlignmentUpToTheLastByte) {
  using Width = std::tuple<const char*, const char*, unsigned>;
  for (const auto& [load, store, bytes] : {Width{"ubyte", "byte", 1},
                                           {"ushort", "short", 2},
                                           {"dword", "dword", 4},
                                           {"dwordx2", "dwordx2", 8},
                                           {"dwordx3", "dwordx3", 12},
                                           {"dwordx4", "dwordx4", 16}}) {
    const Kernel copy = kernel(fmt::format(R"(
.kernel copy
.args from: u8*, to: u8*, skew: u32, n: u32
.group 64
.vgpr at, data[{3}]
    v_lshl_add_u32 at, group_id_x, 6, local_id_x
    v_cmpx_gt_u32 vcc, n, at
    v_mad_u32_u24 at, at, {2}, skew
    global_load_{0} data, at, from
    global_store_{1} at, data, to
.end_kernel
)",
                                           load, store, bytes, (bytes + 3) / 4));
    for (const unsigned skew : {0, 1, 2, 4, 8, 16}) {
      std::vector<uint8_t> wanted(skew + 150 * bytes);
      std::iota(wanted.begin() + skew, wanted.end(), 1);
      const auto to = device().allocate<uint8_t>(wanted.size());
      copy.launch({.grid = {many_items}}, device().upload(wanted), to, skew, 150);
      EXPECT_EQ(to.download(), wanted) << load << " at " << skew;
    }
  }
}

// Compilers write an address as a pointer, a scaled index with its sign, and a displacement.
TEST_P(Addressing, AScaledIndexIsCheckedAtBothEnds) {
  for (const int displacement : {-8, -2, 0, 6, 8}) {
    const Kernel load = kernel(fmt::format(R"(
.kernel k
.args table: u32*, out: u32*, index: i32
.group 64
.vgpr at[2], high, x
    v_mov_b32 at[0], index
    v_ashrrev_i32 at[1], 31, at[0]
    v_lshlrev_b64 at, 2, at
    v_mov_b32 high, table[1]
    v_add_co_u32 at[0], vcc, table[0], at[0]
    v_addc_co_u32 at[1], vcc, high, at[1], vcc
    global_load_dword x, at, off offset:{}
    v_mov_b32 high, 0
    global_store_dword high, x, out
.end_kernel
)",
                                           displacement));
    const auto table = device().upload(std::vector<uint32_t>(10, 0x07070707));
    const auto out = device().allocate<uint32_t>(1);
    for (const int index :
         {INT32_MIN, INT32_MIN + 1, -(1 << 30), -3, -2, -1, 0, 1, 2, 7, 8, 9, 10, 11, 12, 1 << 30, INT32_MAX}) {
      const int64_t first = int64_t{4} * index + displacement;
      const std::string outcome =
          message_of<KernelError>([&] { load.launch({.grid = {many_items}}, table, out, index).wait(); });
      EXPECT_THAT(outcome, HasSubstr(first >= 0 && first <= 36 ? "nothing was thrown" : "wild address")) << first;
    }
    EXPECT_EQ(out.peek(0), 0x07070707U);
  }
}

TEST_P(Addressing, StoresWithGapsOrInReverseTouchOnlyTheirOwnBytes) {
  using Store = std::tuple<const char*, int, int>;
  for (const auto& [width, bytes, stride] : {Store{"byte", 1, 3},
                                             {"short", 2, 3},
                                             {"short", 2, -2},
                                             {"dword", 4, -4},
                                             {"dword", 4, 8},
                                             {"dwordx2", 8, -8},
                                             {"dwordx2", 8, 12},
                                             {"dwordx3", 12, 16}}) {
    const Kernel copy = kernel(fmt::format(R"(
.kernel k
.args from: u8*, to: u8*, start: u32
.group 64
.vgpr id, at, data[{2}]
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_mul_lo_u32 at, id, {1}
    v_add_u32 at, start, at
    v_and_b32 id, 5, id
    v_cmpx_ne_u32 vcc, 1, id
    global_load_{3}{0} data, at, from
    global_store_{0} at, data, to
.end_kernel
)",
                                           width, stride, (bytes + 3) / 4, bytes < 4 ? "u" : ""));
    const int span = static_cast<int>(many_items - 1) * std::abs(stride), start = stride < 0 ? span : 0;
    std::vector<uint8_t> from(span + bytes), wanted(from.size());
    for (size_t i = 0; i < from.size(); ++i) from[i] = 1 + i % 251;
    for (int id = 0; id < static_cast<int>(many_items); ++id) {
      if ((id & 5) != 1) std::copy_n(&from[start + id * stride], bytes, &wanted[start + id * stride]);
    }
    const auto to = device().allocate<uint8_t>(from.size());
    copy.launch({.grid = {many_items}}, device().upload(from), to, start);
    EXPECT_EQ(to.download(), wanted) << width << " every " << stride;
  }
}

TEST_P(Addressing, ABaseMayLieOutsideItsBuffer) {
  const auto out = device().allocate<uint32_t>(many_items);
  kernel(R"(
.kernel k
.args out: u32*
.group 64
.vgpr id, at
    s_sub_u32 out[0], out[0], 0x10000
    s_subb_u32 out[1], out[1], 0
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_lshlrev_b32 at, 2, id
    v_add_u32 at, 0x10008, at
    global_store_dword at, id, out offset:-8
.end_kernel
)")
      .launch({.grid = {many_items}}, out);
  std::vector<uint32_t> wanted(many_items);
  std::iota(wanted.begin(), wanted.end(), 0);
  EXPECT_EQ(out.download(), wanted);
}

TEST_P(Addressing, OneArgumentMayLeadToAnotherBuffer) {
  const auto first = device().allocate<uint32_t>(many_items);
  const auto second = device().allocate<uint32_t>(many_items);
  const Kernel store = kernel(R"(
.kernel k
.args p: u32*, distance: u64
.group 64
.vgpr id, at[2], high
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_mad_u64_u32 at, vcc, id, 4, p
    v_and_b32 high, 1, id
    v_cmpx_eq_u32 vcc, 1, high
    v_mov_b32 high, distance[1]
    v_add_co_u32 at[0], vcc, distance[0], at[0]
    v_addc_co_u32 at[1], vcc, high, at[1], vcc
    s_mov_b64 exec, -1
    global_store_dword at, id, off
.end_kernel
)");
  store.launch({.grid = {many_items}}, first, second.address() - first.address()).wait();
  const std::array got{first.download(), second.download()};
  for (uint32_t i = 0; i < many_items; ++i) ASSERT_EQ(std::pair(got[i % 2][i], got[1 - i % 2][i]), std::pair(i, 0U));
}

TEST_P(Addressing, EachRowOfATileIsCheckedWhateverThePitch) {
  const Kernel copy = kernel(R"(
.kernel k
.args from: u32*, to: u32*, start: u32, pitch: i32
.group 16, 16
.vgpr row, at, x
    v_lshl_add_u32 row, group_id_y, 4, local_id_y
    v_mul_lo_u32 at, row, pitch
    v_add3_u32 at, at, local_id_x, start
    v_lshlrev_b32 at, 2, at
    global_load_dword x, at, from
    v_lshl_add_u32 at, row, 4, local_id_x
    v_lshlrev_b32 at, 2, at
    global_store_dword at, x, to
.end_kernel
)");
  constexpr int rows = many_items / 16;
  std::vector<uint32_t> table((rows - 1) * 21 + 16);
  std::iota(table.begin(), table.end(), 0);
  const auto out = device().allocate<uint32_t>(many_items);
  const auto run = [&](int start, int pitch) {
    copy.launch({.grid = {16, rows}}, device().upload(table), out, start, pitch).wait();
  };
  for (const auto& [start, pitch] : {std::pair{0, 21}, {(rows - 1) * 21, -21}, {5, 0}, {3, 7}}) {
    run(start, pitch);
    const std::vector<uint32_t> got = out.download();
    for (int i = 0; i < 16 * rows; ++i) ASSERT_EQ(got[i], start + i / 16 * pitch + i % 16) << "pitch " << pitch;
  }
  EXPECT_THAT(message_of<KernelError>([&] { run(1, 21); }), HasSubstr("wave 3 lane 63 loaded"));
}

TEST_P(Addressing, AWildAddressIsAFaultWithItsLine) {
  const auto fault = [&](const std::string& line) {
    const std::string source =
        ".kernel k\n.args p: u32*\n.group 64\n.vgpr at, x, address[2]\n.sgpr view[4], word\n"
        "v_lshlrev_b32 at, 2, local_id_x\n" +
        line + "\n.end_kernel\n";
    return message_of<KernelError>(
        [&] { kernel(source).launch({.grid = {many_items}}, device().allocate<uint32_t>(64)).wait(); });
  };
  EXPECT_THAT(fault("global_load_dword x, at, p offset:-4"),
              AllOf(HasSubstr("test.s:7:"), HasSubstr("lane 0 loaded"), HasSubstr("4 bytes before a buffer")));
  EXPECT_THAT(fault("global_atomic_add at, at, p offset:4"), HasSubstr("lane 63 updated"));
  const std::string scattered = "v_mul_u32_u24 at, local_id_x, at\n";
  EXPECT_THAT(fault(scattered + "global_load_dword x, at, p"), HasSubstr("lane 8 loaded"));
  EXPECT_THAT(fault(scattered + "global_store_dword at, at, p offset:-4"), HasSubstr("lane 0 stored"));
  EXPECT_THAT(fault("s_load_dword word, p, 256"), HasSubstr("wave 0 loaded 4 bytes"));
  EXPECT_THAT(fault("v_mov_b32 address[0], 8\n v_mov_b32 address[1], 0\n global_store_dword address, at, off"),
              HasSubstr("address 0x8, which is near no buffer"));
  EXPECT_THAT(fault("v_mov_b32 address[0], -4\n v_mov_b32 address[1], -1\n global_store_dwordx2 address, address, off"),
              HasSubstr("near no buffer"));
  EXPECT_THAT(fault("s_mov_b64 view[0:1], p\n s_mov_b32 view[2], 1024\n s_mov_b32 view[3], 0x27fac\n "
                    "buffer_store_dword at, at, view, 0 offen offset:8"),
              AllOf(HasSubstr("test.s:10:"), HasSubstr("lane 62 stored")));
}

}  // namespace
}  // namespace gcnkit
