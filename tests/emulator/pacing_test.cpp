// Matrix kernels that count on a workgroup's waves running side by side.
#include <fmt/format.h>

#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

// Each turn, a wave takes the next wave's number from LDS, and puts it in its own place with no barrier between.
constexpr std::string_view passes_numbers_on = R"(
.kernel k
.args out: u32*
.group 256
.lds numbers: u32[256]
.vgpr own, next, number, sums[4]
.sgpr turns
    v_lshlrev_b32 own, 2, local_id_x
    v_add_u32 next, 256, own
    v_and_b32 next, 1023, next
    ds_write_b32 own, local_id_x
    s_mov_b32 turns, 3
turn:
    s_barrier
    ds_read_b32 number, next
    v_mfma_f32_4x4x1f32 sums, number, number, 0
    .rept {}
    v_not_b32 number, number
    .endr
    ds_write_b32 own, number
    s_sub_u32 turns, turns, 1
    s_cmp_lg_u32 turns, 0
    s_cbranch_scc1 turn
    global_store_dword own, number, out
.end_kernel
)";

TEST(Pacing, EveryWaveReadsLdsBeforeAnyOverwritesIt) {
  const Device device = Device::open({.kind = DeviceKind::cpu});
  std::vector<uint32_t> expected;
  for (uint32_t item = 0; item < 256; ++item) expected.push_back((item + 3 * wave_size) % 256);
  for (const unsigned length : {2, 10000}) {  // The first is compiled whole, and the second interpreted.
    const auto out = device.allocate<uint32_t>(256);
    const CodeObject code = assemble(fmt::format(passes_numbers_on, length), {.target = Target::parse("gfx942")});
    device.load(code).kernel().launch({.grid = {256}}, out);
    EXPECT_EQ(out.download(), expected) << length;
  }
}

}  // namespace
}  // namespace gcnkit
