// What `gcnkit selftest` runs before the wave kernels. selftest.cpp says what they must give.
.include "gcnkit/barrier.inc"

// Each workgroup reverses its values in LDS, and adds a number to them.
.kernel reverse
.args values: u32*, addend: u32
.group 256
.lds tile: u32[group_size]
.vgpr at, slot, value
    v_lshl_add_u32 at, group_id_x, 8, local_id_x
    v_lshlrev_b32 at, 2, at
    v_lshlrev_b32 slot, 2, local_id_x
    global_load_dword value, at, values
    ds_write_b32 slot, value offset:tile
    s_barrier
    v_xor_b32 slot, tile.size - 4, slot
    ds_read_b32 value, slot offset:tile
    v_add_u32 value, addend, value
    global_store_dword at, value, values
.end_kernel

// In each round every work-item takes the value of its twin in the next workgroup, and adds 1.
.macro rotate_in_rounds barrier
.sgpr next_group
.vgpr own, next, value
    s_add_u32 next_group, group_id_x, 1
    s_cmp_eq_u32 next_group, group_count_x
    s_cselect_b32 next_group, 0, next_group
    v_lshl_add_u32 own, group_id_x, 8, local_id_x
    v_lshl_add_u32 next, next_group, 8, local_id_x
    v_lshlrev_b32 own, 2, own
    v_lshlrev_b32 next, 2, next
.scope
round:
    global_load_dword value, next, values
    v_add_u32 value, 1, value
    \barrier
    global_store_dword own, value, values
    \barrier
    s_sub_u32 rounds, rounds, 1
    s_cmp_lg_u32 rounds, 0
    s_cbranch_scc1 round
.end_scope
.endm

.kernel rotate
.args values: u32*, state: u32*, rounds: u32
.group 256
    grid_barrier_init state
    rotate_in_rounds grid_barrier
.end_kernel

// This one leaves it to the runtime to initialise the resource, as HIP's kernels do.
.kernel rotate_after_init
.args values: u32*, state: u32*, rounds: u32
.group 256
.if .gcnkit.has_gws
.sgpr grid_barrier_last, grid_barrier_follower
    s_sub_u32 grid_barrier_last, group_count_x, 1
    v_readfirstlane_b32 grid_barrier_follower, local_id_x
    rotate_in_rounds grid_barrier
.endif
.end_kernel
