// The 2-D wave equation in one launch, for a device whose caches are large and whose registers are few: a CPU.
//
// Each wave owns a band of rows, and takes it through several steps while it is in the cache. It sweeps down the band
// with every step a row behind the one before. A row that is too long for that is swept in blocks, which lean to the
// left by a cache line a step, so that a block needs nothing from the next.
//
// A step reaches one row less far towards the next band, whose rows are out of date. That leaves a wedge undone on each
// border, which is filled in after a global barrier. So no cell is computed twice, and two fields are enough:
//
//     step 3   B B B B . . . . B B B B . . . . B B      B  the bands' sweep
//     step 2   B B B B B . . B B B B B B . . B B B      .  the wedges' sweep
//     step 1   B B B B B B B B B B B B B B B B B B
//
// A band has at least 2 * depth rows. After an even number of steps the newest field is in `now`.
.include "gcnkit/wave.inc"
.set batch_bytes, 64 * 4
.set lean_bytes, 64

.macro step_batch
    v_add_u32 offset, at, lane_offset
    wave_cell_in_memory offset, newer_buffer, older_buffer
.endm

.kernel wave_bands
.args now: f32*, then: f32*, courant: f32*, barrier: u32*, report: u32*
.args row_bytes: u32, used_bytes: u32, height: u32, steps: u32, depth: u32, band_rows: u32, block_bytes: u32
.group 64
.denormals flush
.sgpr now_buffer[4], then_buffer[4], newer_buffer[4], older_buffer[4], courant_buffer[4]
.sgpr band_top, band_bottom, pass_steps, top, bottom, spread, block, front, last_front, level, row, at, end, scratch
.vgpr lane_offset, offset

    grid_barrier_init barrier
    s_mul_i32 scratch, row_bytes, height
    raw_buffer now_buffer, now, scratch
    raw_buffer then_buffer, then, scratch
    raw_buffer newer_buffer, now, scratch
    raw_buffer older_buffer, then, scratch
    raw_buffer courant_buffer, courant, scratch
    v_lshlrev_b32 lane_offset, 2, local_id_x
    // The outer bands reach beyond the field, so that they leave no wedge there.
    s_mul_i32 band_top, group_id_x, band_rows
    s_add_u32 band_bottom, band_top, band_rows
    s_cmp_eq_u32 band_top, 0
    s_cselect_b32 scratch, depth, 0
    s_sub_i32 band_top, band_top, scratch
    s_cmp_ge_u32 band_bottom, height
    s_cselect_b32 scratch, depth, 0
    s_add_u32 band_bottom, band_bottom, scratch

    // Step number `level` + 1 of a sweep covers the rows from top - level * spread to bottom + level * spread.
next_pass:
    s_min_u32 pass_steps, steps, depth
    s_mov_b32 top, band_top
    s_mov_b32 bottom, band_bottom
    s_mov_b32 spread, -1
sweep:
    s_mov_b32 block, 0
next_block:
    s_mov_b32 front, top
    s_add_i32 last_front, spread, 1
    s_mul_i32 last_front, last_front, pass_steps
    s_add_u32 last_front, last_front, bottom
next_front:
    s_mov_b32 level, 0
    s_mov_b64 newer_buffer[0:1], now_buffer[0:1]
    s_mov_b64 older_buffer[0:1], then_buffer[0:1]
next_level:
    s_sub_i32 row, front, level
    s_mul_i32 scratch, level, spread
    s_sub_i32 at, top, scratch
    s_max_i32 at, at, 1
    s_add_i32 end, bottom, scratch
    s_sub_u32 scratch, height, 1
    s_min_i32 end, end, scratch
    s_cmp_lt_i32 row, at
    s_cbranch_scc1 row_done
    s_cmp_ge_i32 row, end
    s_cbranch_scc1 row_done

    s_mul_i32 scratch, level, lean_bytes
    s_sub_i32 at, block, scratch
    s_add_i32 end, at, block_bytes
    s_max_i32 at, at, 0
    s_min_i32 end, end, used_bytes
    s_cmp_ge_i32 at, end
    s_cbranch_scc1 row_done
    s_mul_i32 scratch, row, row_bytes
    s_add_u32 at, at, scratch
    s_add_u32 end, end, scratch
    s_branch more_batches
next_batch:
    step_batch
    s_add_u32 at, at, batch_bytes
more_batches:
    s_sub_u32 scratch, end, at
    s_cmp_ge_u32 scratch, batch_bytes
    s_cbranch_scc1 next_batch
    s_cmp_eq_u32 scratch, 0
    s_cbranch_scc1 row_done
    v_cmpx_gt_u32 vcc, scratch, lane_offset
    step_batch
    s_mov_b64 exec, -1
row_done:
    swap_buffers newer_buffer, older_buffer
    s_add_u32 level, level, 1
    s_cmp_lt_u32 level, pass_steps
    s_cbranch_scc1 next_level
    s_add_u32 front, front, 1
    s_cmp_lt_i32 front, last_front
    s_cbranch_scc1 next_front
    s_add_u32 block, block, block_bytes
    s_mul_i32 scratch, pass_steps, lean_bytes
    s_add_u32 scratch, scratch, used_bytes
    s_cmp_lt_u32 block, scratch
    s_cbranch_scc1 next_block

    grid_barrier
    s_cmp_eq_i32 spread, 1
    s_cbranch_scc1 pass_done
    s_mov_b32 top, bottom                           // the wedge below the band
    s_mov_b32 spread, 1
    s_branch sweep
pass_done:
    s_mov_b64 now_buffer[0:1], newer_buffer[0:1]
    s_mov_b64 then_buffer[0:1], older_buffer[0:1]
    s_sub_u32 steps, steps, pass_steps
    report_steps_left report, steps
    s_cmp_lg_u32 steps, 0
    s_cbranch_scc1 next_pass
.end_kernel
