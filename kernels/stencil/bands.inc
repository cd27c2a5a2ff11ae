// Bands: the schedule for a device whose caches are large and whose registers are few, a CPU. With DEPTH = 1 it is the
// plain schedule, which suits any formula on any device.
//
// Each wave owns a band of the field, and takes it through DEPTH steps a block at a time, while the block is in the
// cache. With each step the blocks lean back along every axis by the stencil's reach, so a block needs nothing from the
// next. A step also stops that much shorter of the next band, whose cells are out of date. That leaves a wedge undone on
// each border, which is filled in after a global barrier. So no cell is computed twice, and steps can go to and fro
// between `old` and `new`:
//
//     step 3   B B B B . . . . B B B B . . . . B B      B  the bands' sweep
//     step 2   B B B B B . . B B B B B B . . B B B      .  the wedges' sweep
//     step 1   B B B B B B B B B B B B B B B B B B
//
// Beyond a zero edge lie zeros. Beyond a periodic one lie copies of the other side, enough for a pass, which begins by
// renewing them. Where such ghosts would take much memory, as in a field of a few planes, there are none along z and y.
// A pass is then one step, a block is part of one row, and each neighbouring row is looked for.

// Sets `lanes` to those below a count, which may be any number.
.macro stencil_lanes_below lanes, count
    s_max_i32 \count, \count, 0
    s_bfm_b64 \lanes, \count, 0
    s_cmp_lt_i32 \count, 64
    s_cselect_b64 \lanes, \lanes, -1
.endm

// Moves `descriptor` to another array.
.macro stencil_array base, start
    stencil_aim \base, \start, extent
.endm

// Likewise for the row at an offset, where there are no ghosts. `constants` begins with a row of zeros.
.macro stencil_distant_array base, start, offset_z, offset_y
.scope
.sgpr row[2], place, is_outside
    s_mov_b32 row[0], 0
    s_mov_b32 is_outside, 0
    stencil_go_along z, \offset_z, PLANE_BYTES
    stencil_go_along y, \offset_y, ROW_BYTES
    stencil_widen row, 5
    stencil_add_64 row, row, \base
    stencil_add_constant row, row, \start
    s_cmp_eq_u32 is_outside, 0
    s_cselect_b64 row, row, constants
    stencil_array row, 0
.end_scope
.endm

.macro stencil_go_along axis, offset, bytes
    s_add_i32 place, \axis, \offset
.if PERIODIC_\axis
    s_add_i32 place, place, LAPS_\axis * SIZE_\axis
    stencil_modulo place, SIZE_\axis, (2 * LAPS_\axis + 1) * SIZE_\axis, scratch, s_add_i32, s_min_u32
.endif
    s_cmp_lt_u32 place, SIZE_\axis
    s_cselect_b32 is_outside, is_outside, 1
    s_sub_i32 place, place, \axis
    s_mul_i32 place, place, \bytes >> 5
    s_add_i32 row[0], row[0], place
.endm

// Accesses 64 cells that lie `distance` bytes from the batch. Each form is the one whose range checks cost least: the
// first on `cpu`, and the second on `cuda`.
.macro stencil_access operation, cells, distance
.scope
.if WAVES == 1
.vgpr offset
    v_add_u32 offset, \distance, batch_offset
    buffer_\operation\()_dword \cells, offset, descriptor, 0 offen
.else
.sgpr first[2]
    stencil_add_constant first, descriptor, \distance
.ifc \operation, load
    global_load_dword \cells, batch_offset, first
.else
    global_store_dword batch_offset, \cells, first
.endif
.endif
.end_scope
.endm

// Gives a batch of ghosts the values of the cells that they stand for.
.macro stencil_copy_image corner, start
.scope
.sgpr image[2]
.vgpr cells
    s_add_u32 image[0], \corner[0], image_low
    s_addc_u32 image[1], \corner[1], image_high
    stencil_array image, \start
    stencil_access load, cells, 0
    stencil_array \corner, \start
    stencil_access store, cells, 0
.end_scope
.endm

// A profile's value for this batch, along x, or for this row, along y or z.
.macro stencil_load_across cells, start
.scope
.vgpr offset
    stencil_aim constants, (\start) - PROFILE_MARGIN, PROFILE_BYTES
    v_add_u32 offset, x, local_id_x
    v_lshl_add_u32 offset, offset, 2, profile_margin
    buffer_load_dword \cells, offset, descriptor, 0 offen
.end_scope
.endm

.macro stencil_load_along value, start, place
    stencil_aim constants, (\start) - PROFILE_MARGIN, PROFILE_BYTES
    s_lshl_b32 scratch, \place, 2
    s_add_u32 scratch, scratch, profile_margin
    s_buffer_load_dword \value, descriptor, scratch
.endm

// An event's place is the distance in bytes from the start of `written` to lane 0's cell.
.macro stencil_touch_cells action, unused
.scope
.sgpr first[2]
.vgpr cells
    stencil_add_64 first, written, event_place
    stencil_aim first, 0, 64*4
    s_mov_b64 exec, event_lanes
    buffer_load_dword cells, lane_bytes, descriptor, 0 offen
.ifc \action, take
    v_mov_b32 value, cells
.else
    v_add_f32 cells, cells, value
    buffer_store_dword cells, lane_bytes, descriptor, 0 offen
.endif
    s_mov_b64 exec, -1
.end_scope
.endm

.macro stencil_start_batch
    s_lshl_b32 scratch, x, 2
    s_add_u32 scratch, scratch, row_at
    v_add_u32 batch_offset, scratch, lane_bytes
.endm

// Sets `present` to the lanes of the batch that lie within the block.
.macro stencil_start_partial_batch
    stencil_start_batch
    s_sub_i32 scratch, high_x, x
    stencil_lanes_below present, scratch
.endm

.macro stencil_step_row
.scope
.sgpr updated_end, last_whole, outside[2], updated[2]
    stencil_load_row_profiles
    s_min_i32 updated_end, high_x, UPDATED_END_x
.irp axis, z, y
.if HAS_EDGES_\axis
    s_sub_i32 scratch, \axis, UPDATED_BEGIN_\axis
    s_cmp_lt_u32 scratch, UPDATED_END_\axis - UPDATED_BEGIN_\axis
    s_cselect_b32 updated_end, updated_end, UPDATED_BEGIN_x
.endif
.endr
    s_sub_i32 last_whole, updated_end, 64
next_batch:
.if HAS_WHOLE_BATCHES
    s_cmp_lt_i32 x, UPDATED_BEGIN_x
    s_cbranch_scc1 partial_batch
    s_cmp_gt_i32 x, last_whole
    s_cbranch_scc1 partial_batch
whole_batch:
    stencil_start_batch
    stencil_update
    stencil_store
    s_add_i32 x, x, 64
    s_cmp_le_i32 x, last_whole
    s_cbranch_scc1 whole_batch
    s_cmp_ge_i32 x, high_x
    s_cbranch_scc1 row_done
.endif
partial_batch:
    stencil_start_partial_batch
    s_sub_i32 scratch, updated_end, x
    stencil_lanes_below updated, scratch
    s_sub_i32 scratch, UPDATED_BEGIN_x, x
    stencil_lanes_below outside, scratch
    s_andn2_b64 exec, updated, outside
    s_mov_b64 updated, exec
    s_cbranch_scc0 keep_edges
    stencil_update
    stencil_store
keep_edges:
    s_cmp_eq_u32 copies_edges, 0
    s_cbranch_scc1 batch_done
    s_andn2_b64 exec, present, updated
    s_cbranch_scc0 batch_done
    stencil_keep
    stencil_store
batch_done:
    s_mov_b64 exec, -1
    s_add_i32 x, x, 64
    s_cmp_lt_i32 x, high_x
    s_cbranch_scc1 next_batch
row_done:
.end_scope
.endm

.macro stencil_wrap_row
.scope
next_batch:
    stencil_start_partial_batch
    s_mov_b64 exec, present
    stencil_wrap
    s_mov_b64 exec, -1
    s_add_i32 x, x, 64
    s_cmp_lt_i32 x, high_x
    s_cbranch_scc1 next_batch
.end_scope
.endm

// `corner` is a distance in units of 32 bytes.
.macro stencil_find_corners
    stencil_widen corner, 5
    stencil_add_64 read_corner, read, corner
    stencil_add_64 written_corner, written, corner
    stencil_add_64 constant_corner, constants, corner
.endm

// Runs the macro `row` on every row of the block, or on the first of every few.
.macro stencil_each_row row, stride=1
.scope
    // Offsets have 32 bits, so they count from the block's corner.
    s_mul_i32 corner[0], low_z, PLANE_BYTES >> 5
    s_mul_i32 scratch, low_y, ROW_BYTES >> 5
    s_add_i32 corner[0], corner[0], scratch
    s_ashr_i32 scratch, low_x, 3
    s_add_i32 corner[0], corner[0], scratch
    stencil_find_corners
    // Descriptors end soon after the block.
    s_sub_i32 extent, high_x, low_x
    s_lshl_b32 extent, extent, 2
    s_add_u32 extent, extent, 2 * LEAD + 4 * (8 + 64)
    stencil_add_extent z, PLANE_BYTES
    stencil_add_extent y, ROW_BYTES
    s_mov_b32 z, low_z
next_plane:
    s_sub_i32 row_at, z, low_z
    s_mul_i32 row_at, row_at, PLANE_BYTES & 0xffffffff
    s_and_b32 scratch, low_x, -8
    s_lshl_b32 scratch, scratch, 2
    s_sub_i32 row_at, row_at, scratch
    s_mov_b32 y, low_y
next_row:
    s_mov_b32 x, low_x
    \row
    s_add_u32 row_at, row_at, (\stride * ROW_BYTES) & 0xffffffff
    s_add_i32 y, y, \stride
    s_cmp_lt_i32 y, high_y
    s_cbranch_scc1 next_row
    s_add_i32 z, z, 1
    s_cmp_lt_i32 z, high_z
    s_cbranch_scc1 next_plane
.end_scope
.endm

// Each lane takes a row of its own.
.macro stencil_wrap_rows
.scope
    s_sub_i32 scratch, high_y, y
    stencil_lanes_below exec, scratch
next_column:
    s_mov_b32 scratch, ROW_BYTES & 0xffffffff
    v_mul_lo_u32 batch_offset, local_id_x, scratch
    s_lshl_b32 scratch, x, 2
    s_add_u32 scratch, scratch, row_at
    v_add_u32 batch_offset, scratch, batch_offset
    stencil_wrap
    s_add_i32 x, x, 1
    s_cmp_lt_i32 x, high_x
    s_cbranch_scc1 next_column
    s_mov_b64 exec, -1
.end_scope
.endm

// A GPU would take long to go through the ghosts at the ends of the rows one row at a time.
.macro stencil_wrap_block
.scope
.if WAVES > 1 && SIZE_y > 1
    s_sub_i32 scratch, high_x, low_x
    s_cmp_gt_i32 scratch, 8
    s_cbranch_scc1 wide
    stencil_each_row stencil_wrap_rows, 64
    s_branch wrapped
wide:
.endif
    stencil_each_row stencil_wrap_row
wrapped:
.end_scope
.endm

.macro stencil_step_block
.ifdef COLUMNS
    stencil_march
.else
    stencil_each_row stencil_step_row
.endif
.endm

// Cuts the block down to what this step of the piece covers along one axis.
.macro stencil_clip axis, empty
    s_mul_i32 low_\axis, level, -LEAN_\axis
    s_add_i32 low_\axis, low_\axis, block_\axis
    s_add_i32 high_\axis, low_\axis, BLOCK_\axis
    s_mul_i32 scratch, level, begin_slope_\axis
    s_add_i32 scratch, scratch, begin_\axis
    s_max_i32 low_\axis, low_\axis, scratch
    s_mul_i32 scratch, level, end_slope_\axis
    s_add_i32 scratch, scratch, end_\axis
    s_min_i32 high_\axis, high_\axis, scratch
    s_cmp_ge_i32 low_\axis, high_\axis
    s_cbranch_scc1 \empty
.endm

.macro stencil_add_extent axis, bytes
    s_sub_i32 scratch, high_\axis, low_\axis
    s_sub_i32 scratch, scratch, 1
    s_mul_i32 scratch, scratch, \bytes & 0xffffffff
    s_add_u32 extent, extent, scratch
.endm

// Goes on to the next block along an axis, if the piece reaches it in its last step.
.macro stencil_next_block axis, levels, again
    s_add_i32 block_\axis, block_\axis, BLOCK_\axis
    s_add_i32 scratch, end_slope_\axis, LEAN_\axis
    s_mul_i32 scratch, scratch, \levels - 1
    s_add_i32 scratch, scratch, end_\axis
    s_cmp_lt_i32 block_\axis, scratch
    s_cbranch_scc1 \again
    s_mov_b32 block_\axis, begin_\axis
.endm

// Runs the macro `block` on every block of this wave's pieces, from the piece `from` up to `to`, for `levels` steps.
.macro stencil_sweep from, to, levels, block
.scope
.sgpr block_z, block_y, block_x, low_z, low_y, low_x, high_z, high_y, high_x, z, y, x, level, moment, row_at, extent
.sgpr read[2], written[2], corner[2], read_corner[2], written_corner[2], constant_corner[2], present[2]
    s_add_u32 piece, first_piece, \from
    s_cmp_ge_u32 piece, \to
    s_cbranch_scc1 swept
next_piece:
    stencil_read_piece begin_z, end_z, begin_slope_z, end_slope_z, begin_y, end_y, begin_slope_y, end_slope_y, begin_x, end_x, begin_slope_x, end_slope_x, image_low, image_high
    s_mov_b32 moment, 0
    s_mov_b32 block_z, begin_z
    s_mov_b32 block_y, begin_y
    s_mov_b32 block_x, begin_x
next_block:
    s_mov_b32 level, 0
    s_mov_b64 read, old
    s_mov_b64 written, new
next_level:
    s_cmp_ge_u32 level, pass_steps
    s_cbranch_scc1 level_done
    stencil_clip z, level_done
    stencil_clip y, level_done
    stencil_clip x, level_done
    \block
level_done:
.ifc \block, stencil_step_block
    stencil_serve moment, stencil_touch_cells
.endif
    stencil_swap read, written
    s_add_u32 moment, moment, 1
    s_add_u32 level, level, 1
    s_cmp_lt_u32 level, \levels
    s_cbranch_scc1 next_level
    stencil_next_block z, \levels, next_block
    stencil_next_block y, \levels, next_block
    stencil_next_block x, \levels, next_block
    s_add_u32 piece, piece, wave_count
    s_cmp_lt_u32 piece, \to
    s_cbranch_scc1 next_piece
swept:
    grid_barrier
.end_scope
.endm

.kernel stencil_bands
    stencil_begin
.sgpr from, to, scratch, profile_margin, copies_edges
.vgpr lane_bytes, batch_offset
    stencil_declare
    v_lshlrev_b32 lane_bytes, 2, local_id_x
    s_mov_b32 profile_margin, PROFILE_MARGIN
    s_mov_b32 copies_edges, 1
next_pass:
    s_min_u32 pass_steps, steps, DEPTH
.if FIRST_BAND != 0
    stencil_sweep 0, FIRST_BAND, 1, stencil_wrap_block
.endif
    s_mov_b32 from, FIRST_BAND
    s_mov_b32 to, FIRST_WEDGE
sweep:
    stencil_sweep from, to, DEPTH, stencil_step_block
    s_mov_b32 from, to
    s_mov_b32 to, PIECES
    s_cmp_lt_u32 from, to
    s_cbranch_scc1 sweep
    s_bitcmp0_b32 pass_steps, 0
    s_cbranch_scc1 pass_done
    stencil_swap old, new
pass_done:
    s_mov_b32 copies_edges, EDGES_CHANGE            // otherwise both buffers have them by now
    stencil_count_pass
    s_cmp_lg_u32 steps, 0
    s_cbranch_scc1 next_pass
.end_kernel
