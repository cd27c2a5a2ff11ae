// What it costs for waves to meet. In a turn each wave takes its neighbour's number and adds 1, so a barrier that lets
// a wave through early gives a wrong number. The kernels named `_alone` only meet, and count.
.include "gcnkit/barrier.inc"
.include "gcnkit/handoff.inc"

.macro repeat_until_done label, done
\label:
    s_sub_u32 turns, turns, 1
    s_cbranch_scc1 \done
.endm

// A workgroup is one wave, and has one number in `now` and one in `next`.
.macro neighbours
.args now: u32*, next: u32*, barrier: u32*, turns: u32
.group 64
.sgpr spare[2]
.vgpr own, neighbour, number
    s_add_u32 spare[0], group_id_x, 1
    s_cmp_eq_u32 spare[0], group_count_x
    s_cselect_b32 spare[0], 0, spare[0]
    v_lshlrev_b32 neighbour, 2, spare[0]
    v_lshlrev_b32 own, 2, group_id_x
    s_mov_b64 exec, 1
.endm

.macro pass_number
    global_load_dword number, neighbour, now
    v_add_u32 number, 1, number
    global_store_dword own, number, next
.endm

.kernel grid_turns
    neighbours
    grid_barrier_init barrier
    repeat_until_done turn, done
    pass_number
    grid_barrier
    s_mov_b64 spare, now
    s_mov_b64 now, next
    s_mov_b64 next, spare
    s_branch turn
done:
.end_kernel

.kernel grid_alone
    neighbours
    grid_barrier_init barrier
    v_mov_b32 number, 0
    repeat_until_done turn, done
    grid_barrier_meet
    v_add_u32 number, 1, number
    s_branch turn
done:
    global_store_dword own, number, now
.end_kernel

// No barrier: lane 0 hands the number to the workgroup before, and lane 1 tells the one after that it may go on.
// `barrier` has two sets of two slots for each workgroup.
.kernel handoff_turns
    neighbours
.vgpr here, there
.sgpr step
    global_load_dword number, own, now
    s_sub_u32 spare[1], group_id_x, 1
    s_cmp_eq_u32 group_id_x, 0
    s_cselect_b32 step, group_count_x, 0
    s_add_u32 spare[1], spare[1], step
    s_mov_b64 exec, 3
    v_writelane_b32 there, spare[1], 0
    v_writelane_b32 there, spare[0], 1
    v_lshlrev_b32 neighbour, 3, local_id_x
    v_lshl_add_u32 there, there, 5, neighbour
    v_lshl_add_u32 here, group_id_x, 5, neighbour
    v_cmp_eq_u32 vcc, 1, local_id_x
    v_cndmask_b32 number, number, 0, vcc
    s_mov_b32 step, 0
    repeat_until_done turn, done
    s_add_u32 step, step, 1
    handoff_send number, there, barrier, step
    handoff_receive number, here, barrier, step
    v_add_u32 number, 1, number
    v_xor_b32 here, 16, here
    v_xor_b32 there, 16, there
    s_branch turn
done:
    s_mov_b64 exec, 1
    s_bitcmp1_b32 step, 0
    s_cselect_b64 spare, next, now
    global_store_dword own, number, spare
.end_kernel

.kernel one_turn
    neighbours
    pass_number
.end_kernel

// One workgroup. A work-item's number starts as its id, and its neighbour is 64 further on.
.macro group_kernel name, passes
.kernel \name
.args out: u32*, turns: u32
.lds numbers: u32[2][1024]
.vgpr own, neighbour, number
    v_lshlrev_b32 own, 2, local_id_x
    v_add_u32 neighbour, 64, local_id_x
    v_subrev_u32 number, group_size_x, neighbour
    v_min_u32 neighbour, neighbour, number
    v_lshlrev_b32 neighbour, 2, neighbour
    v_mov_b32 number, local_id_x
    repeat_until_done turn, done
.if \passes
    ds_write_b32 own, number offset:numbers
    group_barrier_lds
    ds_read_b32 number, neighbour offset:numbers
    v_xor_b32 own, 4096, own
    v_xor_b32 neighbour, 4096, neighbour
.else
    group_barrier_execution
.endif
    v_add_u32 number, 1, number
    s_branch turn
done:
    v_lshlrev_b32 own, 2, local_id_x
    global_store_dword own, number, out
.end_kernel
.endm

group_kernel group_turns, 1
group_kernel group_alone, 0
