// The fence pass makes a release only before a signal, and an acquire only after one. A run on x86 would pass without
// either, so these look at the IR, once `propagate` has settled the flags that guard the fences.
// RUN: print_pass cpu propagate %s | FileCheck %s --implicit-check-not='; release' --implicit-check-not='; acquire'
// RUN: print_pass cuda propagate %s | FileCheck %s --implicit-check-not='; release' --implicit-check-not='; acquire'

// The first workgroup publishes data, and the others wait for it.
// CHECK-LABEL: kernel 'message'
.kernel message
.args data: u32*, flag: u32*, out: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    s_cmp_eq_u32 group_id_x, 0
    s_cbranch_scc0 message_wait
    global_store_dword zero, local_id_x, data       // CHECK: ; global store at {{.*}}:[[@LINE]]
    s_waitcnt vmcnt(0)                              // CHECK-NOT: br
                                                    // CHECK: ; release at {{.*}}:[[@LINE+1]]
    global_store_dword zero, local_id_x, flag       // CHECK: ; global store at {{.*}}:[[@LINE]]
    s_endpgm
message_wait:
    global_load_dword word, zero, flag glc          // CHECK: ; watching global load at {{.*}}:[[@LINE]]
    s_waitcnt vmcnt(0)
    v_cmp_eq_u32 vcc, 0, word
    s_cbranch_vccnz message_wait
    buffer_wbinvl1                                  // CHECK: ; acquire at {{.*}}:[[@LINE]]
    global_load_dword word, zero, data              // CHECK: ; global load at {{.*}}:[[@LINE]]
    global_store_dword zero, word, out
.end_kernel

// Each turn waits for its load, and so for the store before it. Nothing watches, so there is no fence.
// CHECK-LABEL: kernel 'streaming'
.kernel streaming
.args in: u32*, out: u32*, turns: u32
.vgpr at, word
    v_lshlrev_b32 at, 2, local_id_x
streaming_loop:
    global_load_dword word, at, in                  // CHECK: ; global load
    s_waitcnt vmcnt(0)
    global_store_dword at, word, out                // CHECK: ; global store
    buffer_wbinvl1
    v_add_u32 at, 256, at
    s_sub_u32 turns, turns, 1
    s_cbranch_scc0 streaming_loop
.end_kernel

// A flag that is written without a wait promises nothing on GCN either.
// CHECK-LABEL: kernel 'no_wait'
.kernel no_wait
.args data: u32*, flag: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    global_store_dword zero, local_id_x, data       // CHECK: ; global store
    global_atomic_add word, zero, local_id_x, flag glc  // CHECK: ; watching global atomic
.end_kernel

// Only the write to the watched buffer is a signal, and one release serves both signals.
// CHECK-LABEL: kernel 'two_buffers'
.kernel two_buffers
.args data: u32*, counter: u32*
.vgpr zero, word, other
    v_mov_b32 zero, 0
    global_store_dword zero, local_id_x, data
    s_waitcnt vmcnt(0)
    global_store_dword zero, local_id_x, data offset:4  // CHECK: ; global store at {{.*}}:[[@LINE]]
    s_waitcnt vmcnt(0)                              // CHECK: ; release at {{.*}}:[[@LINE+1]]
    global_atomic_add word, zero, local_id_x, counter glc
    s_waitcnt vmcnt(0)
    global_atomic_add other, zero, word, counter glc
.end_kernel

// Where the two arguments may be one buffer, the second store may be a signal too.
// RUN: print_pass cuda propagate %s --aliased | FileCheck %s --check-prefix=ALIASED
// ALIASED-LABEL: kernel 'two_buffers'
// ALIASED: ; global store
// ALIASED: ; release
// ALIASED: ; global store
// ALIASED-LABEL: kernel 'through_the_cache'

// A plain load watches too, if its loop invalidates and writes nothing.
// CHECK-LABEL: kernel 'through_the_cache'
.kernel through_the_cache
.args data: u32*, flag: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    global_store_dword zero, local_id_x, data
    s_waitcnt vmcnt(0)                              // CHECK: ; release at {{.*}}:[[@LINE+1]]
    global_store_dword zero, local_id_x, flag offset:4
cache_wait:
    global_load_dword word, zero, flag              // CHECK: ; watching global load
    s_waitcnt vmcnt(0)
    buffer_wbinvl1                                  // CHECK: ; acquire at {{.*}}:[[@LINE]]
    v_cmp_eq_u32 vcc, 0, word
    s_cbranch_vccnz cache_wait
.end_kernel

// This wave has stored nothing, but it signals for the others of its workgroup.
// CHECK-LABEL: kernel 'for_the_group'
.kernel for_the_group
.args counter: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    s_barrier                                       // CHECK: ; barrier
                                                    // CHECK: ; release at {{.*}}:[[@LINE+1]]
    global_atomic_add word, zero, local_id_x, counter glc
.end_kernel

// A GWS barrier releases, and acquires by itself, so the invalidation after it needs no fence.
// CHECK-LABEL: kernel 'global_wave_sync'
.kernel global_wave_sync
.args data: u32*, counter: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    s_mov_b32 m0, 0
    global_atomic_add word, zero, local_id_x, counter glc
    global_store_dword zero, word, data             // CHECK: ; global store
    s_waitcnt vmcnt(0)                              // CHECK: ; release at {{.*}}:[[@LINE+1]]
    ds_gws_barrier zero gds                         // CHECK: ; gws
    s_waitcnt vmcnt(0) lgkmcnt(0)
    buffer_wbinvl1
.end_kernel

// Only one path stores, so the release is behind a test.
// CHECK-LABEL: kernel 'on_one_path'
.kernel on_one_path
.args data: u32*, counter: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    s_cmp_eq_u32 group_id_x, 0
    s_cbranch_scc1 one_path_join
    global_store_dword zero, local_id_x, data       // CHECK: ; global store
one_path_join:                                      // CHECK: [[WRITTEN:%.+]] = phi i1
    s_waitcnt vmcnt(0)                              // CHECK: br i1 [[WRITTEN]]
    global_atomic_add word, zero, local_id_x, counter glc  // CHECK: ; release
.end_kernel
