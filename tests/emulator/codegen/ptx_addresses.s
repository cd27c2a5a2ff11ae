// What `cuda` knows of an address before the kernel runs: which buffer it starts from, and how it is aligned.
// RUN: print_pass cuda emit %s | FileCheck %s

// A multiple of 4 past a pointer argument needs no form in bytes. Its quick path uses the first Pointee, which comes
// with the parameters.
// CHECK-LABEL: kernel 'aligned'
// CHECK-NOT:   ld.global.u8
// CHECK:       ld.param.b64 {{.*}}[gcn_kernel_param_0+64];
// CHECK-NOT:   ld.global.u8
// CHECK:       ld.global.u32
// CHECK-NOT:   ld.global.u8
.kernel aligned
.args in: u32*, start: u32
.group 64
.vgpr at, x
    v_add_lshl_u32 at, local_id_x, start, 2
    global_load_dword x, at, in
.end_kernel

// CHECK-LABEL: kernel 'misaligned'
// CHECK-DAG:   ld.global.u8
// CHECK-DAG:   ld.global.u32
.kernel misaligned
.args in: u32*, start: u32
.group 64
.vgpr at, x
    v_lshl_add_u32 at, local_id_x, 2, start
    global_load_dword x, at, in
.end_kernel

// A kernel that shifts by one lane gives each thread two neighbours, which then share one access.
// CHECK-LABEL: kernel 'neighbours'
// CHECK-NOT:   st.global.u32
// CHECK:       st.global.u64
// CHECK-NOT:   st.global.u32
.kernel neighbours
.args out: u32*
.group 64
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    v_mov_b32_dpp x, at wave_shl:1 bound_ctrl:0
    global_store_dword at, x, out
.end_kernel
