// The guards against faults of ptxas whose effect shows only on a GPU.
// RUN: print_pass cuda emit %s | FileCheck %s

// CHECK-LABEL: kernel 'short_median'
// CHECK-NOT:   {{min|max}}.s16
// CHECK:       min.s32
// CHECK-NOT:   {{min|max}}.s16
.kernel short_median
.args data: u32*
.vgpr at, x[2]
    v_lshlrev_b32 at, 3, local_id_x
    global_load_dwordx2 x, at, data
    v_med3_i16 x[0], 0, x[0], x[1]
    global_store_dword at, x[0], data
.end_kernel

// CHECK-LABEL: kernel 'negative_zero'
// CHECK:       selp.f32 {{%r[0-9]+}}, 0f3F800000, %r
.kernel negative_zero
.args data: f32*
.vgpr at, x, factor
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, data
    v_cmp_gt_f32 vcc, 2.0, x
    v_bfrev_b32 factor, 1
    v_cndmask_b32 factor, factor, 1.0, vcc
    v_add_f32 x, x, factor
    global_store_dword at, x, data
.end_kernel

// CHECK-LABEL: kernel 'narrowing_loop'
// CHECK:       mov.pred {{%p[0-9]+}}, [[MASK:%p[0-9]+]];
// CHECK-NOT:   [[MASK]],
// CHECK:       selp.b32 {{%r[0-9]+}}, 77, {{%r[0-9]+}}, [[MASK]];
.kernel narrowing_loop
.args data: u32*, rounds: u32
.vgpr at, x, y
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, data
    v_cmpx_lt_u32 vcc, 5, x
    v_mov_b32 x, 77
again:
    global_load_dword y, at, data offset:256
    v_cmpx_lt_u32 vcc, rounds, y
    global_store_dword at, at, data offset:256
    s_sub_u32 rounds, rounds, 1
    s_cbranch_scc0 again
    s_mov_b64 exec, -1
    global_store_dword at, x, data
.end_kernel

// CHECK-LABEL: kernel 'skipped_loop'
// CHECK:       selp.b32 {{%r[0-9]+}}, 77, [[OLD:%r[0-9]+]],
// CHECK-NOT:   [[OLD]], %r
.kernel skipped_loop
.args data: u32*, rounds: u32
.vgpr at, x, y
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, data
    v_cmp_lt_u32 vcc, 5, x
    v_mov_b32 y, 77
    v_cndmask_b32 y, x, y, vcc
    global_store_dword at, y, data offset:256
again:
    v_mul_lo_u32 x, x, x
    s_sub_u32 rounds, rounds, 1
    s_cbranch_scc0 again
    global_store_dword at, x, data
.end_kernel
