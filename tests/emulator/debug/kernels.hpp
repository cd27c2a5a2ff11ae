// The kernels that the debugger's tests and its fuzzer step through.
#pragma once

#include <string_view>

namespace gcnkit::test {

/// Work-item i of a workgroup stores 2 (i ^ 64) + 2, by way of LDS, a macro and two functions.
inline constexpr std::string_view exchange_source = R"(.macro twice x
.scope
.vgpr t
    v_mov_b32 t, \x
    v_add_f32 \x, t, t
.end_scope
.endm
.func increment x -> y
    v_add_f32 y, 1.0, x
.end_func
.func add_two x -> y
.vgpr half
    call increment x -> half
    call increment half -> y
.end_func
.kernel exchange
.args out: f32*, n: u32
.group 128
.lds tile: f32[2][64]
.vgpr own, other, value, t
    v_lshlrev_b32 own, 2, local_id_x
    v_xor_b32 other, 256, own
    v_cvt_f32_u32 value, local_id_x
    v_mov_b32 t, 7
    twice value
    ds_write_b32 own, value
.ifndef RACE
    s_barrier
.endif
    ds_read_b32 value, other
    call add_two value -> value
.for i, 0, 3
    v_add_u32 t, i, t
.end_for
last:
    v_lshl_add_u32 own, group_id_x, 9, own
    v_add_u32 t, n, t
    global_store_dword own, value, out
.end_kernel
)";

/// A[i][k] is 16 i + k and B[k][j] is k + 32 j, in the lanes that the MI200 manual gives them.
inline constexpr std::string_view product_source = R"(.kernel product
.group 64
.vgpr line, k, a, b, d[4]
    v_and_b32 line, 15, local_id_x
    v_lshrrev_b32 k, 4, local_id_x
    v_lshl_add_u32 a, line, 4, k
    v_lshl_add_u32 b, line, 5, k
    v_cvt_f32_u32 a, a
    v_cvt_f32_u32 b, b
    v_mfma_f32_16x16x4f32 d, a, b, 0
    s_nop 0
.end_kernel
)";

}  // namespace gcnkit::test
