// The PTX of barriers.
// RUN: print_pass cuda emit %s | FileCheck %s

// GCN's waves may meet at different instructions, so the barrier must not be PTX's `bar` or `.aligned`. It orders LDS
// by itself, and needs no fence. The threads of a warp are not in lockstep, so they meet around a store.
// CHECK-LABEL: kernel 'workgroup'
// CHECK-NOT:   fence
// CHECK:       bar.warp.sync -1;
// CHECK:       st.shared.u32
// CHECK:       bar.warp.sync -1;
// CHECK-NOT:   {{ld.shared|fence}}
// CHECK:       barrier.sync 0;
// CHECK-NOT:   {{st.shared|fence}}
// CHECK:       ld.shared.u32
// CHECK-NOT:   fence
.kernel workgroup
.args out: u32*
.group 128
.lds words: u32[128]
.vgpr at, other, x
    v_lshlrev_b32 at, 2, local_id_x
    v_xor_b32 other, 256, at
    ds_write_b32 at, local_id_x
    s_waitcnt lgkmcnt(0)
    s_barrier
    ds_read_b32 x, other
    global_store_dword at, x, out
.end_kernel

// The store is released before the wave takes its ticket, with one thread's addition to the word's top field. Taking
// the ticket acquires, since the last wave reads nothing else, and so does each look of a wave that waits.
// CHECK-LABEL: kernel 'gws_barrier'
// CHECK:       st.global.u32
// CHECK:       fence.acq_rel.gpu;
// CHECK:       [[TICKET:%rd[0-9]+]], 8796093022208;
// CHECK:       @first atom.acquire.gpu.global.add.u64 %rd{{[0-9]+}}, [%rd{{[0-9]+}}], [[TICKET]];
// CHECK-DAG:   ld.acquire.gpu.global.u64
// CHECK-DAG:   @first red.relaxed.gpu.global.add.u64
.kernel gws_barrier
.args out: u32*, others: u32
.group 64
.vgpr at, count
    v_lshlrev_b32 at, 2, local_id_x
    global_store_dword at, at, out
    s_waitcnt vmcnt(0)
    v_mov_b32 count, others
    s_mov_b32 m0, 0
    ds_gws_barrier count gds
    s_waitcnt 0
.end_kernel

// A permit is taken by a relaxed compare-and-swap, so a fence must acquire what its giver released. No label lies
// between that fence and the wave's next access.
// CHECK-LABEL: kernel 'gws_semaphore'
// CHECK:       @first atom.relaxed.gpu.global.cas.b32
// CHECK:       fence.acq_rel.gpu;{{([[:space:]]+[^$[:space:]].*)*}} st.shared.u32
.kernel gws_semaphore
.group 64
.lds words: u32[64]
.vgpr at
    s_mov_b32 m0, 0
    ds_gws_sema_p gds
    s_waitcnt 0
    v_lshlrev_b32 at, 2, local_id_x
    ds_write_b32 at, at
.end_kernel
