// Transposes a matrix through LDS in tiles of 32 x 32, so that both the loads and the stores run along rows.
//
// LDS has 32 banks, each a dword wide, and a bank serves one address at a time. A tile is written by rows and read by
// columns. With rows of 32 dwords a column lies in one bank, and its 32 reads take turns. With 33 it lies across all.
.include "gcnkit/buffer.inc"
.include "gcnkit/fences.inc"

// The byte offset of this work-item's first element in tile (across, down). Lanes past the end of a row go idle.
.macro locate across, down, row_length
    v_lshl_add_u32 column, \across, 5, local_id_x
    v_lshl_add_u32 at, \down, 5, local_id_y
    v_mul_lo_u32 at, at, \row_length
    v_add_lshl_u32 at, at, column, 2
    s_lshl_b32 eight_rows, \row_length, 5
    v_cmpx_gt_u32 vcc, \row_length, column
.endm

.macro transpose name, pitch
.kernel \name
.args in: f32*, out: f32*, width: u32, height: u32
.group 32, 8
.lds tile: f32[32][\pitch]
.sgpr matrix[4], bytes, eight_rows
.vgpr column, at, slot, cell[4]
    s_mul_i32 bytes, width, height
    s_lshl_b32 bytes, bytes, 2

    raw_buffer matrix, in, bytes
    locate group_id_x, group_id_y, width
.irpc i, 0123
    buffer_load_dword cell[\i], at, matrix, 0 offen
    v_add_u32 at, eight_rows, at
.endr
    v_mad_u32_u24 slot, local_id_y, \pitch, local_id_x
    v_lshlrev_b32 slot, 2, slot
.irpc i, 0123
    ds_write_b32 slot, cell[\i] offset:tile + 4 * 8 * \i * \pitch
.endr
    s_mov_b64 exec, -1
    group_barrier_lds

    v_mad_u32_u24 slot, local_id_x, \pitch, local_id_y
    v_lshlrev_b32 slot, 2, slot
.irpc i, 0123
    ds_read_b32 cell[\i], slot offset:tile + 4 * 8 * \i
.endr
    raw_buffer matrix, out, bytes
    locate group_id_y, group_id_x, height
.irpc i, 0123
    buffer_store_dword cell[\i], at, matrix, 0 offen
    v_add_u32 at, eight_rows, at
.endr
.end_kernel
.endm

transpose with_conflicts, 32
transpose without_conflicts, 33
