// RUN: print_pass cuda emit %s | FileCheck %s

// With this promise a descriptor is tested once, and its accesses follow each other without a branch.
// CHECK: st.global
// CHECK-NOT: bra
// CHECK: ld.global
// CHECK-NOT: bra
// CHECK: st.global
.include "gcnkit/buffer.inc"
.kernel copy
.args cells: f32*, bytes: u32
.group 64
.sgpr descriptor[4]
.vgpr offset, cell
    raw_buffer descriptor, cells, bytes
    v_lshlrev_b32 offset, 2, local_id_x
    buffer_store_dword offset, offset, descriptor, 0 offen
    buffer_load_dword cell, offset, descriptor, 0 offen offset:256
    buffer_store_dword cell, offset, descriptor, 0 offen offset:512
.end_kernel
.rodata
descriptors_fit: .long 1
