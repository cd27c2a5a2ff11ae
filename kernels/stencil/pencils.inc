// Pencils: one step a pass on a GPU, for formulas that reach too far or read too much to keep several steps in flight.
//
// A pencil is 64 * COLUMNS cells of one row, through many planes, and a wave marches along it. The pencil's own cells of
// the nearby planes wait in registers. All other neighbours are loaded when the formula reads them, COLUMNS at a time.
// They are in the cache, since the workgroup's other waves have the next rows. So there are no margins, and no limit to
// what a formula may read.
//
// The pieces, the ghosts beyond the edges and the passes are those of bands.inc.

// A block's accesses all go through a window of WINDOW_PLANES planes, which begins 32 bytes before the first ghost.
// A lane's offset is that of the furthest cell back that it may read, BIAS bytes before its own, and each neighbour is a
// constant scalar offset from there. So `cuda` can tell that no access leaves the window, and tests none.
.set WINDOW_BYTES, WINDOW_PLANES * PLANE_BYTES + 64
.set BIAS, REACH_z * PLANE_BYTES + REACH_y * ROW_BYTES + 32

.macro stencil_move operation, cells, offset, distance=0
    s_mov_b32 scratch, \distance
.if COLUMNS == 1
    buffer_\operation\()_dword \cells, \offset, descriptor, scratch offen
.elseif COLUMNS == 2
    buffer_\operation\()_dwordx2 \cells, \offset, descriptor, scratch offen
.else
    buffer_\operation\()_dwordx4 \cells, \offset, descriptor, scratch offen
.endif
.endm

// Loads or stores the cells that lie some planes, rows and columns from the lane's own.
.macro stencil_move_cells operation, cells, corner, start, planes=0, rows=0, columns=0
    stencil_aim \corner, \start-GHOSTS_y*ROW_BYTES-32, WINDOW_BYTES
    stencil_move \operation, \cells, here, bias+\planes*PLANE_BYTES+\rows*ROW_BYTES+4*\columns
.endm

// Runs an instruction for each `column` of a lane.
.macro stencil_each instruction:vararg
.set column, 0
.rept COLUMNS
    \instruction
.set column, column + 1
.endr
.endm

.macro stencil_open_window
    s_sub_i32 first_plane, low_z, REACH_z
    s_min_i32 first_plane, first_plane, SIZE_z + GHOSTS_z - WINDOW_PLANES
    s_max_i32 first_plane, first_plane, -GHOSTS_z
    s_mul_i32 corner[0], first_plane, PLANE_BYTES >> 5
    stencil_find_corners
.endm

.macro stencil_find_plane
    s_sub_i32 scratch, z, first_plane
    s_mul_i32 scratch, scratch, PLANE_BYTES
    s_sub_i32 scratch, scratch, bias
    v_add_u32 here, scratch, pencil_offset
.if WINDOW_BYTES >= 2 * bias + 4 * COLUMNS
    v_min_u32 here, WINDOW_BYTES - 2 * bias - 4 * COLUMNS, here     // which changes nothing
.endif
.endm

// The cells at a fixed edge keep their values.
.macro stencil_copy_planes end
.scope
    s_cmp_ge_i32 z, \end
    s_cbranch_scc1 copied
.set bias, 0
next_plane:
    stencil_find_plane
    stencil_keep
    stencil_store_pencil
    s_add_i32 z, z, 1
    s_cmp_lt_i32 z, \end
    s_cbranch_scc1 next_plane
copied:
.end_scope
.endm

.macro stencil_store_pencil
    s_mov_b64 exec, present
    stencil_store
    s_mov_b64 exec, -1
.endm

// Lanes beyond the end of the row repeat the last one's loads, and store nothing.
.macro stencil_start_pencil
.scope
.vgpr place, distance
    v_mad_u32_u24 place, local_id_x, COLUMNS, x
    v_cmp_gt_i32 present, high_x, place
    s_mov_b32 scratch, UPDATED_END_x - UPDATED_BEGIN_x
.set column, 0
.rept COLUMNS
    v_add_u32 distance, column - UPDATED_BEGIN_x, place
    v_cmp_gt_u32 updated_lanes[2 * column:2 * column + 1], scratch, distance
.set column, column + 1
.endr
    s_sub_i32 scratch, high_x, 1
    v_min_i32 place, scratch, place
    v_and_b32 place, -COLUMNS, place
    v_lshlrev_b32 profile_offset, 2, place
    s_add_i32 scratch, y, GHOSTS_y
    s_mul_i32 scratch, scratch, ROW_BYTES
    s_add_u32 scratch, scratch, 32
    v_add_u32 pencil_offset, scratch, profile_offset
.end_scope
.endm

.macro stencil_march
.scope
.sgpr first_plane, bound_z, updated_lanes[2 * COLUMNS]
.vgpr pencil_offset, profile_offset, here
    stencil_open_window
    s_mov_b32 y, low_y
next_row:
    s_mov_b32 x, low_x
next_pencil:
    stencil_start_pencil
    s_mov_b32 z, low_z
    s_sub_i32 scratch, y, UPDATED_BEGIN_y
    s_cmp_ge_u32 scratch, UPDATED_END_y - UPDATED_BEGIN_y
    s_cbranch_scc1 last_planes
.if HAS_EDGES_z
    s_min_i32 bound_z, high_z, UPDATED_BEGIN_z
    stencil_copy_planes bound_z
.endif
    s_min_i32 bound_z, high_z, UPDATED_END_z
    s_cmp_ge_i32 z, bound_z
    s_cbranch_scc1 last_planes
.set bias, BIAS
    stencil_find_plane
    stencil_fill_rings
next_plane:
    stencil_load_row_profiles
    stencil_find_plane
    stencil_load_newest
    stencil_update
    stencil_keep_ends
    stencil_store_pencil
    stencil_turn_rings
    s_add_i32 z, z, 1
    s_cmp_lt_i32 z, bound_z
    s_cbranch_scc1 next_plane
last_planes:
.if HAS_EDGES_z || HAS_EDGES_y
    stencil_copy_planes high_z
.endif
    s_add_i32 x, x, 64 * COLUMNS
    s_cmp_lt_i32 x, high_x
    s_cbranch_scc1 next_pencil
    s_add_i32 y, y, 1
    s_cmp_lt_i32 y, high_y
    s_cbranch_scc1 next_row
.end_scope
.endm
