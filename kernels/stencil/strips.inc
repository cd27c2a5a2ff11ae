// Strips: the schedule for fields that are too large for a GPU's registers.
//
// A wave, or in three dimensions a workgroup, marches along z. In each turn it loads the plane `front`. That lets step 1
// finish the plane that lies REACH behind, which lets step 2 finish the plane REACH behind that, and so on. So DEPTH
// steps are in flight at once, and a field is read and written once for all of them. The sheets of a step wait in a
// ring of registers until the next step has done with them.
//
// Most turns run in an unrolled loop that knows nothing of the edges along z, of sources and receivers, or of a last
// pass with fewer steps. A careful turn, which is slower, deals with those. If INNER is set, the loop knows nothing of
// the other edges either, and takes each profile for the value that it has over most of the field. The pieces where that
// will not do take only careful turns, and are shorter to make up for it.

// A cursor is a range of planes that a descriptor covers, and a position in it: four SGPRs, of which the first two are
// the range's distance from the field's start, and then come its size and the position, all in bytes.
.macro stencil_place_cursor cursor, lag, begin, end, wraps=0
.scope
.sgpr z
    s_sub_i32 z, front, \lag
.if \wraps
    s_add_i32 z, z, SIZE_z * LAPS_z
    stencil_modulo z, SIZE_z, SIZE_z * (2 * LAPS_z + 1), scratch, s_add_i32, s_min_u32
.endif
    s_max_i32 scratch, z, \begin
    s_min_i32 scratch, scratch, \end
    s_sub_i32 z, z, scratch
    s_mul_i32 \cursor[3], z, PLANE_BYTES
    s_sub_i32 z, \end, scratch
    s_min_i32 z, z, MOST_PLANES
    s_mul_i32 \cursor[2], z, PLANE_BYTES
    s_mul_i32 \cursor[0], scratch, PLANE_BYTES >> 5
    stencil_widen \cursor, 5
.end_scope
.endm

.macro stencil_advance cursor
    s_add_u32 \cursor[3], \cursor[3], PLANE_BYTES
.endm

.macro stencil_aim_cursor cursor, base, start
.scope
.sgpr first_plane[2]
    stencil_add_64 first_plane, \base, \cursor
    stencil_aim first_plane, \start, \cursor[2]
.end_scope
.endm

// Gives each cache line of the wave's own cells in a plane a lane, eight to a row. If a sheet is one row, the lanes
// cover the planes of all the unrolled turns.
.macro stencil_find_lines
.scope
.vgpr row, x, spare
.sgpr last
    v_lshrrev_b32 row, 3, local_id_x
    v_and_b32 x, 7, local_id_x
    v_lshl_add_u32 x, x, 5, own_begin
    s_sub_i32 last, own_end, 1
    v_min_i32 x, last, x
    s_mul_i32 last, top, ROW_BYTES / 4
    v_add_u32 x, last, x
.if ROWS == 1
    s_mov_b32 scratch, PLANE_BYTES / 4
    s_mul_i32 last, own_rows, (1 << TURNS) - 1
.else
    s_mov_b32 scratch, ROW_BYTES / 4
    s_mov_b32 last, own_rows
.endif
    v_mul_lo_u32 spare, row, scratch
    v_add_lshl_u32 line_offset, spare, x, 2
    v_bfe_u32 row, last, row, 1
    v_cmp_eq_u32 vcc, 0, row
    v_mov_b32 spare, NOWHERE
    v_cndmask_b32 line_offset, line_offset, spare, vcc
.end_scope
.endm

// Draws those lines into the L2 some turns before they are loaded, so that loads need little room in the registers.
.macro stencil_prefetch cursor
.scope
.vgpr unread[1]
    s_add_u32 scratch, \cursor[3], PREFETCH * PLANE_BYTES
    stencil_access load, unread, 0, 1, scratch, line_offset
.end_scope
.endm

// Waits for a sheet that was loaded early. NVIDIA's assembler would wait only at its use, in the loop's next round, and
// then for that round's loads as well. No compiler can tell that the operand is 0.
.macro stencil_await sheet
    s_lshr_b32 scratch, end_z, 31
.set row, 0
.rept ROWS
    v_or_b32 \sheet[row * COLUMNS], scratch, \sheet[row * COLUMNS]
.set row, row + 1
.endr
.endm

// Sets `rows` for a careful turn's step. None is updated in a plane at an edge, or in a step beyond the pass's last.
.macro stencil_rows_of level
    s_cmp_gt_u32 pass_steps, \level
    s_cselect_b32 rows, updated_rows, 0
.if PERIODIC_z == 0
    s_sub_i32 scratch, front, (\level + 1) * REACH + UPDATED_BEGIN_z
    s_cmp_lt_u32 scratch, UPDATED_END_z - UPDATED_BEGIN_z
    s_cselect_b32 rows, rows, 0
.endif
.endm

// An event's moment is its front, shifted, plus its level.
.macro stencil_serve_level level, sheets:vararg
    s_lshl_b32 moment, front, MOMENT_SHIFT
    s_add_u32 moment, moment, \level
    stencil_serve moment, stencil_touch_register, \sheets
.endm

// A step beyond the pass's last makes a field and its history change places, so an odd number of them must be undone.
.macro stencil_unswap stored, sheet, other
.scope
.sgpr swapped[2]
    s_sub_u32 scratch, DEPTH, pass_steps
    s_bitcmp1_b32 scratch, 0
    s_cselect_b64 swapped, -1, 0
    stencil_each v_cndmask_b32 \stored[cell], \sheet[cell], \other[cell], swapped
.end_scope
.endm

.kernel stencil_strips
    stencil_begin_sheets
.sgpr last_front, limit, rows, moment, store_cursor[4]
.vgpr line_offset
    stencil_declare
next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    s_mov_b32 piece, first_piece
    s_branch more_pieces
next_piece:
    stencil_read_sheet_piece front, begin_z, end_z, fast_end
    stencil_locate_sheet
.if PREFETCH
    stencil_find_lines
.endif
    s_add_i32 last_front, end_z, DEPTH * REACH - 1
    stencil_load_plane_profiles
    stencil_fill_rings

next_turns:
    stencil_place_cursors
    // The unrolled loop may run past the last front, since the cursors drop what it stores there.
    s_add_i32 limit, last_front, TURNS
    s_min_i32 limit, limit, fast_end
    s_add_i32 scratch, front, MOST_PLANES
    s_min_i32 limit, limit, scratch
    s_ashr_i32 scratch, next_event, MOMENT_SHIFT
    s_min_i32 limit, limit, scratch
    s_sub_i32 limit, limit, TURNS
    s_cmp_lt_u32 pass_steps, DEPTH
    s_cbranch_scc1 careful_turn
    s_cmp_lt_i32 front, FAST_BEGIN
    s_cbranch_scc1 careful_turn
    s_cmp_gt_i32 front, limit
    s_cbranch_scc1 careful_turn
fast_turns:
    stencil_fast_turns
    s_add_i32 front, front, TURNS
    s_cmp_le_i32 front, limit
    s_cbranch_scc1 fast_turns
.if INNER
    stencil_load_plane_profiles
.endif
    s_branch more_turns
careful_turn:
    stencil_careful_turn
    s_add_i32 front, front, 1
more_turns:
    s_cmp_le_i32 front, last_front
    s_cbranch_scc1 next_turns

    s_add_u32 piece, piece, wave_count
more_pieces:
    s_cmp_lt_u32 piece, PIECES
    s_cbranch_scc1 next_piece
    stencil_count_pass
    grid_barrier
    stencil_swap old, new
    s_cmp_lg_u32 steps, 0
    s_cbranch_scc1 next_pass
.end_kernel
