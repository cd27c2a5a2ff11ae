// What the schedules share whose field stays in the registers from the first step to the last.
//
// Every wave has one piece. Between passes it stores only its rim, the cells that other workgroups need, and loads only
// what it needs of theirs. The rest of its own cells are its core.

.macro stencil_begin_resident
    stencil_begin_sheets
.sgpr margin_lanes[2]
.vgpr rim_offset
    s_mov_b32 piece, first_piece
.endm

// Each pass calls this again, to go back to the first event. It also spares a device that compiles the kernel from
// keeping every address and mask of a pass in its registers, beside the field.
.macro stencil_start_resident more:vararg
    stencil_read_sheet_piece field_planes, core_begin, core_end, core_rows, \more
    stencil_locate_sheet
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

// `core` has a bit for each row of which only the ends are needed.
.macro stencil_store_rim sheet, position, core
.scope
.sgpr whole[2]
.vgpr offset
.set row, 0
.rept ROWS
    s_bitcmp1_b32 \core, row
    s_cselect_b64 whole, 0, -1
    v_cndmask_b32 offset, rim_offset, own_offset, whole
    stencil_move_own_row store, \sheet, row, \position, offset
.set row, row + 1
.endr
.end_scope
.endm

// `kept` has a bit for each row of which only the ends are spoiled.
.macro stencil_load_margin sheet, position, kept
.set row, 0
.rept ROWS
    s_bitcmp1_b32 \kept, row
    s_cselect_b64 exec, margin_lanes, -1
    stencil_load_row \sheet, row, row_at[row], \position
.set row, row + 1
.endr
    s_mov_b64 exec, -1
.endm
