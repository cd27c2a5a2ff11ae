// The 2-D wave equation in one launch, with a global barrier after every DEPTH steps, for fields too large for any cache.
//
// A wave marches down a strip, COLUMNS cells to a lane. Each row that it loads lets step 1 finish the row above, which
// lets step 2 finish the row above that, and so on: DEPTH steps are in flight at once, each a row behind the last. So a
// field is read and written once for all of them. Each step spoils one more cell in from the edges, and the strips
// overlap by that margin.
//
// A step's result replaces the row from two steps before, so the rows of even steps pass down one ring of registers,
// and those of odd steps down another. The loop is unrolled once round the rings, and nothing is ever moved.
//
// The width is a multiple of 4. A pass writes to the spare pair of fields, and then the pairs change places.
.include "gcnkit/wave.inc"
.if .gcnkit.has_dpp == 0
.error "wave_strips needs DPP, which came with gfx8; use wave_tiles"
.endif
.ifndef DEPTH
.set DEPTH, 4
.endif
.ifndef COLUMNS
.set COLUMNS, 2
.endif
.ifndef AHEAD
.set AHEAD, 2                                       // rows between a load and its use
.endif
.ifndef WAVES
.set WAVES, 4
.endif
.if DEPTH % 2 != 0 || DEPTH % COLUMNS != 0 || (COLUMNS != 1 && COLUMNS != 2 && COLUMNS != 4)
.error "COLUMNS must be 1, 2 or 4, and DEPTH even and a multiple of it"
.endif
.set inner_columns, 64 * COLUMNS - 2 * DEPTH
.set ring, DEPTH + 1 + AHEAD

// Sets `name` to the first register of the row that entered its ring `age` turns ago.
.macro ring_slot name, age
.set \name, ((turn - (\age) + 2 * ring) % ring) * COLUMNS
.endm

.macro move_row operation, rows, slot, buffer, offset
.if COLUMNS == 1
    buffer_\operation\()_dword \rows[\slot], \offset, \buffer, 0 offen
.elseif COLUMNS == 2
    buffer_\operation\()_dwordx2 \rows[\slot:\slot+1], \offset, \buffer, 0 offen
.else
    buffer_\operation\()_dwordx4 \rows[\slot:\slot+3], \offset, \buffer, 0 offen
.endif
.endm

// The other two fields are read a row behind, because step 1 works on the row above the newest.
.macro load_rows age
    ring_slot loaded, \age
    move_row load, odd, loaded, then_buffer, source
    move_row load, coefficient, loaded, courant_buffer, source
    v_add_u32 source, row_bytes, source
    move_row load, even, loaded, now_buffer, source
.endm

// Takes step number `level` + 1 on one row. `newer` is the ring that holds step `level`.
.macro step_row newer, older
    ring_slot south, (level & ~1)
    ring_slot centre, (level & ~1) + 1
    ring_slot north, (level & ~1) + 2
    ring_slot result, ((level + 1) & ~1)
    ring_slot own, level
.set j, 0
.rept COLUMNS
.if COLUMNS == 1
    west_plus_east sideways, \newer[centre]
.elseif j == 0
    v_add_f32_dpp sideways, \newer[centre+COLUMNS-1], \newer[centre+1] wave_ror:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
.elseif j == COLUMNS - 1
    v_add_f32_dpp sideways, \newer[centre], \newer[centre+j-1] wave_rol:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
.else
    v_add_f32 sideways, \newer[centre+j-1], \newer[centre+j+1]
.endif
    wave_cell \older[result+j], \older[result+j], \newer[centre+j], coefficient[own+j], \newer[north+j], \newer[south+j], sideways
.set j, j + 1
.endr
.set level, level + 1
.endm

// Stores a row of the newest step and of the one before, once the rows have come down to the band.
.macro store_rows newest, newest_slot, older, older_slot
.scope
    s_cmp_gt_u32 rows_left, band_rows
    s_cbranch_scc1 above_band
    s_mov_b64 exec, inside
    move_row store, \newest, \newest_slot, next_now_buffer, destination
    move_row store, \older, \older_slot, next_then_buffer, destination
    s_mov_b64 exec, -1
    v_add_u32 destination, row_bytes, destination
above_band:
    s_sub_u32 rows_left, rows_left, 1
    s_cmp_eq_u32 rows_left, 0
    s_cbranch_scc1 strip_done
.end_scope
.endm

// The last pass may have fewer steps. It leaves the turn early, with its results in `last`.
.macro step_row_of_short_pass newer, older
    step_row \newer, \older
.set j, 0
.rept COLUMNS
    v_mov_b32 last[j], \older[result+j]
    v_mov_b32 last[COLUMNS+j], \newer[centre+j]
.set j, j + 1
.endr
    s_cmp_eq_u32 pass_steps, level
    s_cbranch_scc1 short_turn_taken
.endm

// Moves a ring on by one turn, for the loop that is not unrolled.
.macro turn_ring rows
.set j, 0
.rept COLUMNS
    v_mov_b32 sideways, \rows[j]
.set slot, 0
.rept ring - 1
    v_mov_b32 \rows[slot*COLUMNS+j], \rows[(slot+1)*COLUMNS+j]
.set slot, slot + 1
.endr
    v_mov_b32 \rows[slot*COLUMNS+j], sideways
.set j, j + 1
.endr
.endm

.kernel wave_strips
.args now: f32*, then: f32*, spare_now: f32*, spare_then: f32*, courant: f32*, barrier: u32*, report: u32*
.args width: u32, height: u32, steps: u32, waves_across: u32, band_rows: u32
.group 64, WAVES
.denormals flush
.sgpr now_buffer[4], then_buffer[4], next_now_buffer[4], next_then_buffer[4], courant_buffer[4]
.sgpr row_bytes, first_strip, top, left, pass_steps, rows_left, scratch, inside[2]
.vgpr even[ring * COLUMNS], odd[ring * COLUMNS], coefficient[ring * COLUMNS], last[2 * COLUMNS]
.vgpr sideways, source, destination

    grid_barrier_init barrier
    s_and_b32 width, width, ~3                      // changes nothing, but shows that rows are aligned
    s_lshl_b32 row_bytes, width, 2
    s_mul_i32 scratch, row_bytes, height
    wave_buffers scratch

    // The waves fill the field's bands from the left and from the top.
    v_readfirstlane_b32 first_strip, local_id_y
    s_mul_i32 scratch, group_id_x, WAVES
    s_add_u32 first_strip, first_strip, scratch
    s_mov_b32 top, 0
    s_branch find_band
next_band:
    s_sub_u32 first_strip, first_strip, waves_across
    s_add_u32 top, top, band_rows
find_band:
    s_cmp_ge_u32 first_strip, waves_across
    s_cbranch_scc1 next_band
    s_min_u32 top, top, height
    s_sub_u32 scratch, height, top
    s_min_u32 band_rows, band_rows, scratch

next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    s_cmp_eq_u32 band_rows, 0
    s_cbranch_scc1 pass_done
    s_mul_i32 left, first_strip, inner_columns
next_strip:
    // A margin that hangs over the field reads the row before or after, or zeros. The ring of zeros keeps that out.
    v_mul_u32_u24 source, COLUMNS, local_id_x
    v_subrev_u32 source, DEPTH, source
    s_sub_u32 scratch, width, left
    s_min_u32 scratch, scratch, inner_columns
    v_cmp_gt_u32 inside, scratch, source
    v_lshlrev_b32 destination, 2 + (COLUMNS >> 1), local_id_x
    s_mul_i32 scratch, top, width
    s_add_u32 scratch, scratch, left
    s_sub_u32 scratch, scratch, DEPTH
    s_lshl_b32 scratch, scratch, 2
    v_add_u32 destination, scratch, destination
    s_add_u32 scratch, pass_steps, 1
    s_mul_i32 scratch, scratch, row_bytes
    v_subrev_u32 source, scratch, destination
    s_lshl_b32 rows_left, pass_steps, 1
    s_add_u32 rows_left, rows_left, band_rows
.irp rows, even, odd, coefficient
.set j, 0
.rept ring * COLUMNS
    v_mov_b32 \rows[j], 0
.set j, j + 1
.endr
.endr
.set turn, 0
.set early, 0
.rept AHEAD
    load_rows -early
.set early, early + 1
.endr

    s_cmp_lt_u32 pass_steps, DEPTH
    s_cbranch_scc1 short_turn
whole_turns:
.rept ring
    load_rows -AHEAD
.set level, 0
.rept DEPTH / 2
    step_row even, odd
    step_row odd, even
.endr
    store_rows even, result, odd, centre
.set turn, turn + 1
.endr
    s_branch whole_turns
short_turn:
    load_rows -AHEAD
.set level, 0
.rept DEPTH / 2
    step_row_of_short_pass even, odd
    step_row_of_short_pass odd, even
.endr
short_turn_taken:
    store_rows last, 0, last, COLUMNS
    turn_ring even
    turn_ring odd
    turn_ring coefficient
    s_branch short_turn

strip_done:
    s_mul_i32 scratch, waves_across, inner_columns
    s_add_u32 left, left, scratch
    s_cmp_lt_u32 left, width
    s_cbranch_scc1 next_strip
pass_done:
    end_pass next_pass
.end_kernel
