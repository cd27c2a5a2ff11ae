// The runtime's interface: arguments, shapes, residency and queues.
#include <malloc.h>

#include <numeric>
#include <thread>

#include "tests/support/devices.hpp"
#include "tests/support/opencl.hpp"

namespace gcnkit {
namespace {

using test::message_of;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* scale_source = R"(
.kernel scale
.args values: f32*, factor: f32, n: u32
.group 128
.vgpr i, x
    v_lshl_add_u32 i, group_id_x, 7, local_id_x
    v_cmpx_gt_u32 vcc, n, i
    v_lshlrev_b32 i, 2, i
    global_load_dword x, i, values
    v_mul_f32 x, factor, x
    global_store_dword i, x, values
.end_kernel
)";

constexpr const char* gws_source = R"(
.kernel meet
.args out: u32*
.group 256
.lds hog: u32[5000]
.vgpr count[2]
.sgpr first
    v_readfirstlane_b32 first, local_id_x
    s_mov_b32 m0, 0
    s_cmp_lg_u32 first, 0
    s_cbranch_scc1 done
    s_mov_b64 exec, 1
    v_mov_b32 count[0], 0
    ds_gws_barrier count[0] gds
    v_mov_b32 count[1], 1
    global_atomic_add count[0], count[1], out
done:
.end_kernel
)";

GCNKIT_ON_EACH_DEVICE(Launch);

TEST_P(Launch, RunsInOrderAndConvertsNumbers) {
  const Kernel scale = kernel(scale_source);
  const auto values = device().upload(std::vector<float>(1000, 1));
  for (int i = 0; i < 20; ++i) scale.launch({.grid = {1024}}, values, 2, 999);
  scale.launch({.grid = {1001}}, values, 0.5, size_t{1000});
  const std::vector<float> result = values.download();
  EXPECT_THAT(std::span(result).first(999), Each(1 << 19));
  EXPECT_EQ(result.back(), 0.5F);
}

// `cuda` sends the kernarg segment only to a kernel that may load from it.
TEST_P(Launch, EachLaunchSeesItsOwnArgumentsAfterAnyOther) {
  const Kernel pick = kernel(R"(
.kernel pick
.args out: u32*, offset: u32, first: u32, second: u32
.vgpr zero, value
    s_load_dword offset, kernarg_ptr, offset
    v_mov_b32 zero, 0
    v_mov_b32 value, offset
    global_store_dword zero, value, out
.end_kernel
)");
  const Kernel scale = kernel(scale_source);
  const auto one = device().upload(std::vector<float>{1});
  const auto out = device().allocate<uint32_t>(1);

  for (uint32_t round = 0; round < 4; ++round) {
    for (uint32_t i = 0; i < round; ++i) scale.launch({.grid = {128}}, one, 2, 1);
    pick.launch({}, out, 12 + 4 * (round % 2), 100 + round, 200 + round);
    EXPECT_THAT(out.download(), ElementsAre(100 + 100 * (round % 2) + round));
    if (round % 2 == 1) {
      EXPECT_THROW(scale.launch({.grid = {128}}, one, 1, 2).wait(), KernelError);
    }
  }
  EXPECT_EQ(one.peek(0), 64);
}

TEST_P(Launch, QueuesAreOrderedByTheBuffersThatTheyShare) {
  const Kernel scale = kernel(scale_source);
  const auto values = device().upload(std::vector<float>(128, 1));
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      const Queue queue = device().create_queue();
      for (int i = 0; i < 25; ++i) scale.launch({.grid = {128}, .queue = queue}, values, 2.0F, 128U);
      queue.finish();
    });
  }
  threads.clear();
  EXPECT_THAT(values.download(), Each(0x1p100F));
}

TEST_P(Launch, KeepsItsBuffersAndItsModuleAlive) {
  const Event event = kernel(scale_source).launch({.grid = {1 << 20}}, device().allocate<float>(1 << 20), 2, 1 << 20);
  EXPECT_GT(event.wait().count(), 0);
}

TEST_P(Launch, ThreadsMayShareADeviceForEverything) {
  std::vector<std::jthread> threads(4);
  for (int number = 0; auto& thread : threads) {
    thread = std::jthread([this, factor = ++number] {
      for (int round = 0; round < 10; ++round) {
        const auto values = device().upload(std::vector<float>(1000, 3));
        kernel(scale_source).launch({.grid = {1000}}, values, factor, 1000);
        EXPECT_EQ(values.download(), std::vector<float>(1000, 3.0F * factor));
      }
    });
  }
}

TEST_P(Launch, LaunchesAndModulesLeaveNothingBehind) {
  const CodeObject code = assemble(scale_source);
  const auto heap_after = [&](int modules) {
    for (int module = 0; module < modules; ++module) {
      const Kernel scale = device().load(code).kernel();
      const auto value = device().upload(std::vector<float>{1});
      for (int i = 0; i < 100; ++i) scale.launch({.grid = {128}}, value, 2, 1).wait();
      EXPECT_EQ(value.peek(0), 0x1p100F);
    }
    return mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  const size_t before = heap_after(20);
  EXPECT_LT(heap_after(1000), before + 256 * 1024);
}

TEST_P(Launch, RefusesAnAbsurdSizeOfArguments) {
  const Kernel greedy = kernel(R"(
greedy: s_endpgm
.rodata
.amdhsa_kernel greedy
  .amdhsa_kernarg_size 0xffffffe0
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel)");
  EXPECT_THAT(message_of<Error>([&] { greedy.launch({}, 1); }), HasSubstr("declares 4294967264 bytes of arguments"));
}

TEST_P(Launch, RefusesWhatTheMetadataRulesOut) {
  const Kernel scale = kernel(scale_source);
  const auto floats = device().allocate<float>(4);
  const auto refusal = [&](const LaunchOptions& options, const auto&... arguments) {
    return message_of<Error>([&] { scale.launch(options, arguments...); });
  };
  const LaunchOptions fine{.grid = {128}};
  EXPECT_THAT(refusal(fine, floats, 1), HasSubstr("takes 3 arguments (values, factor, n), but was given 2"));
  EXPECT_THAT(refusal(fine, 1, 1, 1), HasSubstr("argument 0 ('values') of kernel 'scale' must be a buffer of f32"));
  EXPECT_THAT(refusal(fine, device().allocate<int>(4), 1, 1), HasSubstr("given a buffer of i32"));
  EXPECT_THAT(refusal(fine, floats, floats, 1), HasSubstr("argument 1 ('factor')"));
  EXPECT_THAT(refusal(fine, floats, 1, 1.5),
              HasSubstr("must be a value of type u32, but was given a value of type f64"));
  EXPECT_THAT(refusal(fine, floats, 1, -1), HasSubstr("-1, which is out of range"));
  EXPECT_THAT(refusal(fine, floats, 1, Lds{4}), HasSubstr("given dynamic LDS"));
  EXPECT_THAT(refusal(fine, open().allocate<float>(4), 1, 1), HasSubstr("another device"));
  EXPECT_THAT(refusal({.grid = {128}, .group = {64}}, floats, 1, 1), HasSubstr("workgroup of 128, not 64"));
  EXPECT_THAT(refusal({.grid = {128, 0}}, floats, 1, 1), HasSubstr("is empty"));
  EXPECT_THAT(refusal({.grid = {~0U, ~0U, ~0U}}, floats, 1, 1), HasSubstr("too large"));
  EXPECT_THAT(refusal({.grid = {128}, .extra_lds_bytes = 70000}, floats, 1, 1), HasSubstr("70000 bytes of LDS"));
  EXPECT_THAT(message_of<Error>([&] { floats.write(std::vector<float>(3), 2); }), HasSubstr("do not fit"));
  EXPECT_THAT(message_of<Error>([&] { device().allocate<float>(SIZE_MAX / 2); }), HasSubstr("out of memory"));
}

TEST_P(Launch, GivesEveryWorkItemItsIdsInAnyShape) {
  const Kernel ids = kernel(R"(
.kernel ids
.args out: u32*
.vgpr x, y, z, at
.sgpr t
    s_mul_i32 t, group_id_x, group_size_x
    v_add_u32 x, t, local_id_x
    s_mul_i32 t, group_id_y, group_size_y
    v_add_u32 y, t, local_id_y
    s_mul_i32 t, group_id_z, group_size_z
    v_add_u32 z, t, local_id_z
    v_mad_u32_u24 at, z, grid_size_y, y
    v_mad_u32_u24 at, at, grid_size_x, x
    v_add_u32 x, 1, at
    v_lshlrev_b32 at, 2, at
    global_atomic_add at, x, out
.end_kernel
)");
  using Shape = std::pair<Dim3, Dim3>;
  for (const auto& [grid, group] : {Shape{{1000}, {192}},
                                    {{32, 48}, {16, 16}},
                                    {{256, 6}, {128, 2}},
                                    {{37, 21, 5}, {10, 9, 3}},
                                    {{8, 8, 8}, {4, 8, 4}},
                                    {{70, 3}, default_group},
                                    {{1}, {1024}}}) {
    const auto out = device().allocate<uint32_t>(grid.volume());
    ids.launch({.grid = grid, .group = group}, out);
    std::vector<uint32_t> wanted(grid.volume());
    std::iota(wanted.begin(), wanted.end(), 1);
    EXPECT_EQ(out.download(), wanted) << grid.x << " by " << group.x;
  }
}

TEST_P(Launch, RunsTheLargestResidentGridAndRefusesALargerOne) {
  const Kernel meet = kernel(gws_source);
  const Residency residency = meet.residency();
  const auto out = device().allocate<uint32_t>(1);
  meet.launch({.grid = residency.largest_grid()}, out);
  EXPECT_THAT(out.download(), ElementsAre(residency.groups));

  const std::string refusal = message_of<Error>([&] { meet.launch({.grid = {residency.largest_grid().x + 1}}, out); });
  EXPECT_THAT(refusal, HasSubstr(residency.limit));
  EXPECT_THAT(refusal, HasSubstr("largest grid that fits is " + std::to_string(residency.groups * 256)));
}

TEST_P(Launch, OnlyAGridBarrierNeedsAResidentGrid) {
  const Kernel by_atomics = kernel(".kernel k\n.cooperative\n.group 64\n.end_kernel");
  const uint32_t too_many = by_atomics.residency().largest_grid().x + 64;
  EXPECT_THAT(message_of<Error>([&] { by_atomics.launch({.grid = {too_many}}); }), HasSubstr("must all be resident"));

  const Kernel take_turns = kernel(R"(
    .kernel k
    .args count: u32*
    .group 1
    .vgpr at, value
        v_mov_b32 at, 0
        ds_gws_sema_p gds
        s_waitcnt 0
        global_load_dword value, at, count glc
        v_add_u32 value, 1, value
        global_store_dword at, value, count
        s_waitcnt 0
        ds_gws_sema_v gds
    .end_kernel)");
  const uint32_t groups = 2 * take_turns.residency().groups + 1;
  const auto count = device().allocate<uint32_t>(1);
  take_turns.launch({.grid = {groups}, .gws_init = {{0, 1}}}, count);
  EXPECT_THAT(count.download(), ElementsAre(groups));
}

// As in clr, the record is 48 bytes with the count of workgroups at byte 40, and other launches get a null pointer.
TEST_P(Launch, ACooperativeLaunchGetsHipsRecordOfTheGrid) {
  GCNKIT_SKIP_WITHOUT_OPENCL();
  const auto groups_in_record = [&](const std::string& statement) {
    const std::string source = R"(
      kernel void k(global uint* out) {
        global uint* constant* hidden = (global uint* constant*)__builtin_amdgcn_implicitarg_ptr();
        global uint* record = hidden[11];
        )" + statement + R"(
        *out = record ? record[10] : 99;
      })";
    const auto out = device().allocate<uint32_t>(1);
    device().load(assemble(source, {}, "k.cl")).kernel().launch({.grid = {192}, .group = {64}}, out);
    return out.download().front();
  };
  EXPECT_EQ(groups_in_record("grid_sync();"), 3U);
  EXPECT_EQ(groups_in_record(""), 99U);
}

TEST(Devices, NoTestCanOpenAnAmdGpu) {
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::drm}) {
    EXPECT_THAT(message_of<Error>([&] { Device::open({.kind = kind}); }), HasSubstr(hide_amd_gpus_variable));
  }
}

// The figures are worked from the manuals' register files and granules.
TEST(Residency, FollowsTheModelledChip) {
  const auto residency = [](const char* target, unsigned units, const std::string& body) {
    const Device device = Device::open({.kind = DeviceKind::cpu, .compute_units = units});
    return device.load(assemble(".kernel k\n" + body + "\n.end_kernel", {.target = Target::parse(target)}))
        .kernel()
        .residency();
  };
  EXPECT_EQ(residency("gfx900", 0, ".group 256").groups, 64U * 8);
  EXPECT_EQ(residency("tahiti", 0, ".group 64\nv_mov_b32 v126, 0").groups, 256U);
  EXPECT_EQ(residency("tahiti", 28, ".group 64\nv_mov_b32 v126, 0").groups, 224U);
  EXPECT_EQ(residency("tahiti", 1, ".group 64\ns_mov_b32 s100, 0").limit, "104 SGPRs allow 4 waves a SIMD");
  EXPECT_EQ(residency("gfx90a", 1, ".group 256\nv_mov_b32 v127, 0").groups, 4U);
  EXPECT_EQ(residency("gfx900", 2, ".group 64\n.lds a: u32[5000]").limit, "20480 bytes of LDS allow 3 workgroups a CU");
}

}  // namespace
}  // namespace gcnkit
