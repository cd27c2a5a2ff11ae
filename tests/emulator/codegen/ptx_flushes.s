// RUN: print_pass cuda emit %s | FileCheck %s

// The halves keep their denormals, so each fp32 instruction must flush for itself. That includes a comparison.
// CHECK:     add.rn.ftz.f32 [[A:%r[0-9]+]],
// CHECK:     add.rn.ftz.f32 [[B:%r[0-9]+]],
// CHECK:     setp.lt.f32 {{%p[0-9]+}}, [[A]], [[B]];
.kernel compare
.args cells: f32*
.group 64
.denormals flush
.vgpr offset, a, b
    v_lshlrev_b32 offset, 2, local_id_x
    global_load_dword a, offset, cells
    global_load_dword b, offset, cells offset:256
    v_cmp_lt_f32 vcc, a, b
    v_add_f16 a, a, b
    v_cndmask_b32 a, a, b, vcc
    global_store_dword offset, a, cells
.end_kernel
