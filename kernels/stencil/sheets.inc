// Sheets: what the schedules share that keep cells in registers.
//
// A sheet is a wave's part of one plane of one field: ROWS rows, of COLUMNS cells to a lane. Along x a cell's neighbours
// are in its own lane or the next ones. Along y they are in other registers, or come from the workgroup's other waves
// through LDS. Each step spoils the cells within the stencil's reach of the workgroup's border, so pieces overlap by a
// margin, and each stores only the cells that it owns.
.set SHEET, ROWS * COLUMNS
// Two lanes' cells are loaded, stored and owned together, which lets a device join their accesses.
.set PAIR, 2 * COLUMNS

.macro stencil_begin_sheets
    stencil_begin
.sgpr scratch, half, row_at[ROWS], updated_lanes[2 * COLUMNS]
.vgpr pair_x, load_offset[LOADS_A_ROW], own_offset, lane_bytes
    v_mul_u32_u24 lane_bytes, 4 * COLUMNS, local_id_x
.if EXCHANGE_BYTES
.lds exchange: f32[2 * WAVES * EXCHANGE_BYTES / 4]  // first, so that it lies at 0
    s_mov_b32 half, 0
.endif
.if .gcnkit.has_dpp == 0
.lds lines: f32[64 * WAVES]
.endif
.endm

// The offset of the row or plane `first + more`. Beyond an edge it wraps, or else is NOWHERE.
.macro stencil_offset_along axis, offset, first, more, bytes
.scope
.sgpr spare
    s_add_i32 \offset, \first, (\more) + SIZE_\axis * LAPS_\axis
.if PERIODIC_\axis
    stencil_modulo \offset, SIZE_\axis, SIZE_\axis * (2 * LAPS_\axis + 1) + ROWS * WAVES, spare, s_add_i32, s_min_u32
.endif
    s_cmp_lt_u32 \offset, SIZE_\axis
    s_mul_i32 \offset, \offset, \bytes
    s_cselect_b32 \offset, \offset, NOWHERE
.end_scope
.endm

// Sets `lanes` to those whose pair begins between two columns.
.macro stencil_pairs_between lanes, begin, end
.scope
.vgpr distance
    v_subrev_u32 distance, \begin, pair_x
    s_sub_i32 scratch, \end, \begin
    v_cmp_gt_u32 \lanes, scratch, distance
.end_scope
.endm

// The lane's offset in a row if its pair, which begins at the column `x`, is among `lanes`, and otherwise NOWHERE.
.macro stencil_pair_offset offset, x, lanes
.scope
.vgpr second
    v_mov_b32 second, NOWHERE / 4
    v_cndmask_b32 \offset, second, \x, \lanes
    v_and_b32 \offset, -PAIR, \offset
    v_and_b32 second, 4 * COLUMNS, lane_bytes
    v_lshl_add_u32 \offset, \offset, 2, second
.end_scope
.endm

// `left` and `top` may be outside the field.
.macro stencil_read_sheet_piece more:vararg
    stencil_read_piece left, own_begin, own_end, top, updated_rows, own_rows, \more
.endm

// Works out where the piece's lanes and rows lie.
.macro stencil_locate_sheet
.scope
.vgpr x, spare
.sgpr lanes[2]
    v_and_b32 pair_x, -2, local_id_x
    v_mad_u32_u24 pair_x, pair_x, COLUMNS, left
    stencil_pairs_between lanes, own_begin, own_end
    stencil_pair_offset own_offset, pair_x, lanes
.if PERIODIC_x == 0
    stencil_pairs_between lanes, 0, SIZE_x
    stencil_pair_offset load_offset[0], pair_x, lanes
.elseif SIZE_x % PAIR == 0
    v_add_u32 x, SIZE_x * LAPS_x, pair_x
    stencil_modulo x, SIZE_x, SIZE_x * (LAPS_x + 1) + 64 * COLUMNS, spare, v_add_u32, v_min_u32
    stencil_pair_offset load_offset[0], x, exec
.endif
.set column, 0
.rept COLUMNS
    v_mad_u32_u24 x, local_id_x, COLUMNS, left
.if PERIODIC_x == 0
    v_add_u32 x, column - UPDATED_BEGIN_x, x
    s_mov_b32 scratch, UPDATED_END_x - UPDATED_BEGIN_x
    v_cmp_gt_u32 updated_lanes[2 * column:2 * column + 1], scratch, x
.else
    s_mov_b64 updated_lanes[2 * column:2 * column + 1], exec
.if SIZE_x % PAIR != 0
    // The seam falls inside a lane, so each cell is loaded by itself.
    v_add_u32 x, SIZE_x * LAPS_x + column, x
    stencil_modulo x, SIZE_x, SIZE_x * (LAPS_x + 1) + 64 * COLUMNS, spare, v_add_u32, v_min_u32
    v_lshlrev_b32 load_offset[column], 2, x
.endif
.endif
.set column, column + 1
.endr
.set row, 0
.rept ROWS
    stencil_offset_along y, row_at[row], top, row, ROW_BYTES
.set row, row + 1
.endr
.end_scope
    stencil_load_profiles
.endm

// Points `descriptor` at a whole field, of as many planes as the piece says. The `cuda` device checks a descriptor once
// if its size is a variable, and otherwise at every access.
.macro stencil_aim_field base, start
    s_mul_i32 scratch, field_planes, PLANE_BYTES
    stencil_aim \base, \start, scratch
.endm

// Loads a profile's values: lane n gets that of the place `first + n * stride`.
.macro stencil_load_profile values, start, first, stride, plus=0
.scope
.vgpr offset
    stencil_aim constants, (\start) - PROFILE_MARGIN, PROFILE_BYTES
    v_mad_i32_i24 offset, local_id_x, \stride, \first
    v_lshlrev_b32 offset, 2, offset
    v_add_u32 offset, PROFILE_MARGIN + 4 * (\plus), offset
    buffer_load_dword \values, offset, descriptor, 0 offen
.end_scope
.endm

// Gives every lane the value of one.
.macro stencil_spread value, values, lane
    v_readlane_b32 scratch, \values, \lane
    v_mov_b32 \value, scratch
.endm

// Loads or stores `count` cells of a lane, from a register of a sheet on, at the sum of a scalar and a vector offset.
.macro stencil_access operation, sheet, first, count, at, offset
.scope
.vgpr address
    v_add_u32 address, \at, \offset
.if \count == 1
    buffer_\operation\()_dword \sheet[\first], address, descriptor, 0 offen
.elseif \count == 2
    buffer_\operation\()_dwordx2 \sheet[\first:\first + 1], address, descriptor, 0 offen
.else
    buffer_\operation\()_dwordx4 \sheet[\first:\first + 3], address, descriptor, 0 offen
.endif
.end_scope
.endm

.macro stencil_load_row sheet, row, row_offset, position
    s_add_u32 scratch, \row_offset, \position
.set part, 0
.rept LOADS_A_ROW
    stencil_access load, \sheet, \row*COLUMNS+part, COLUMNS/LOADS_A_ROW, scratch, load_offset[part]
.set part, part + 1
.endr
.endm

// Loads the plane that lies `position` bytes into `descriptor`.
.macro stencil_load_sheet sheet, position
.set row, 0
.rept ROWS
    stencil_load_row \sheet, row, row_at[row], \position
.set row, row + 1
.endr
.endm

.macro stencil_move_own_row operation, sheet, row, position, offset
    s_bitcmp1_b32 own_rows, \row
    s_cselect_b32 scratch, row_at[\row], NOWHERE
    s_add_u32 scratch, scratch, \position
    stencil_access \operation, \sheet, \row*COLUMNS, COLUMNS, scratch, \offset
.endm

// Loads or stores the cells of such a plane that the wave owns.
.macro stencil_move_own operation, sheet, position
.set row, 0
.rept ROWS
    stencil_move_own_row \operation, \sheet, row, \position, own_offset
.set row, row + 1
.endr
.endm

// Runs an instruction for each `cell` of a sheet.
.macro stencil_each instruction:vararg
.set cell, 0
.rept SHEET
    \instruction
.set cell, cell + 1
.endr
.endm

// Gives each lane the cell of the next lane to the west, for a `direction` of -1, or to the east.
.macro stencil_from_lane moved, cell, direction
.if .gcnkit.has_dpp == 0
.scope
.vgpr address
    s_mul_i32 scratch, wave, 64 * 4
    v_lshl_add_u32 address, local_id_x, 2, scratch
    ds_write_b32 address, \cell offset:lines        // a wave's own LDS operations stay in order
    v_add_u32 address, \direction, local_id_x
    v_and_b32 address, 63, address
    v_lshl_add_u32 address, address, 2, scratch
    ds_read_b32 \moved, address offset:lines
.end_scope
.elseif \direction < 0
    v_mov_b32_dpp \moved, \cell wave_ror:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
.else
    v_mov_b32_dpp \moved, \cell wave_rol:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
.endif
.endm

// The lane's address in the lines of the wave that is `distance` further along y. Beyond the workgroup, a brick has lines
// at `outer_lines`. Otherwise the outermost waves take their own, which spoils only the margin.
.macro stencil_lines_of address, distance
.scope
.sgpr other, outer
    s_add_i32 other, wave, \distance
    s_max_i32 scratch, other, 0
    s_min_u32 scratch, scratch, WAVES - 1
    s_mul_i32 scratch, scratch, EXCHANGE_BYTES
    s_add_u32 scratch, scratch, half
.ifdef OUTER_WAVES
.if \distance != 0
    s_mul_i32 outer, other, EXCHANGE_BYTES
.if \distance > 0
    s_sub_i32 outer, outer, WAVES * EXCHANGE_BYTES
.endif
    s_add_i32 outer, outer, outer_lines + OUTER_WAVES * EXCHANGE_BYTES
    s_min_u32 outer, outer, outer_lines + (2 * OUTER_WAVES - 1) * EXCHANGE_BYTES  // which spares `cuda` a range check
    s_cmp_lt_u32 other, WAVES
    s_cselect_b32 scratch, scratch, outer
.endif
.endif
    v_add_u32 \address, scratch, lane_bytes
.end_scope
.endm

.macro stencil_meet
    s_waitcnt lgkmcnt(0)
    s_barrier
.endm

// Steps take turns with the two halves of `exchange`, so a wave that is a step ahead cannot overwrite what a slower one
// has yet to read.
.macro stencil_change_halves
    s_cmp_eq_u32 half, 0
    s_cselect_b32 half, WAVES * EXCHANGE_BYTES, 0
.endm

// Takes a cell's `next` value, or else `kept`. `rows` has a bit for each row that is updated. It is looked at only in
// the rows of `edge_rows`, a constant: the others are updated, or lie so far outside that nothing reads them.
.macro stencil_choose target, kept, next, row, column, rows, edge_rows
.if ((\edge_rows) >> \row) & 1
.scope
.sgpr lanes[2]
    s_bitcmp1_b32 \rows, \row
    s_cselect_b64 lanes, updated_lanes[2 * \column:2 * \column + 1], 0
    v_cndmask_b32 \target, \kept, \next, lanes
.end_scope
.elseif PERIODIC_x
    v_mov_b32 \target, \next
.else
    v_cndmask_b32 \target, \kept, \next, updated_lanes[2 * \column:2 * \column + 1]
.endif
.endm

// Gives a history its field's values wherever those never change. A step then need not write to such cells at all.
.macro stencil_match_edges history, field, rows
    stencil_each stencil_choose \history[cell], \field[cell], \history[cell], (cell/COLUMNS), (cell%COLUMNS), \rows, -1
.endm

// An event's place is the number of a register, counted through the given sheets. It is looked for a few at a time.
.macro stencil_touch_register action, sheets:vararg
.set few, 4
.set base, 0
.irp sheet, \sheets
.set cell, 0
.rept (SHEET + few - 1) / few
.scope
.sgpr chosen[2]
.vgpr sum
    s_sub_u32 scratch, event_place[0], base + cell
    s_cmp_ge_u32 scratch, few
    s_cbranch_scc1 elsewhere
.rept few
.if cell < SHEET
    s_cmp_eq_u32 scratch, cell % few
    s_cselect_b64 chosen, event_lanes, 0
.ifc \action, take
    v_cndmask_b32 value, value, \sheet[cell], chosen
.else
    v_add_f32 sum, \sheet[cell], value
    v_cndmask_b32 \sheet[cell], \sheet[cell], sum, chosen
.endif
.endif
.set cell, cell + 1
.endr
elsewhere:
.end_scope
.endr
.set base, base + SHEET
.endr
.endm
