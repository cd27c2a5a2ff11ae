// One workgroup keeps writing qwords whose halves are equal, and another must never read one whose halves differ.
#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

/// v1 is a lane's offset, v[2:3] its address and v12 its index. The data are in v[4:7], and s[20:23] and s[24:27] are
/// descriptors of bytes and of records.
struct Race {
  const char* offset;  ///< sets v1
  const char* write;
  const char* read;
};

constexpr const char* contiguous = "v_lshlrev_b32 v1, 4, local_id_x";
constexpr const char* one_lane = "v_cmpx_eq_u32 vcc, 0, local_id_x\nv_mov_b32 v1, 56";
constexpr const char* rows =
    "v_lshrrev_b32 v1, 4, local_id_x\nv_mad_u32_u24 v1, v1, group_count_x, local_id_x\nv_lshlrev_b32 v1, 4, v1";
constexpr const char* far_apart = "v_mul_u32_u24 v1, 72, local_id_x";
constexpr const char* scattered = "v_bfrev_b32 v1, local_id_x\nv_lshrrev_b32 v1, 22, v1";
/// Only the odd lanes are aligned, and only they take part.
constexpr const char* sliding =
    "v_and_b32 v1, 1, local_id_x\nv_cmpx_eq_u32 vcc, 1, v1\nv_lshl_add_u32 v1, local_id_x, 2, 4";

constexpr const char* store_x2 = "global_store_dwordx2 v1, v[4:5], data";
constexpr const char* store_x4 = "global_store_dwordx4 v1, v[4:7], data";
constexpr const char* swap_x2 = "global_atomic_swap_x2 v1, v[4:5], data";
constexpr const char* load_x2 = "global_load_dwordx2 v[4:5], v1, data";
constexpr const char* load_x4 = "global_load_dwordx4 v[4:7], v1, data";

constexpr Race races[] = {
    {one_lane, swap_x2, "global_load_dwordx2 v[4:5], v1, data glc"},
    {one_lane, store_x2, "global_atomic_add_x2 v[4:5], v1, v[10:11], data glc"},
    {one_lane, "s_mov_b32 s29, s28\ns_store_dwordx2 s[28:29], data, 56",
     "s_load_dwordx2 s[30:31], data, 56\nv_mov_b32 v4, s30\nv_mov_b32 v5, s31"},
    {contiguous, store_x4, "global_load_dwordx4 v[4:7], v1, data glc"},
    {contiguous, "flat_store_dwordx2 v[2:3], v[4:5]", "flat_load_dwordx2 v[4:5], v[2:3]"},
    {contiguous, "buffer_store_dwordx4 v[4:7], v1, s[20:23], 0 offen",
     "buffer_load_dwordx4 v[4:7], v1, s[20:23], 0 offen"},
    {contiguous, "buffer_store_dwordx2 v[4:5], v12, s[24:27], 0 idxen",
     "buffer_load_dwordx2 v[4:5], v12, s[24:27], 0 idxen glc"},
    {rows, store_x2, load_x2},
    {far_apart, store_x4, load_x4},
    {scattered, store_x4, load_x4},
    {scattered, swap_x2, "flat_load_dwordx2 v[4:5], v[2:3] glc"},
    {sliding, store_x2, load_x2},
};

/// The descriptor of bytes ends in the middle of the last lane's sixteen.
constexpr std::string_view racing_kernel = R"(
.kernel race
.args data: u32*, torn: u32*, done: u32*
.group 64
{}
  v_mov_b32 v3, data[1]
  v_add_co_u32 v2, vcc, data[0], v1
  v_addc_co_u32 v3, vcc, 0, v3, vcc
  v_lshrrev_b32 v12, 4, v1
.irp r, v4, v5, v6, v7, v8, v10, v11
  v_mov_b32 \r, 0
.endr
  s_mov_b64 s[20:21], data
  s_mov_b32 s22, 1016
  s_mov_b32 s23, 0x20000
  s_mov_b32 s24, data[0]
  s_or_b32 s25, data[1], 16 << 16
  s_mov_b64 s[26:27], s[22:23]
  s_mov_b32 s28, 0
  s_cmp_eq_u32 group_id_x, 0
  s_cbranch_scc0 read
write:
  s_add_u32 s28, s28, 1
.irp r, v4, v5, v6, v7
  v_mov_b32 \r, s28
.endr
{}
  s_load_dword s30, done, 0 glc
  s_cmp_eq_u32 s30, 0
  s_cbranch_scc1 write
  s_endpgm
read:
{}
  v_xor_b32 v9, v4, v5
  v_xor_b32 v13, v6, v7
  v_or3_b32 v8, v8, v9, v13
  s_add_u32 s28, s28, 1
  s_cmp_lt_u32 s28, 40000
  s_cbranch_scc1 read
  global_atomic_or v10, v8, torn
  v_mov_b32 v9, 1
  global_atomic_or v10, v9, done
.end_kernel
)";

GCNKIT_ON_EACH_HOST(Tearing);

TEST_P(Tearing, NeverSplitsAnAlignedQword) {
  for (const auto& [offset, write, read] : races) {
    const auto torn = device().allocate<uint32_t>(1);
    kernel(fmt::format(racing_kernel, offset, write, read))
        .launch({.grid = {2 * wave_size}, .timeout = Seconds(60)}, device().allocate<uint32_t>(2048), torn,
                device().allocate<uint32_t>(1));
    EXPECT_EQ(torn.download()[0], 0U) << offset << "\n" << write << "\n" << read;
  }
}

}  // namespace
}  // namespace gcnkit::test
