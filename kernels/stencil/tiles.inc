// Tiles: the schedule for fields of one or two dimensions that are too small to keep a GPU marching.
//
// A workgroup loads a tile into its registers, takes DEPTH steps, and stores what has not been spoiled. Steps go to and
// fro between two sets of sheets.
//
// If RESIDENT is set, there is a workgroup for each tile, and the field stays in the registers from the first step to the
// last.

.macro stencil_serve_level sheets:vararg
    stencil_serve level, stencil_touch_register, \sheets
    s_add_u32 level, level, 1
.endm

// Draws the pass's first 64 events and their sources into the nearest cache, since each step would wait for its own.
.macro stencil_fetch_events level
.scope
.vgpr at, words[4]
    s_cmp_eq_u32 next_event, NEVER
    s_cbranch_scc1 fetched
    v_add_u32 at, event_number, local_id_x
    v_mul_u32_u24 at, EVENT_BYTES, at
    stencil_aim tables, FIRST_EVENT, EVENTS*EVENT_BYTES
    buffer_load_dwordx4 words, at, descriptor, 0 offen offset:16    // the slot, the level, and whether it adds
    v_lshlrev_b32 words[0], 2, words[0]
    v_cmp_ne_u32 vcc, 0, words[2]
    v_mov_b32 at, NOWHERE
    v_cndmask_b32 at, at, words[0], vcc
    stencil_aim signals, 0, 4*SLOTS
    buffer_load_dword at, at, descriptor, 0 offen
    // A load that nothing reads would reach only the L2 on `cuda`. This leaves `level` 0, which no compiler can tell.
    v_readfirstlane_b32 \level, at
    s_lshr_b32 scratch, event_number, 31
    s_and_b32 \level, \level, scratch
fetched:
.end_scope
.endm

.macro stencil_take_steps
.scope
.sgpr level
    s_mov_b32 level, 0
.if SLOTS
    stencil_fetch_events level
.endif
    s_bitcmp0_b32 pass_steps, 0
    s_cbranch_scc1 two_steps
    stencil_step_to
    stencil_move_back
    s_cmp_eq_u32 pass_steps, 1
    s_cbranch_scc1 taken
two_steps:
    stencil_step_to
    stencil_step_fro
    s_cmp_lt_u32 level, pass_steps
    s_cbranch_scc1 two_steps
taken:
.end_scope
.endm

.kernel stencil_tiles
.if RESIDENT
    stencil_begin_resident
    stencil_declare
    stencil_start_resident
    stencil_load_tile
next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    stencil_take_steps
    stencil_count_pass
    s_cmp_eq_u32 steps, 0
    s_cbranch_scc1 finished
    stencil_store_rims
    stencil_start_resident
    grid_barrier
    stencil_swap old, new
    stencil_load_margins
    s_branch next_pass
finished:
    stencil_store_tile
.else
    stencil_begin_sheets
    stencil_declare
next_pass:
    s_min_u32 pass_steps, steps, DEPTH
    s_mov_b32 piece, first_piece
    s_branch more_pieces
next_piece:
    stencil_read_sheet_piece field_planes, tile_count
next_tile:
    stencil_locate_sheet
    stencil_load_tile
    stencil_take_steps
    stencil_store_tile
    // A piece may be a run of tiles along x, of equal width.
    s_sub_i32 scratch, own_end, own_begin
    s_add_i32 left, left, scratch
    s_add_i32 own_begin, own_begin, scratch
    s_add_i32 own_end, own_end, scratch
    s_sub_i32 tile_count, tile_count, 1
    s_cmp_gt_i32 tile_count, 0
    s_cbranch_scc1 next_tile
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
