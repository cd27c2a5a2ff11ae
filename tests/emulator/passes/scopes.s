// On gfx942 the scope bits say which loads watch for another wave, and so where the fence pass puts its fences.
// RUN: print_pass cpu propagate %s | FileCheck %s --implicit-check-not='; release' --implicit-check-not='; acquire'
// RUN: print_pass cuda propagate %s | FileCheck %s --implicit-check-not='; release' --implicit-check-not='; acquire'
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

// CHECK-LABEL: kernel 'across_dies'
.kernel across_dies
.args data: u32*, flag: u32*, out: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    s_cmp_eq_u32 group_id_x, 0
    s_cbranch_scc0 across_dies_wait
    global_store_dword zero, local_id_x, data       // CHECK: ; global store at {{.*}}:[[@LINE]]
    buffer_wbl2 sc1
    s_waitcnt vmcnt(0)                              // CHECK: ; release at {{.*}}:[[@LINE+1]]
    global_store_dword zero, local_id_x, flag sc1
    s_endpgm
across_dies_wait:
    global_load_dword word, zero, flag sc1          // CHECK: ; watching global load at {{.*}}:[[@LINE]]
    v_cmp_eq_u32 vcc, 0, word
    s_cbranch_vccnz across_dies_wait
    buffer_inv sc1                                  // CHECK: ; acquire at {{.*}}:[[@LINE]]
    global_load_dword word, zero, data              // CHECK: ; global load at {{.*}}:[[@LINE]]
    global_store_dword zero, word, out
.end_kernel

// A streaming load misses the L1, but a kernel that does not know its die cannot rely on that.
// CHECK-LABEL: kernel 'streaming'
.kernel streaming
.args data: u32*
.vgpr zero, word
    v_mov_b32 zero, 0
    global_store_dword zero, local_id_x, data       // CHECK: ; global store
    s_waitcnt vmcnt(0)
    global_load_dword word, zero, data offset:4 nt  // CHECK: ; global load
    global_store_dword zero, word, data offset:8
.end_kernel
