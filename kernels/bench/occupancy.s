// Counts the workgroups that a device holds at once. Each signs in, and stays until the count has stood still for a
// while. The first to give up has seen all that fit, and those after it can only have seen more.
//
// `state` is the count, from 0, and then the least count that any workgroup gave up at, from 0xffffffff.
.ifndef VGPRS
.set VGPRS, 16
.endif
// A while is both enough polls and enough ticks of the clock, which is some tens of milliseconds.
// On the timing model nothing can hold a workgroup up for so long.
.ifdef UNDISTURBED
.set least_polls, 2
.set least_ticks, 0
.else
.set least_polls, 256
.set least_ticks, 1 << 25
.endif
.set most_polls, 1 << 22

.kernel occupancy
.args state: u32*
.group 256
.sgpr count, last_count, least, polls, since, clock[2]
.vgpr zero, value, seen[2]
    v_mov_b32 v[VGPRS - 1], 0
    v_cmpx_eq_u32 vcc, 0, local_id_x
    s_cbranch_execz leave
    v_mov_b32 zero, 0
    v_mov_b32 value, 1
    global_atomic_add zero, value, state
    s_mov_b32 count, 0
count_moved:
    s_mov_b32 last_count, count
    s_mov_b32 polls, 0
    s_memtime clock
    s_mov_b32 since, clock[0]
poll:
    s_sleep 127
    global_load_dwordx2 seen, zero, state glc
    v_readfirstlane_b32 count, seen[0]
    v_readfirstlane_b32 least, seen[1]
    s_cmp_lg_u32 least, -1
    s_cbranch_scc1 leave
    s_cmp_lg_u32 count, last_count
    s_cbranch_scc1 count_moved
    s_add_u32 polls, polls, 1
    s_cmp_lt_u32 polls, least_polls
    s_cbranch_scc1 poll
    s_memtime clock
    s_sub_u32 clock[0], clock[0], since
    s_cmp_lt_u32 clock[0], least_ticks
    s_cselect_b32 clock[0], most_polls, 0
    s_cmp_lt_u32 polls, clock[0]
    s_cbranch_scc1 poll
    global_atomic_umin zero, seen[0], state offset:4
leave:
    s_barrier                                       // the other waves keep their registers until now
.end_kernel
