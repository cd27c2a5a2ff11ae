// The PTX of atomics. GCN's order nothing, so all are relaxed. Their scope is the device for global memory, and the
// block for LDS. A thread has two lanes, so each appears twice.
// RUN: print_pass cuda emit %s --mcpu=gfx90a | FileCheck %s

// An atomic that returns nothing is a reduction, except for an exchange, which PTX has only as `atom`.
// CHECK-LABEL:   kernel 'global'
// CHECK-COUNT-2: red.relaxed.gpu.global.add.u32
// CHECK-COUNT-2: atom.relaxed.gpu.global.min.s32
// CHECK-COUNT-2: atom.relaxed.gpu.global.max.u64
// CHECK-COUNT-2: atom.relaxed.gpu.global.exch.b32
// CHECK-COUNT-2: red.relaxed.gpu.global.add.f32
.kernel global
.args words: u32*
.group 64
.vgpr at, pair[2], old
    v_lshlrev_b32 at, 3, local_id_x
    global_atomic_add at, at, words
    global_atomic_smin old, at, at, words glc
    v_mov_b32 pair[0], old
    v_mov_b32 pair[1], old
    global_atomic_umax_x2 pair, at, pair, words glc
    global_atomic_swap at, pair[0], words
    global_atomic_add_f32 at, pair[1], words
.end_kernel

// CHECK-LABEL:   kernel 'lds'
// CHECK-COUNT-2: red.relaxed.cta.shared.or.b32
// CHECK-COUNT-2: atom.relaxed.cta.shared.inc.u32
.kernel lds
.group 64
.lds words: u32[64]
.vgpr at, old
    v_lshlrev_b32 at, 2, local_id_x
    ds_or_b32 at, at
    ds_inc_rtn_u32 old, at, at
.end_kernel

// GCN sends the new value first, and PTX the one to compare with.
// CHECK-LABEL: kernel 'compare_swap'
// CHECK-DAG:   mov.b32 [[NEW:%r[0-9]+]], 11;
// CHECK-DAG:   mov.b32 [[EXPECTED:%r[0-9]+]], 22;
// CHECK:       atom.relaxed.gpu.global.cas.b32 %r{{[0-9]+}}, [%rd{{[0-9]+}}], [[EXPECTED]], [[NEW]];
.kernel compare_swap
.args words: u32*
.group 64
.vgpr at, pair[2]
    v_lshlrev_b32 at, 2, local_id_x
    v_mov_b32 pair[0], 11
    v_mov_b32 pair[1], 22
    global_atomic_cmpswap at, pair, words
.end_kernel

// PTX has no increment of 64 bits, so it is a loop round a compare-and-swap.
// CHECK-LABEL: kernel 'no_such_atomic'
// CHECK-NOT:   inc.u64
// CHECK:       atom.{{.*}}cas.b64
// CHECK-NOT:   inc.u64
.kernel no_such_atomic
.args words: u64*
.group 64
.vgpr at, pair[2]
    v_lshlrev_b32 at, 3, local_id_x
    v_mov_b32 pair[0], 5
    v_mov_b32 pair[1], 0
    global_atomic_inc_x2 at, pair, words
.end_kernel
