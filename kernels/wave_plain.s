// The 2-D wave equation in one launch, with a global barrier after every step.
//
// The cells are taken as one long array, a workgroup's worth at a time. Workgroup g starts at byte
// `first + g * spacing` and moves on by `stride`, for `extent` bytes or to the last row. The host chooses: a run of its
// own for each workgroup suits a CPU's prefetcher, and taking turns suits a GPU's shared cache.
//
// After an even number of steps the newest field is in `now`, and after an odd number in `then`.
.include "gcnkit/wave.inc"
.ifndef WAVES
.set WAVES, 4
.endif

.kernel wave_plain
.args now: f32*, then: f32*, courant: f32*, barrier: u32*, report: u32*
.args row_bytes: u32, field_bytes: u32, steps: u32, first: u32, spacing: u32, stride: u32, extent: u32
.group 64 * WAVES
.denormals flush
.sgpr now_buffer[4], then_buffer[4], courant_buffer[4], end, at
.vgpr lane_offset, offset

    grid_barrier_init barrier
    raw_buffer now_buffer, now, field_bytes
    raw_buffer then_buffer, then, field_bytes
    raw_buffer courant_buffer, courant, field_bytes
    v_lshlrev_b32 lane_offset, 2, local_id_x
    s_mul_i32 at, group_id_x, spacing
    s_add_u32 first, first, at
    s_and_b32 first, first, -4                      // these change nothing, but show that every access is aligned
    s_and_b32 stride, stride, -4
    s_and_b32 row_bytes, row_bytes, -4
    s_sub_u32 end, field_bytes, row_bytes
    s_add_u32 at, first, extent
    s_cselect_b32 at, end, at                       // the sum overflowed
    s_min_u32 end, end, at

next_step:
    s_mov_b32 at, first
    s_cmp_ge_u32 at, end
    s_cbranch_scc1 step_done
next_cells:
    v_add_u32 offset, at, lane_offset
    wave_cell_in_memory offset, now_buffer, then_buffer
    s_add_u32 at, at, stride
    s_cmp_lt_u32 at, end
    s_cbranch_scc1 next_cells
step_done:
    s_sub_u32 steps, steps, 1
    report_steps_left report, steps
    grid_barrier
    swap_buffers now_buffer, then_buffer
    s_cmp_lg_u32 steps, 0
    s_cbranch_scc1 next_step
.end_kernel
