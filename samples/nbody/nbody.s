// Gravity between all pairs of n bodies, for all the time steps in one launch.
//
// A body is x, y, z and its mass; a velocity is four floats too. A workgroup moves 256 bodies at a time, and passes all
// the others through LDS in tiles of 256. A step reads `now` and writes `next`, which then change places.
.include "gcnkit/barrier.inc"
.include "gcnkit/fences.inc"

.set tile_bytes, 256 * 16

.kernel nbody
.args now: f32*, next: f32*, velocities: f32*, barrier: u32*, n: u32, steps: u32, dt: f32, softening: f32
.group 256
.lds tile: f32[256][4]
.sgpr bodies[4], moved[4], speeds[4], bytes, block, tile_start, left, spare[2]
.vgpr own, at, body[4], other[4], velocity[4], pull[3], strength, inverse

    grid_barrier_init barrier
    s_lshl_b32 bytes, n, 4
    raw_buffer speeds, velocities, bytes
    v_lshlrev_b32 own, 4, local_id_x

next_step:
    raw_buffer bodies, now, bytes
    raw_buffer moved, next, bytes
    s_mul_i32 block, group_id_x, tile_bytes
next_block:
    // A work-item past the last body stays, because the barriers need its wave. It loads zeros and stores nothing.
    v_add_u32 at, block, own
    buffer_load_dwordx4 body, at, bodies, 0 offen
.irpc axis, 012
    v_mov_b32 pull[\axis], 0
.endr
    s_mov_b32 tile_start, 0
next_tile:
    v_add_u32 at, tile_start, own
    buffer_load_dwordx4 other, at, bodies, 0 offen
    ds_write_b128 own, other offset:tile
    group_barrier_lds                               // the tile is whole
    s_sub_u32 left, bytes, tile_start
    s_min_u32 left, left, tile_bytes
next_body:
    s_sub_u32 left, left, 16
    v_mov_b32 at, left
    ds_read_b128 other, at offset:tile              // one address for all lanes: a broadcast
    v_mov_b32 strength, softening
.irpc axis, 012
    v_sub_f32 other[\axis], other[\axis], body[\axis]
    v_fma_f32 strength, other[\axis], other[\axis], strength
.endr
    v_rsq_f32 inverse, strength
    v_mul_f32 strength, other[3], inverse
    v_mul_f32 inverse, inverse, inverse
    v_mul_f32 strength, strength, inverse           // mass / distance^3
.irpc axis, 012
    v_fma_f32 pull[\axis], strength, other[\axis], pull[\axis]
.endr
    s_cmp_lg_u32 left, 0
    s_cbranch_scc1 next_body
    group_barrier_lds                               // everybody has finished with the tile
    s_add_u32 tile_start, tile_start, tile_bytes
    s_cmp_lt_u32 tile_start, bytes
    s_cbranch_scc1 next_tile

    v_add_u32 at, block, own
    buffer_load_dwordx4 velocity, at, speeds, 0 offen
.irpc axis, 012
    v_fma_f32 velocity[\axis], dt, pull[\axis], velocity[\axis]
    v_fma_f32 body[\axis], dt, velocity[\axis], body[\axis]
.endr
    buffer_store_dwordx4 velocity, at, speeds, 0 offen
    buffer_store_dwordx4 body, at, moved, 0 offen
    s_mul_i32 left, group_count_x, tile_bytes
    s_add_u32 block, block, left
    s_cmp_lt_u32 block, bytes
    s_cbranch_scc1 next_block

    grid_barrier                                    // every body has moved
    s_mov_b64 spare, now
    s_mov_b64 now, next
    s_mov_b64 next, spare
    s_sub_i32 steps, steps, 1
    s_cmp_gt_i32 steps, 0
    s_cbranch_scc1 next_step
.end_kernel
