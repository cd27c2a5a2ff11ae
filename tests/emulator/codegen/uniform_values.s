// What `cpu` does with scalars, though the kernel does it in VGPRs.
// RUN: print_pass cpu optimise %s | FileCheck %s --implicit-check-not='{{call .*gather|uitofp <}}'

// The lanes leave at different turns, and each then stores its count. Those that stay all have the same.
// CHECK-LABEL: kernel 'counter'
// CHECK:       uitofp {{(nneg )?}}i32
.kernel counter
.args out: u32*
.group 64
.vgpr count, real, bound, at
.sgpr all[2], stay[2]
    v_mov_b32 count, 3
    v_cvt_f32_i32 bound, local_id_x
    s_mov_b64 all, exec
again:
    v_cvt_f32_u32 real, count
    v_sqrt_f32 real, real
    v_cmp_lt_f32 vcc, real, bound
    s_and_saveexec_b64 stay, vcc
    s_cbranch_execz skipped
    v_add_u32 count, 2, count
skipped:
    s_and_b64 exec, stay, vcc
    s_cbranch_execnz again
    s_mov_b64 exec, all
    v_lshlrev_b32 at, 2, local_id_x
    global_store_dword at, count, out
.end_kernel

// All lanes load the number of one row, which is then read as a vector.
// CHECK-LABEL: kernel 'looked_up'
// CHECK:       load <64 x i32>, ptr %{{[0-9]+}}, align 1{{$}}
.kernel looked_up
.args rows: u32*, table: u32*
.group 64
.vgpr at, x
    v_lshlrev_b32 at, 2, group_id_x
    global_load_dword x, at, rows
    v_lshl_or_b32 at, x, 6, local_id_x
    v_lshlrev_b32 at, 2, at
    global_load_dword x, at, table
    global_store_dword at, x, rows
.end_kernel
