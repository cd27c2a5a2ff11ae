// The 2-D wave equation in one launch, with a global barrier after every DEPTH steps.
//
// A workgroup keeps a tile in its registers: 64 columns, one to a lane, and ROWS rows in each of its WAVES waves. West
// and east are the neighbouring lanes. North and south are other registers, except at a wave's top and bottom, where
// they come from the next wave through LDS. Each step spoils one more cell in from the tile's edge, so after DEPTH
// steps only the inside is stored, and the tiles overlap by that margin.
//
// Other tiles still read the old fields, so a pass writes to the spare pair, and then the pairs change places.
.include "gcnkit/wave.inc"
.ifndef DEPTH
.set DEPTH, 8
.endif
.ifndef ROWS
.set ROWS, 16
.endif
.ifndef WAVES
.set WAVES, 8
.endif
.set inner_columns, 64 - 2 * DEPTH
.set inner_rows, ROWS * WAVES - 2 * DEPTH
.set line_bytes, 64 * 4
.set edges_bytes, WAVES * 2 * line_bytes

// Replaces `older` with the step after `newer`. Steps take turns with the two halves of `edges`, so a wave that is a
// step ahead cannot overwrite what a slower one has yet to read.
.macro step_tile newer, older, half
.scope
.vgpr above, below, sideways
    ds_write_b32 own_edges, \newer[0] offset:\half * edges_bytes
    ds_write_b32 own_edges, \newer[ROWS - 1] offset:\half * edges_bytes + line_bytes
    s_waitcnt lgkmcnt(0)
    s_barrier
    ds_read_b32 above, edge_above offset:\half * edges_bytes
    ds_read_b32 below, edge_below offset:\half * edges_bytes
.set r, 1
.rept ROWS - 2
    west_plus_east sideways, \newer[r]
    wave_cell \older[r], \older[r], \newer[r], coefficient[r], \newer[r-1], \newer[r+1], sideways
.set r, r + 1
.endr
    west_plus_east sideways, \newer[0]
    wave_cell \older[0], \older[0], \newer[0], coefficient[0], above, \newer[1], sideways
    west_plus_east sideways, \newer[r]
    wave_cell \older[r], \older[r], \newer[r], coefficient[r], \newer[r-1], below, sideways
.end_scope
.endm

.kernel wave_tiles
.args now: f32*, then: f32*, spare_now: f32*, spare_then: f32*, courant: f32*, barrier: u32*, report: u32*
.args width: u32, height: u32, steps: u32
.group 64, WAVES
.denormals flush
.lds edges: f32[2 * edges_bytes / 4]
.sgpr now_buffer[4], then_buffer[4], next_now_buffer[4], next_then_buffer[4], courant_buffer[4]
.sgpr row_bytes, wave_row, left, top, pass_steps, steps_to_go, scratch, all_lanes[2]
.vgpr newest[ROWS], oldest[ROWS], coefficient[ROWS], own_edges, edge_above, edge_below, corner, offset

    grid_barrier_init barrier
    s_lshl_b32 row_bytes, width, 2
    s_mul_i32 scratch, row_bytes, height
    wave_buffers scratch
    s_mov_b64 all_lanes, exec

    // The first and the last wave have no neighbour, and take one of their own rows: it only spoils the margin.
    v_readfirstlane_b32 wave_row, local_id_y
    v_lshlrev_b32 offset, 2, local_id_x
    v_add_u32 offset, edges, offset
    s_mul_i32 scratch, wave_row, 2 * line_bytes
    v_add_u32 own_edges, scratch, offset
    s_sub_i32 left, scratch, line_bytes
    s_max_i32 left, left, 0
    v_add_u32 edge_above, left, offset
    s_add_u32 left, scratch, 2 * line_bytes
    s_min_u32 left, left, edges_bytes - line_bytes
    v_add_u32 edge_below, left, offset
.if .gcnkit.has_dpp == 0
.lds lines: f32[64 * WAVES]
.vgpr own_slot, west_slot, east_slot
    s_mul_i32 scratch, wave_row, line_bytes
    s_add_u32 scratch, scratch, lines
    v_lshlrev_b32 own_slot, 2, local_id_x
    v_subrev_u32 west_slot, 4, own_slot
    v_add_u32 east_slot, 4, own_slot
    v_and_b32 west_slot, line_bytes - 1, west_slot
    v_and_b32 east_slot, line_bytes - 1, east_slot
    v_add_u32 own_slot, scratch, own_slot
    v_add_u32 west_slot, scratch, west_slot
    v_add_u32 east_slot, scratch, east_slot
.endif
    s_mul_i32 wave_row, wave_row, ROWS
    s_sub_i32 wave_row, wave_row, DEPTH             // of this wave's first row, from the top of the tile's inside

next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    s_mul_i32 top, group_id_y, inner_rows
next_row_of_tiles:
    s_mul_i32 left, group_id_x, inner_columns
next_tile:
    // A margin that hangs over the field reads the row before or after, or zeros. The ring keeps that out.
    s_add_i32 scratch, top, wave_row
    s_mul_i32 scratch, scratch, width
    s_add_i32 scratch, scratch, left
    s_sub_i32 scratch, scratch, DEPTH
    v_add_u32 corner, scratch, local_id_x
    v_lshlrev_b32 corner, 2, corner
    v_mov_b32 offset, corner
.set r, 0
.rept ROWS
    buffer_load_dword newest[r], offset, now_buffer, 0 offen
    buffer_load_dword oldest[r], offset, then_buffer, 0 offen
    buffer_load_dword coefficient[r], offset, courant_buffer, 0 offen
    v_add_u32 offset, row_bytes, offset
.set r, r + 1
.endr

    s_mov_b32 steps_to_go, pass_steps
    s_bitcmp0_b32 steps_to_go, 0
    s_cbranch_scc1 two_steps
    // An odd count begins with a single step, after which the registers change places.
    step_tile newest, oldest, 1
.set r, 0
.rept ROWS
    v_mov_b32 offset, newest[r]
    v_mov_b32 newest[r], oldest[r]
    v_mov_b32 oldest[r], offset
.set r, r + 1
.endr
    s_sub_u32 steps_to_go, steps_to_go, 1
    s_cmp_eq_u32 steps_to_go, 0
    s_cbranch_scc1 store_inside
two_steps:
    step_tile newest, oldest, 0
    step_tile oldest, newest, 1
    s_sub_u32 steps_to_go, steps_to_go, 2
    s_cmp_lg_u32 steps_to_go, 0
    s_cbranch_scc1 two_steps

store_inside:
    s_sub_u32 scratch, width, left
    s_min_u32 scratch, scratch, inner_columns
    v_subrev_u32 offset, DEPTH, local_id_x
    v_cmpx_gt_u32 vcc, scratch, offset
.set r, 0
.rept ROWS
.scope
    s_add_i32 scratch, wave_row, r
    s_cmp_ge_u32 scratch, inner_rows
    s_cbranch_scc1 in_margin
    buffer_store_dword newest[r], corner, next_now_buffer, 0 offen
    buffer_store_dword oldest[r], corner, next_then_buffer, 0 offen
in_margin:
    v_add_u32 corner, row_bytes, corner
.end_scope
.set r, r + 1
.endr
    s_mov_b64 exec, all_lanes
    s_bitcmp0_b32 pass_steps, 0
    s_cbranch_scc1 tile_done
    s_barrier                                       // the next tile begins with the half that this one ended with
tile_done:

    s_mul_i32 scratch, group_count_x, inner_columns
    s_add_u32 left, left, scratch
    s_cmp_lt_u32 left, width
    s_cbranch_scc1 next_tile
    s_mul_i32 scratch, group_count_y, inner_rows
    s_add_u32 top, top, scratch
    s_cmp_lt_u32 top, height
    s_cbranch_scc1 next_row_of_tiles

    end_pass next_pass
.end_kernel
