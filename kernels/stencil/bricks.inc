// Bricks: the resident schedule in three dimensions, where margins would not fit on the chip.
//
// A workgroup keeps PLANES planes of a tile in its registers, and constant fields in the LDS that is left. It takes one
// step between global barriers, and has no margins along z and y. The planes before and after the brick are loaded into
// sheets. The rows before and after it are loaded into LDS, where they look like the lines of further waves. Each wave
// fetches those of a different plane, so that all the loads are under way at once.
.set OUTER_BYTES, 2 * OUTER_WAVES * EXCHANGE_BYTES   // of a plane
.set LINE_BYTES, 64 * 4 * COLUMNS

.macro stencil_find_plane plane
    stencil_offset_along z, position, first_plane, \plane, PLANE_BYTES
.endm

.macro stencil_load_plane sheet, plane
    stencil_find_plane \plane
    stencil_load_sheet \sheet, position
.endm

.macro stencil_find_own_plane plane
    stencil_find_plane \plane
    s_bitcmp1_b32 own_planes, \plane
    s_cselect_b32 position, position, NOWHERE
.endm

// Sets `rows` to some rows, if the plane has its bit in `planes`, and otherwise to none.
.macro stencil_rows_if planes, plane, some
    s_bitcmp1_b32 \planes, \plane
    s_cselect_b32 rows, \some, 0
.endm

// Moves a row between registers and LDS.
.macro stencil_line operation, sheet, row, address, offset
.irp bits, 32, 64, 128
.if \bits == 32 * COLUMNS
.ifc \operation, write
    ds_write_b\bits \address, \sheet[\row * COLUMNS:\row * COLUMNS + COLUMNS - 1] offset:\offset
.else
    ds_read_b\bits \sheet[\row * COLUMNS:\row * COLUMNS + COLUMNS - 1], \address offset:\offset
.endif
.endif
.endr
.endm

// Writes a sheet of a constant field to its place in LDS, or reads it from there.
.macro stencil_parked operation, sheet, place
.set row, 0
.rept ROWS
    stencil_line \operation, \sheet, row, parking, parked+(\place*WAVES*ROWS+row)*LINE_BYTES
.set row, row + 1
.endr
.endm

// Loads a row outside the brick. `row` counts from the brick's first, and `plane` from this wave's number.
.macro stencil_load_outer_row cells, plane, row
.scope
.sgpr first, row_offset
    s_add_i32 first, first_plane, wave
    stencil_offset_along z, position, first, \plane, PLANE_BYTES
    s_mul_i32 first, wave, -ROWS
    s_add_i32 first, first, top
    stencil_offset_along y, row_offset, first, \row, ROW_BYTES
    stencil_load_row \cells, 0, row_offset, position
.end_scope
.endm

.macro stencil_serve_plane plane, sheets:vararg
    stencil_serve \plane, stencil_touch_register, \sheets
.endm

// After a global barrier either half of `exchange` is free.
.macro stencil_start_brick
    stencil_start_resident first_plane, updated_planes, own_planes, core_planes
    s_and_b32 half, steps, 1
    s_mul_i32 half, half, WAVES * EXCHANGE_BYTES
.endm

.kernel stencil_bricks
    stencil_begin_resident
.sgpr position, rows
.vgpr parking, outer_address
    stencil_declare
    s_mov_b32 pass_steps, 1
    stencil_start_brick
    s_mul_i32 scratch, wave, ROWS * LINE_BYTES
    v_add_u32 parking, scratch, lane_bytes
    s_mul_i32 scratch, wave, OUTER_BYTES
    v_add_u32 outer_address, scratch, lane_bytes
    stencil_load_brick
two_steps:
.irp step, stencil_step_to, stencil_step_fro
    \step
    stencil_count_pass
    s_cmp_eq_u32 steps, 0
    s_cbranch_scc1 \step\()_was_last
    stencil_start_brick
    grid_barrier
    stencil_swap old, new
    \step\()_margins
.endr
    s_branch two_steps
stencil_step_to_was_last:
    stencil_move_back
stencil_step_fro_was_last:
    stencil_store_brick
.end_kernel
