// What `cuda` knows of an address before the kernel runs: which buffer it starts from, and how it is aligned.
// RUN: print_pass cuda emit %s | FileCheck %s

// A multiple of 4 past a pointer argument needs no form in pieces, and no lookup: its Pointee comes with the parameters.
// CHECK-LABEL:   kernel 'aligned'
// CHECK-LABEL:   .entry gcn_kernel
// CHECK-NOT:     ld.const
// CHECK-COUNT-2: ld.global.u32
// CHECK-NOT:     {{ld.global|ld.const}}
.kernel aligned
.args in: u32*, start: u32
.group 64
.vgpr at, x
    v_add_lshl_u32 at, local_id_x, start, 2
    global_load_dword x, at, in
    global_store_dword at, x, in
.end_kernel

// Any other may have to read the two dwords that it lies in.
// CHECK-LABEL:   kernel 'misaligned'
// CHECK-COUNT-6: ld.global.u32
.kernel misaligned
.args in: u32*, start: u32
.group 64
.vgpr at, x
    v_lshl_add_u32 at, local_id_x, 2, start
    global_load_dword x, at, in
    global_store_dword at, x, in
.end_kernel

// Loads that differ by constants share one comparison a lane, and one vote.
// CHECK-LABEL:   kernel 'cluster'
// CHECK-LABEL:   .entry gcn_kernel
// CHECK:         vote.sync.any
// CHECK-NOT:     vote
// CHECK-COUNT-6: ld.global.u32
.kernel cluster
.args in: u32*
.group 64
.vgpr at, x[3]
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x[0], at, in
    global_load_dword x[1], at, in offset:256
    v_add_u32 at, 512, at
    global_load_dword x[2], at, in
    v_add3_u32 x[0], x[0], x[1], x[2]
    global_store_dword at, x[0], in
.end_kernel

// An LDS access that cannot reach the limit is not compared with it.
// CHECK-LABEL: kernel 'within_lds'
// CHECK-NOT:   setp.lt
// CHECK:       ld.shared.u32
.kernel within_lds
.group 128
.lds words: u32[256]
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    v_xor_b32 at, 20, at
    ds_read_b32 x, at offset:512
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
