// C = A B, where A is m x k and B is k x n, all stored by rows.
//
// A workgroup of 16 x 16 makes 64 x 64 of C, and each work-item 4 x 4 of those, 16 apart. The workgroup walks along k,
// 16 at a time. It copies that part of A and of B to LDS, so that a value is loaded once and used 64 times.
.include "gcnkit/buffer.inc"
.include "gcnkit/fences.inc"

.kernel sgemm
.args a: f32*, b: f32*, c: f32*, m: u32, n: u32, k: u32
.group 16, 16
.lds a_tile: f32[64][16], b_tile: f32[16][64]
.sgpr a_buffer[4], b_buffer[4], c_buffer[4], a_stride, b_stride, bytes
.vgpr row, column, a_at, b_at, at, a_write, b_write, a_read, b_read, from_a[4], from_b[4], sum[16]

    s_lshl_b32 a_stride, k, 2
    s_lshl_b32 b_stride, n, 2
    s_mul_i32 bytes, m, a_stride
    raw_buffer a_buffer, a, bytes                   // so rows past the last read as 0, and are not written
    s_mul_i32 bytes, k, b_stride
    raw_buffer b_buffer, b, bytes
    s_mul_i32 bytes, m, b_stride
    raw_buffer c_buffer, c, bytes

    v_lshl_add_u32 row, group_id_y, 6, local_id_y
    v_lshl_add_u32 column, group_id_x, 6, local_id_x
    v_mul_lo_u32 a_at, row, a_stride
    v_lshl_add_u32 a_at, local_id_x, 2, a_at        // A[row][x]
    v_mul_lo_u32 b_at, local_id_y, b_stride
    v_lshl_add_u32 b_at, column, 2, b_at            // B[y][column]
    v_lshlrev_b32 a_read, 6, local_id_y             // a_tile[y][0]
    v_lshlrev_b32 b_read, 2, local_id_x             // b_tile[0][x]
    v_add_u32 a_write, a_read, b_read               // a_tile[y][x]
    v_lshl_add_u32 b_write, local_id_y, 8, b_read   // b_tile[y][x]
    s_lshl_b32 a_stride, a_stride, 4                // from here on, 16 rows
    s_lshl_b32 b_stride, b_stride, 4
.irpc i, 0123
.irpc j, 0123
    v_mov_b32 sum[4 * \i + \j], 0
.endr
.endr

next_tile:
    v_mov_b32 at, a_at
.irpc i, 0123
    buffer_load_dword from_a[\i], at, a_buffer, 0 offen
    buffer_load_dword from_b[\i], b_at, b_buffer, 0 offen offset:64 * \i
    v_add_u32 at, a_stride, at
.endr
    v_cmp_gt_u32 vcc, k, local_id_x                 // past the end of A's row lies the next row
.irpc i, 0123
    v_cndmask_b32 from_a[\i], 0, from_a[\i], vcc
    ds_write_b32 a_write, from_a[\i] offset:a_tile + 1024 * \i
    ds_write_b32 b_write, from_b[\i] offset:b_tile + 64 * \i
.endr

    // The first barrier: nobody reads the tiles until everybody has written them.
    group_barrier_lds

.irp step, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.irpc i, 0123
    ds_read_b32 from_a[\i], a_read offset:a_tile + 1024 * \i + 4 * \step
    ds_read_b32 from_b[\i], b_read offset:b_tile + 256 * \step + 64 * \i
.endr
.irpc i, 0123
.irpc j, 0123
    v_fma_f32 sum[4 * \i + \j], from_a[\i], from_b[\j], sum[4 * \i + \j]
.endr
.endr
.endr

    // The second barrier: nobody writes the next tiles until everybody has read these. Without it the result is often
    // right, until one wave gets ahead.
    group_barrier_lds

    v_add_u32 a_at, 64, a_at
    v_add_u32 b_at, b_stride, b_at
    s_sub_i32 k, k, 16
    s_cmp_gt_i32 k, 0
    s_cbranch_scc1 next_tile

    v_mul_lo_u32 row, row, n
.irpc j, 0123
    v_cmpx_gt_u32 vcc, n, column
    v_add_lshl_u32 at, row, column, 2
.irpc i, 0123
    buffer_store_dword sum[4 * \i + \j], at, c_buffer, 0 offen
    v_add_u32 at, b_stride, at
.endr
    v_add_u32 column, 16, column
.endr
.end_kernel
