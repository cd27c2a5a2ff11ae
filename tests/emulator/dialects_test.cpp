// Kernels in each of the assembler's dialects, run against plain C++.
#include <filesystem>
#include <numeric>

#include <fmt/core.h>

#include "tests/support/devices.hpp"
#include "tests/support/opencl.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAreArray;
using testing::HasSubstr;
using Words = std::vector<uint32_t>;

GCNKIT_ON_EACH_DEVICE(Dialects);

constexpr std::array generations{"gfx600", "gfx701", "gfx803", "gfx900", "gfx90a"};

/// `code` has a and b from the lane's input, s = 1000003, `in`, and `at`, the lane's offset in it. It sets r.
struct Translation {
  const char* code;
  uint32_t (*expected)(const uint32_t* in, uint32_t lane);
};

constexpr uint32_t s = 1000003;

// clang-format off
const Translation translations[] = {
    {"v_add_u32 r, 0x12345, a", [](auto in, auto i) { return in[i] + 0x12345; }},
    {"v_subrev_u32 r, s, a", [](auto in, auto i) { return in[i] - s; }},
    {"v_sub_i32 r, a, b", [](auto in, auto i) { return in[i] - in[i + 1]; }},
    {"v_add_co_u32 r, p, a, b \n v_subb_co_u32 r, p, r, 0, p", [](auto in, auto i) { return in[i] + in[i + 1] - (in[i] + in[i + 1] < in[i]); }},
    {"v_mov_b32 r, b \n v_lshl_add_u32 r, a, 3, r", [](auto in, auto i) { return (in[i] << 3) + in[i + 1]; }},
    {"v_add_lshl_u32 r, a, s, 5", [](auto in, auto i) { return (in[i] + s) << 5; }},
    {"v_add3_u32 r, a, b, s", [](auto in, auto i) { return in[i] + in[i + 1] + s; }},
    {"v_lshl_or_b32 r, s, a, b", [](auto in, auto i) { return s << in[i] % 32 | in[i + 1]; }},
    {"v_and_or_b32 r, a, b, s", [](auto in, auto i) { return (in[i] & in[i + 1]) | s; }},
    {"v_xad_u32 r, a, b, 7", [](auto in, auto i) { return (in[i] ^ in[i + 1]) + 7; }},
    {"v_swap_b32 a, b \n v_sub_u32 r, a, b", [](auto in, auto i) { return in[i + 1] - in[i]; }},
    {"v_lshrrev_b64 q[0:1], 8, q[0:1] \n v_mov_b32 r, a", [](auto in, auto i) { return in[i] >> 8 | in[i + 1] << 24; }},
    {"s_load_dword p[0], in, 1200 \n v_mov_b32 r, p[0]", [](auto in, auto) { return in[300]; }},
    {"s_mov_b32 p[0], 8 \n s_load_dword p[1], in, p[0] offset:12 \n v_mov_b32 r, p[1]", [](auto in, auto) { return in[5]; }},
    {"v_add_u32 at, 400, at \n global_load_dword r, at, in offset:-396", [](auto in, auto i) { return in[i + 1]; }},
    {"v_add_co_u32 a, p, in[0], at \n v_mov_b32 b, in[1] \n v_addc_co_u32 b, p, 0, b, p \n"
     "global_load_dword r, q[0:1], off offset:1000", [](auto in, auto i) { return in[i + 250]; }},
    {"global_load_dwordx3 q[0:2], at, in offset:4 \n v_sub_u32 r, q[2], a \n global_store_dwordx3 at, q[0:2], in offset:3000", [](auto in, auto i) { return in[i + 3] - in[i + 1]; }},
    {"global_atomic_add r, at, b, in offset:2000 glc", [](auto in, auto i) { return in[i + 500]; }},
    {"v_lshlrev_b32 at, 2, at \n v_mov_b32 q[2], 1 \n v_mov_b32 q[3], a \n ds_write_b128 at, q offset:2048 \n"
     "v_mov_b32 q[3], 0 \n ds_read_b128 q, at offset:2048 \n v_add_u32 r, q[3], b", [](auto in, auto i) { return in[i] + in[i + 1]; }},
};
// clang-format on

TEST_P(Dialects, TranslationsKeepTheirMeaningAndTheFlags) {
  Words input(1024);
  for (uint32_t i = 0; i < input.size(); ++i) input[i] = (i + 1) * 2654435761U;
  std::string source = R"(
    .kernel k
    .args in: u32*, out: u32*, s: u32
    .group 64
    .lds room: u8[4096]
    .vgpr at, r, q[4]
    .sgpr p[2]
    .alias a, q[0]
    .alias b, q[1]
    .macro report
        v_lshlrev_b32 at, 2, local_id_x
        global_store_dword at, r, out
        s_add_u32 out[0], out[0], 256
        s_addc_u32 out[1], out[1], 0
    .endm
  )";
  Words expected;
  for (const Translation& each : translations) {
    const uint32_t scc = expected.size() / 64 % 2;
    source += fmt::format(R"(
        s_mov_b64 vcc, 5
        s_cmp_eq_u32 1, {}
        v_lshlrev_b32 at, 2, local_id_x
        global_load_dwordx2 q[0:1], at, in
        {}
        s_cselect_b32 p[0], 16, 0
        v_add_u32 r, p[0], r
        v_add_u32 r, vcc_lo, r
        report
    )",
                          scc, each.code);
    for (uint32_t lane = 0; lane < 64; ++lane) expected.push_back(each.expected(input.data(), lane) + 16 * scc + 5);
  }
  source +=
      "s_cmp_eq_u64 in, out \n s_cselect_b32 p[0], 1, 2 \n s_cmp_eq_u64 in, in \n s_cselect_b32 p[1], 4, 8 \n"
      "v_mov_b32 r, p[0] \n v_or_b32 r, p[1], r \n report \n .end_kernel";
  expected.insert(expected.end(), 64, 2 | 4);
  for (const char* target : generations) {
    const auto out = device().allocate<uint32_t>(expected.size());
    kernel(source, target).launch({.grid = {64}}, device().upload(input), out, s).wait();
    EXPECT_THAT(out.download(), ElementsAreArray(expected)) << target;
  }
}

TEST_P(Dialects, BuiltInNamesDescribeTheLaunch) {
  constexpr std::string_view source = R"(
    .kernel k
    .args small: i8, half: u16, out: u32*
    {}
    .vgpr at, r
    .set offset, 0
    .macro largest name
        v_mov_b32 at, offset
        v_mov_b32 r, \name
        global_atomic_umax at, r, out
        .set offset, offset + 4
    .endm
    .irp family, local_id, group_id, group_size, group_count, grid_size
        .irp axis, x, y, z
            largest \family\()_\axis
        .endr
    .endr
    largest group_size
    v_mov_b32 r, small
    v_add_u32 r, half, r
    global_store_dword at, r, out offset:4
    .end_kernel
  )";
  for (const auto& [target, group] : {std::pair{"gfx600", ""}, {"gfx90a", ""}, {"gfx900", ".group 8, 3, 2"}}) {
    const auto out = device().allocate<uint32_t>(17);
    kernel(fmt::format(source, group), target).launch({.grid = {20, 12, 9}, .group = {8, 3, 2}}, -3, 40000, out).wait();
    EXPECT_THAT(out.download(), ElementsAreArray({7, 2, 1, 2, 3, 4, 8, 3, 2, 3, 4, 5, 20, 12, 9, 48, 39997})) << target;
  }
}

TEST_P(Dialects, AKernelWithoutMetadataTakesWhatItIsGiven) {
  const Kernel old = kernel(R"(
    .amdgpu_hsa_kernel old
    old:
    .amd_kernel_code_t
      enable_sgpr_kernarg_segment_ptr = 1
      user_sgpr_count = 2
      kernarg_segment_byte_size = 16
    .end_amd_kernel_code_t
      s_load_dwordx4 s[0:3], s[0:1], 0
      s_waitcnt lgkmcnt(0)
      v_mov_b32 v0, s2
      v_mov_b32 v1, s3
      v_mov_b32 v2, s0
      flat_store_dword v[0:1], v2
      s_endpgm)",
                            "gfx803");
  const auto out = device().allocate<uint32_t>(1);
  old.launch({}, 77, out).wait();
  EXPECT_EQ(out.download(), Words{77});
  EXPECT_THAT(message_of<Error>([&] { old.launch({}, 77, out, 1); }), HasSubstr("takes 16 bytes"));
}

TEST_P(Dialects, AGcncListingFindsItsArguments) {
  const Kernel scale = kernel(R"(
    .user_sgpr = 12
    .user_dims = 1
    .uax.uav11
    .uax.uav9
    .ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
    .ue(1) IMM_CONST_BUFFER slot= 0 s[4:7]
    .ue(2) IMM_CONST_BUFFER slot= 1 s[8:11]
    .nvgpr: 2
    x_set_nsgpr 32
      s_buffer_load_dword s0, s[4:7], 4       // the workgroup's size
      s_buffer_load_dword s1, s[8:11], 4      // the second argument
      s_load_dwordx4 s[16:19], s[2:3], 0x58
      s_load_dwordx4 s[20:23], s[2:3], 0x48
      s_waitcnt lgkmcnt(0)
      s_mul_i32 s0, s12, s0
      v_add_i32 v0, vcc, s0, v0
      v_lshlrev_b32 v0, 2, v0
      buffer_load_dword v1, v0, s[16:19], 0 offen
      s_waitcnt vmcnt(0)
      v_mul_lo_u32 v1, v1, s1
      buffer_store_dword v1, v0, s[20:23], 0 offen
      s_endpgm
    .end scale
    the end)",
                              "tahiti");
  Words input(100);
  std::iota(input.begin(), input.end(), 1);
  const auto out = device().allocate<uint32_t>(input.size());
  scale.launch({.grid = {128}, .group = {32}}, device().upload(input), 3, out).wait();
  for (uint32_t& word : input) word *= 3;
  EXPECT_EQ(out.download(), input);
  EXPECT_THAT(message_of<Error>([&] { scale.launch({}, out); }), HasSubstr("each of its 2 UAVs"));
}

TEST_P(Dialects, OpenClSynchronisesTheGrid) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::string_view source = R"(
    kernel void rotate(global uint* a, global uint* b, int rounds) {
      const uint i = get_global_id(0), n = get_global_size(0);
      for (int round = 0; round < rounds; ++round) {
        b[i] = a[(i + 200) % n] + min(round + 2, 2);
        grid_sync();
        a[i] = b[(i + 1) % n];
        grid_sync();
      }
    })";
  Words expected(768);
  for (uint32_t i = 0; i < expected.size(); ++i) expected[i] = (i + 3 * 201) % expected.size() + 6;
  for (const auto& [target, no_gws] : {std::pair{"gfx900", false}, {"gfx600", true}}) {
    Words input(expected.size());
    std::iota(input.begin(), input.end(), 0);
    const auto a = device().upload(input);
    const CodeObject object = assemble(source, {.target = Target::parse(target), .no_gws = no_gws}, "rotate.cl");
    device()
        .load(object)
        .kernel()
        .launch({.grid = {768}, .group = {128}}, a, device().allocate<uint32_t>(768), 3)
        .wait();
    EXPECT_EQ(a.download(), expected) << target;
  }
}

TEST_P(Dialects, OpenClHasBothFormsOfAtomicInc) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::string_view source = R"(
    kernel void count(global uint* counts) {
      local int in_group;
      in_group = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_inc(&in_group);
      atomic_inc(counts);
      atomic_inc(counts + 1, 9);
      barrier(CLK_LOCAL_MEM_FENCE);
      counts[2] = in_group;
    })";
  const auto counts = device().allocate<uint32_t>(3);
  device().load(assemble(source, {}, "count.cl")).kernel().launch({.grid = {192}, .group = {96}}, counts).wait();
  EXPECT_EQ(counts.download(), (Words{192, 192 % 10, 96}));
}

TEST_P(Dialects, OpenClPrints) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::string_view source = R"(
    kernel void say(char c, float f) {
      if (get_global_id(0) != 70) return;
      printf("100%%: %-5s|%s|%d %5.2f %#lx %c\n", "four", "", c, f, 1UL << 40, 'z');
      printf("%v2hhd %.1v3hlf %g", (char2)(c, 1), (float3)(f, 2, 3), f * 1e100);
    })";
  std::string printed;
  const LaunchOptions options{.grid = {128}, .on_print = [&](std::string_view text) { printed += text; }};
  device().load(assemble(source, {}, "say.cl")).kernel().launch(options, -3, 1.5F).wait();
  EXPECT_EQ(printed, "100%: four ||-3  1.50 0x10000000000 z\n-3,1 1.5,2.0,3.0 1.5e+100");
}

TEST_P(Dialects, OpenCl2HasItsBuiltInFunctions) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  constexpr std::string_view source = R"(
    kernel void k(global uint* out, int least) {
      global atomic_uint* counter = (global atomic_uint*)out;
      uint expected = atomic_fetch_add(counter, 5) + 5;
      atomic_compare_exchange_strong_explicit(counter, &expected, 9, memory_order_relaxed, memory_order_relaxed);
      int exponent;
      frexp((float)least, &exponent);
      vstore2((uint2)(exponent, abs_diff(~least, least)), 0, out + 1);
    })";
  const auto out = device().allocate<uint32_t>(3);
  const CodeObject object = assemble(source, {.compiler_options = {"-cl-std=CL2.0"}}, "k.cl");
  device().load(object).kernel().launch({}, out, INT32_MIN).wait();
  EXPECT_EQ(out.download(), (Words{9, 32, UINT32_MAX}));
}

TEST_P(Dialects, TheListingsOfGcncsAuthorRun) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  const std::filesystem::path folder = GCNKIT_SOURCE_DIR "/../shared/listings";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is missing";
  const LaunchOptions options{.grid = {256, 64}, .group = {64, 4}};
  const auto spare = [&] { return device().allocate<float>(1); };
  for (const char* name : {"lccwave.s", "lccwave.cl"}) {
    const Kernel wave = device().load(assemble_file(folder / name)).kernel();
    const auto tickets = device().allocate<uint32_t>(1);
    const bool is_listing = wave.info().catalyst.has_value();
    (is_listing ? wave.launch(options, spare(), spare(), spare(), spare(), tickets)
                : wave.launch(options, spare(), spare(), tickets, 0))
        .wait();
    EXPECT_EQ(tickets.download(), Words{16384}) << name;
  }
}

}  // namespace
}  // namespace gcnkit::test
