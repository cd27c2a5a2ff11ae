// Running sums of n numbers: within each wave, within each workgroup, and over the whole grid in one launch.
//
// With -D SEGMENTED=1, a sum starts afresh wherever `heads` is not 0. Otherwise `heads` is not read.
.include "gcnkit/barrier.inc"
.include "gcnkit/fences.inc"
.include "gcnkit/ids.inc"
.include "gcnkit/lanes.inc"
.ifndef SEGMENTED
.set SEGMENTED, 0
.endif

.macro scan_arguments
.args values: u32*, heads: u32*, sums: u32*, n: u32
.group 256
.sgpr value_buffer[4], head_buffer[4], sum_buffer[4], bytes
.vgpr at, value, head
.endm

.macro open_buffers
    s_lshl_b32 bytes, n, 2
    raw_buffer value_buffer, values, bytes          // zeros past the end change no sum
    raw_buffer head_buffer, heads, bytes
    raw_buffer sum_buffer, sums, bytes
.endm

// Level 1: loads the elements at byte `at`, and scans each wave.
.macro load_and_scan_wave
    buffer_load_dword value, at, value_buffer, 0 offen
.if SEGMENTED
    buffer_load_dword head, at, head_buffer, 0 offen
    wave_segmented_scan value, head, v_add_u32
.else
    v_mov_b32 head, 0
    wave_scan value, v_add_u32
.endif
.endm

// Adds what came `before` to `sum`, unless a segment has `started` in between.
.macro continue_sum sum, started, before
.scope
.vgpr joined
    v_add_u32 joined, \before, \sum
    v_cmp_eq_u32 vcc, 0, \started
    v_cndmask_b32 \sum, \sum, joined, vcc
.end_scope
.endm

// `carry` is the sum so far, and `carry_head` says whether any segment has started.
.macro declare_carry
.lds wave_ends: u32[4][2]
.vgpr carry, carry_head
    v_mov_b32 carry, 0
    v_mov_b32 carry_head, 0
.endm

// Level 2: the waves leave their last sums in LDS, and each adds up those before it.
.macro scan_group
.scope
.sgpr wave
.vgpr slot, end[2]
    wave_id wave, 1
    v_lshlrev_b32 slot, 3, wave
    s_lshl_b64 exec, 1, 63
    ds_write2_b32 slot, value, head offset0:wave_ends / 4 offset1:wave_ends / 4 + 1
    s_mov_b64 exec, -1
    group_barrier_lds
    v_mov_b32 slot, wave_ends
.irpc other, 0123
    s_cmp_eq_u32 wave, \other
    s_cbranch_scc0 not_wave_\other
    continue_sum value, head, carry
not_wave_\other:
    ds_read_b64 end, slot offset:8 * \other
    continue_sum end[0], end[1], carry
    v_mov_b32 carry, end[0]
    v_or_b32 carry_head, carry_head, end[1]
.endr
    group_barrier_lds                               // before the slots are used again
.end_scope
.endm

// Scans the bytes from `first` to `last`, 256 elements at a time.
.macro scan_range first, last, store
.scope
.sgpr tile
    s_mov_b32 tile, \first
next_tile:
    v_lshl_add_u32 at, local_id_x, 2, tile
    load_and_scan_wave
    scan_group
.if \store
    buffer_store_dword value, at, sum_buffer, 0 offen
.endif
    s_add_u32 tile, tile, 1024
    s_cmp_lt_u32 tile, \last
    s_cbranch_scc1 next_tile
.end_scope
.endm

.kernel scan_waves
    scan_arguments
    open_buffers
    absolute_id at
    v_lshlrev_b32 at, 2, at
    load_and_scan_wave
    buffer_store_dword value, at, sum_buffer, 0 offen
.end_kernel

.kernel scan_groups
    scan_arguments
.sgpr start
    open_buffers
    declare_carry
    s_lshl_b32 start, group_id_x, 10
    scan_range start, start, 1
.end_kernel

// Level 3: each workgroup has a run of `tiles` times 256 elements. It publishes the run's total, waits for the grid,
// adds up the totals before its own, and goes over the run again.
.kernel scan_grid
    scan_arguments
.args tiles: u32, totals: u32*, total_heads: u32*, barrier: u32*
.sgpr start, stop, earlier
    grid_barrier_init barrier
    open_buffers
    declare_carry
    s_lshl_b32 tiles, tiles, 10
    s_mul_i32 start, group_id_x, tiles
    s_add_u32 stop, start, tiles
    scan_range start, stop, 0

    s_lshl_b32 earlier, group_id_x, 2
    v_mov_b32 at, earlier
    v_cmpx_eq_u32 vcc, 0, local_id_x
    global_store_dword at, carry, totals
    global_store_dword at, carry_head, total_heads
    s_mov_b64 exec, -1
    grid_barrier

    v_mov_b32 carry, 0
    raw_buffer value_buffer, totals, earlier
    raw_buffer head_buffer, total_heads, earlier
    scan_range 0, earlier, 0
    open_buffers
    scan_range start, stop, 1
.end_kernel
