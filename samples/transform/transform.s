// out = matrix * in, where `matrix` is 4 x 4 and the others are 4 x n, all stored by rows. A work-item makes a column.
//
// Every work-item needs the same 16 numbers. Here are two ways not to load them for each.
.include "gcnkit/fences.inc"
.include "gcnkit/ids.inc"

// `entries` is 16 registers of either kind.
.macro transform_column entries
.scope
.sgpr row_bytes
.vgpr column, at, x[4], sum
    absolute_id column
    v_cmpx_gt_u32 vcc, n, column
    s_lshl_b32 row_bytes, n, 2
    v_lshlrev_b32 column, 2, column
    v_mov_b32 at, column
.irpc j, 0123
    global_load_dword x[\j], at, in
    v_add_u32 at, row_bytes, at
.endr
.irpc i, 0123
    v_mul_f32 sum, \entries[4 * \i], x[0]
.irpc j, 123
    v_fma_f32 sum, \entries[4 * \i + \j], x[\j], sum
.endr
    global_store_dword column, sum, out
    v_add_u32 column, row_bytes, column
.endr
.end_scope
.endm

// Once a workgroup: 16 work-items copy it to LDS. That takes a barrier, and 16 VGPRs.
.kernel through_lds
.args matrix: f32*, in: f32*, out: f32*, n: u32
.group 256
.lds copy: f32[16]
.vgpr slot, entries[16]
    v_cmpx_gt_u32 vcc, 16, local_id_x
    v_lshlrev_b32 slot, 2, local_id_x
    global_load_dword entries[0], slot, matrix
    ds_write_b32 slot, entries[0] offset:copy
    s_mov_b64 exec, -1
    group_barrier_lds
    v_mov_b32 slot, copy
.irpc i, 0123
    ds_read_b128 entries[4 * \i:4 * \i + 3], slot offset:16 * \i
.endr
    transform_column entries
.end_kernel

// Once a wave: one scalar load. A vector instruction can read one SGPR at no cost.
.kernel through_sgprs
.args matrix: f32*, in: f32*, out: f32*, n: u32
.group 256
.sgpr entries[16]
    s_load_dwordx16 entries, matrix, 0
    transform_column entries
.end_kernel
