// RUN: print_pass cuda emit %s | FileCheck %s

// A load that nothing reads is a prefetch, and one that is read is not.
// CHECK-DAG: prefetch.global.L2
// CHECK-DAG: ld.global
// CHECK: st.global
.kernel prefetch
.args cells: f32*
.group 64
.vgpr offset, unread, cell
    v_lshlrev_b32 offset, 2, local_id_x
    global_load_dword unread, offset, cells offset:1024
    global_load_dword cell, offset, cells
    global_store_dword offset, cell, cells offset:256
.end_kernel
