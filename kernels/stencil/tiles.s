// Tiles: the schedule for fields of one or two dimensions that are too small to keep a GPU marching.
//
// A workgroup loads a tile into its registers, takes DEPTH steps, and stores what has not been spoiled. Steps go to and
// fro between two sets of sheets.
//
// If RESIDENT is set, there is a workgroup for each tile, and the field stays in the registers from the first step to the
// last. Between passes a tile stores only its rim, which lies in its neighbours' margins, and loads only its own margin.

.macro stencil_serve_level sheets:vararg
    stencil_serve level, stencil_take_register, stencil_give_register, \sheets
    s_add_u32 level, level, 1
.endm

.macro stencil_take_steps
.scope
.sgpr level
    s_mov_b32 level, 0
two_steps:
    stencil_step_to
    s_cmp_eq_u32 level, pass_steps
    s_cbranch_scc1 odd_count
    stencil_step_fro
    s_cmp_lt_u32 level, pass_steps
    s_cbranch_scc1 two_steps
    s_branch taken
odd_count:
    stencil_move_back
taken:
.end_scope
.endm

// Finds the lanes of a resident tile's margin along x, and the offsets of its rim.
.macro stencil_find_borders
.scope
.sgpr lanes[2], core[2], end
    // A pair that the seam cuts holds cells of both sides, and is loaded again.
    s_and_b32 end, own_end, -PAIR
    stencil_pairs_between margin_lanes, own_begin, end
    s_not_b64 margin_lanes, margin_lanes
    stencil_pairs_between lanes, own_begin, own_end
    stencil_pairs_between core, core_begin, core_end
    s_andn2_b64 lanes, lanes, core
    stencil_pair_offset rim_offset, pair_x, lanes
.end_scope
.endm

.macro stencil_store_rim sheet
.scope
.sgpr whole[2]
.vgpr offset
.set rim_row, 0
.rept ROWS
    s_bitcmp1_b32 core_rows, rim_row
    s_cselect_b64 whole, 0, -1
    v_cndmask_b32 offset, rim_offset, own_offset, whole
    stencil_move_rows store, \sheet, 0, offset, own_rows, rim_row, 1
.set rim_row, rim_row + 1
.endr
.end_scope
.endm

.macro stencil_load_margin sheet
.set margin_row, 0
.rept ROWS
    s_bitcmp1_b32 own_rows, margin_row
    s_cselect_b64 exec, margin_lanes, -1
    stencil_load_sheet \sheet, 0, margin_row, 1
.set margin_row, margin_row + 1
.endr
    s_mov_b64 exec, -1
.endm

.kernel stencil_tiles
    stencil_begin_sheets
    stencil_declare
.if RESIDENT
.sgpr first_event_at, first_event, margin_lanes[2]
.vgpr rim_offset
    s_mov_b32 piece, first_piece
    stencil_start_piece core_begin, core_end, core_rows
    s_mov_b32 first_event_at, event_at
    s_mov_b32 first_event, next_event
    stencil_find_borders
    stencil_load_tile
next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    s_mov_b32 event_at, first_event_at
    s_mov_b32 next_event, first_event
    stencil_take_steps
    stencil_count_pass
    s_cmp_eq_u32 steps, 0
    s_cbranch_scc1 finished
    stencil_store_rims
    grid_barrier
    stencil_swap old, new
    stencil_load_margins
    s_branch next_pass
finished:
    stencil_store_tile
.else
next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    s_mov_b32 piece, first_piece
    s_branch more_pieces
next_piece:
    stencil_start_piece core_begin, core_end, core_rows
    stencil_load_tile
    stencil_take_steps
    stencil_store_tile
    s_add_u32 piece, piece, wave_count
more_pieces:
    s_cmp_lt_u32 piece, PIECES
    s_cbranch_scc1 next_piece
    stencil_count_pass
    grid_barrier
    stencil_swap old, new
    s_cmp_lg_u32 steps, 0
    s_cbranch_scc1 next_pass
.endif
.end_kernel
