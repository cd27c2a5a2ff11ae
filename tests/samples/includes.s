// A kernel for each include file. kernels_test.cpp says what they must give.
.include "gcnkit/gws.inc"
.include "gcnkit/handoff.inc"
.include "gcnkit/lanes.inc"
.include "gcnkit/lds.inc"

.macro emit value
    global_store_dword at, \value, out
    v_add_u32 at, 4, at
.endm

.kernel lanes
.args in: u32*, heads: u32*, out: u32*, active: u64
.group 64
.vgpr at, given, given_head, value, head
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword given, at, in
    global_load_dword given_head, at, heads
    v_mul_u32_u24 at, 4 * 24, local_id_x
    s_and_b64 exec, exec, active
.irp width, 16, 32, 64
.irp operation, v_add_u32, v_min_u32
    v_mov_b32 value, given
    wave_reduce value, \operation, \width
    emit value
    v_mov_b32 value, given
    wave_scan value, \operation, \width
    emit value
    v_mov_b32 value, given
    v_mov_b32 head, given_head
    wave_segmented_scan value, head, \operation, \width
    emit value
    emit head
.endr
.endr
.end_kernel

.kernel ids
.args out: u32*
.vgpr at, value
.sgpr number
    flat_absolute_id at
    v_mul_u32_u24 at, 4 * 11, at
.irp axis, x, y, z
    absolute_id value, \axis
    emit value
.endr
.irp dimensions, 1, 2, 3
    flat_local_id value, \dimensions
    emit value
.endr
.irp dimensions, 1, 2
    flat_absolute_id value, \dimensions
    emit value
.endr
    flat_group_id number
    v_mov_b32 value, number
    emit value
    wave_id number
    v_mov_b32 value, number
    emit value
    lane_id value
    emit value
.end_kernel

// One work-item sets 300 dwords to 1, all but the first and last are zeroed, and each work-item adds them up.
.kernel zero
.args out: u32*
.lds words: u32[300]
.vgpr at, value, sum
.sgpr index, all[2]
    flat_local_id at
    s_mov_b64 all, exec
    v_cmpx_eq_u32 vcc, 0, at
    v_mov_b32 value, 1
    s_mov_b32 index, 0
fill:
    v_mov_b32 at, index
    ds_write_b32 at, value
    s_add_u32 index, index, 4
    s_cmp_lt_u32 index, words.size
    s_cbranch_scc1 fill
    lds_zero words+4, words.size-8
    s_mov_b64 exec, all
    v_mov_b32 sum, 0
add:
    s_sub_u32 index, index, 4
    v_mov_b32 at, index
    ds_read_b32 value, at
    v_add_u32 sum, sum, value
    s_cmp_lg_u32 index, 0
    s_cbranch_scc1 add
    flat_absolute_id at
    v_lshlrev_b32 at, 2, at
    emit sum
.end_kernel

// Each round, every wave adds 1 to 64 counters under the mutex, with plain loads and stores. Between two rotating
// barriers it then adds what the counters hold to its own sum. A wave also takes, and gives back, one of two permits.
.kernel locks
.args counters: u32*, out: u32*, barrier: u32*, rounds: u32
.group 128
.vgpr at, value, sum
    grid_barrier_init barrier
    rotating_barrier_init
    gws_mutex_init 4
    gws_semaphore_init 5, 2
    lane_id at
    v_lshlrev_b32 at, 2, at
    v_mov_b32 sum, 0
next_round:
    gws_semaphore_wait 5
    gws_mutex_lock 4
    global_load_dword value, at, counters
    v_add_u32 value, 1, value
    global_store_dword at, value, counters
    gws_mutex_unlock 4
    gws_semaphore_signal 5
    rotating_barrier
    global_load_dword value, at, counters
    v_add_u32 sum, sum, value
    rotating_barrier
    s_sub_i32 rounds, rounds, 1
    s_cmp_gt_i32 rounds, 0
    s_cbranch_scc1 next_round
    absolute_id at
    v_lshlrev_b32 at, 2, at
    group_barrier_execution
    emit sum
    group_barrier
.end_kernel

// Each workgroup counts itself in counts[0], and copies the count after a barrier, at which `absent` never arrives.
.kernel count
.args counts: u32*, barrier: u32*, absent: u32
.group 64
.vgpr at, value
    grid_barrier_init barrier
    s_cmp_eq_u32 group_id_x, absent
    s_cbranch_scc1 done
    s_mov_b64 exec, 1
    v_mov_b32 at, 0
    v_mov_b32 value, 1
    global_atomic_add at, value, counts
    grid_barrier
    global_load_dword value, at, counts
    v_lshlrev_b32 at, 2, group_id_x
    global_store_dword at, value, counts offset:4
done:
.end_kernel

// In each step a value becomes that of the next workgroup less twice that of the one before. It has two sets of slots,
// each with one for either side.
.kernel ring
.args values: u32*, slots: u64*, steps: u32
.group 64
.vgpr at, value, other, here, before, after
.sgpr step
    absolute_id at
    v_lshlrev_b32 here, 5, at
    v_add_u32 after, 64, at
    v_add_u32 before, grid_size_x, at
    v_subrev_u32 before, 64, before
.irp side, before, after
    v_subrev_u32 other, grid_size_x, \side
    v_min_u32 \side, \side, other
    v_lshlrev_b32 \side, 5, \side
.endr
    v_add_u32 after, 8, after
    v_lshlrev_b32 at, 2, at
    global_load_dword value, at, values
    s_mov_b32 step, 0
next_step:
    s_add_u32 step, step, 1
    handoff_send value, before, slots, step
    handoff_send value, after, slots, step
    handoff_receive value, here, slots, step
    v_xor_b32 here, 8, here
    handoff_receive other, here, slots, step
    v_lshlrev_b32 other, 1, other
    v_sub_u32 value, value, other
    v_xor_b32 here, 24, here
    v_xor_b32 before, 16, before
    v_xor_b32 after, 16, after
    s_cmp_lt_u32 step, steps
    s_cbranch_scc1 next_step
    global_store_dword at, value, values
.end_kernel

// Every macro runs with SCC, VCC, M0 and EXEC as given. A work-item stores a bit for each macro that changed one.
.macro keeps call:vararg
    s_mov_b64 vcc, active
    s_mov_b32 m0, 0x1c0ffee
    s_and_b64 exec, launched, active
    s_cmp_lg_u32 condition, 0
    \call
    s_cselect_b32 changes[0], 1, 0
    s_xor_b32 changes[0], changes[0], condition
    s_xor_b32 changes[1], m0, 0x1c0ffee
    s_xor_b64 vcc, vcc, active
    s_or_b64 changes, changes, vcc
    s_and_b64 vcc, launched, active
    s_xor_b64 vcc, vcc, exec
    s_or_b64 changes, changes, vcc
    s_addc_u32 faults, faults, faults
.endm

.kernel states
.args out: u32*, barrier: u32*, active: u64, condition: u32
.lds words: u32[100]
.vgpr at, value, head
.sgpr launched[2], changes[2], faults, number, buffer[4]
    s_mov_b64 launched, exec
    s_mov_b32 faults, 0
    keeps grid_barrier_init barrier
    keeps rotating_barrier_init
    keeps gws_mutex_init 4
    keeps gws_mutex_lock 4
    keeps gws_mutex_unlock 4
    keeps rotating_barrier
    keeps grid_barrier
    keeps lds_zero words, words.size
    keeps raw_buffer buffer, out, 4
    keeps flat_group_id number
    keeps wave_id number
    keeps actual_group_size number, y
    keeps flat_local_id head
    keeps flat_absolute_id value
    keeps wave_reduce value, v_add_u32
    keeps wave_scan value, v_add_u32
    keeps wave_segmented_scan value, head, v_add_u32
    keeps fence_release
    keeps fence_acquire
    s_mov_b64 exec, launched
    flat_absolute_id at
    v_lshlrev_b32 at, 2, at
    v_mov_b32 value, faults
    emit value
.end_kernel
