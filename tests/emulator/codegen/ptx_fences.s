// The PTX of a message that passes between workgroups. x86 would pass it with no fence at all, and a GPU may not.
// RUN: print_pass cuda emit %s | FileCheck %s
.include "gcnkit/fences.inc"

// CHECK-LABEL: kernel 'send'
// CHECK-NOT:   fence
// CHECK:       st.global.u32
// CHECK-NOT:   atom
// CHECK:       fence.acq_rel.gpu;
// CHECK-NOT:   st.global
// CHECK:       atom.relaxed.gpu.global.exch.b32
.kernel send
.args data: u32*, flag: u32*
.group 64
.vgpr zero, old
    v_mov_b32 zero, 0
    global_store_dword zero, local_id_x, data
    fence_release
    global_atomic_swap old, zero, local_id_x, flag glc
.end_kernel

// A load with glc must miss the L1, and the plain load must follow the fence.
// CHECK-LABEL: kernel 'receive'
// CHECK-NOT:   ld.global.u32
// CHECK:       ld.relaxed.gpu.global.u32
// CHECK-NOT:   ld.global.u32
// CHECK:       fence.acq_rel.gpu;
// CHECK:       ld.global.u32
.kernel receive
.args data: u32*, flag: u32*
.group 64
.vgpr zero, x
    v_mov_b32 zero, 0
    global_load_dword x, zero, flag glc
    fence_acquire
    global_load_dword x, zero, data
    global_store_dword zero, x, flag
.end_kernel

// PTX keeps only the elements of a vector whole, so a coherent load moves qwords. A scalar one is then taken from one
// thread, since another may have seen a later value.
// CHECK-LABEL: kernel 'wide_and_scalar'
// CHECK:       ld.relaxed.gpu.global.v2.u64
// CHECK:       ld.relaxed.gpu.global.u32 [[WORD:%r[0-9]+]],
// CHECK:       shfl.sync.idx.b32 %r{{[0-9]+}}, [[WORD]], 0,
.kernel wide_and_scalar
.args data: u32*
.group 64
.vgpr at, x[4]
.sgpr word
    v_lshlrev_b32 at, 4, local_id_x
    global_load_dwordx4 x, at, data glc
    s_load_dword word, data, 0 glc
    v_add_u32 x[0], word, x[3]
    global_store_dword at, x[0], data
.end_kernel

// Nobody watches these buffers, so the waits cost no fence.
// CHECK-LABEL: kernel 'streaming'
// CHECK-NOT:   {{fence|ld.relaxed}}
// CHECK:       ld.global.u32
// CHECK-NOT:   {{fence|ld.relaxed}}
.kernel streaming
.args in: u32*, out: u32*
.group 64
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    global_store_dword at, at, out
    fence_memory
    global_load_dword x, at, in
    global_store_dword at, x, out offset:256
.end_kernel

// ptxas makes a branch of the first thread's predicate, and would leave the threads apart after this `red`.
// CHECK-LABEL: kernel 'meeting'
// CHECK-LABEL: .entry gcn_kernel
// CHECK:       @first red.relaxed.gpu.global.add.u64 {{.*}} bar.warp.sync -1;
.kernel meeting
.group 64
.vgpr others
    v_mov_b32 others, 0
    s_mov_b32 m0, 0
    ds_gws_barrier others gds
.end_kernel
