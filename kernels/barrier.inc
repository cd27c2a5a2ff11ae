// A barrier for the whole grid. All that any wave stored before it, every wave can load after it.
//
//     grid_barrier_init state      // once, first thing in the kernel
//     ...
//     grid_barrier                 // as often as you like, in every wave
//
// `state` points to four dwords that are zero at the first launch. A launch that ends normally leaves them ready for
// the next. The grid must be resident at once. Both macros work whatever EXEC is, and use GWS resource 0; where the
// target has no GWS they use atomics instead, which on a chip of several dies are those of dies.inc.
//
// One wave a workgroup, its leader, speaks for the others. A resource holds whatever the last kernel left in it, so no
// leader may arrive before it is initialised: the first to start does that, and the rest wait for its word.
.ifndef barrier_inc
.set barrier_inc, 1
.include "gcnkit/buffer.inc"
.include "gcnkit/fences.inc"
.if .gcnkit.dies > 1
.include "gcnkit/dies.inc"
.endif

// The dwords of `state`.
.set grid_barrier_tickets, 0
.set grid_barrier_ready, 4
.set grid_barrier_arrivals, 8
.if .gcnkit.dies > 1
.set grid_barrier_round, dies_rounds                // in the lines that take its place
.else
.set grid_barrier_round, 12
.endif

// Runs a GWS instruction and waits for it. Before gfx9 it must be repeated if pre-emption sets TRAPSTS.MEM_VIOL.
.macro gws instruction:vararg
.scope
.keep scc, m0
    s_mov_b32 m0, 0xffff                            // resources count from 0, and LDS stays within reach
.if .gcnkit.replays_gws
    \instruction gds
    s_waitcnt 0
.else
.sgpr gws_refused
gws_again:
    s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS, 8, 1), 0
    \instruction gds
    s_waitcnt 0
    s_getreg_b32 gws_refused, hwreg(HW_REG_TRAPSTS, 8, 1)
    s_cmp_lg_u32 gws_refused, 0
    s_cbranch_scc1 gws_again
.endif
.end_scope
.endm

// Reads a dword of the state past the caches, until it is not `value`.
.macro grid_barrier_wait_while state, field, value, more_offset=0
.scope
.keep scc
.vgpr polled_lanes
.sgpr polled
poll_again:
    buffer_load_dword polled_lanes, off, \state, \more_offset offset:\field sc1
    v_readfirstlane_b32 polled, polled_lanes
    s_cmp_eq_u32 polled, \value
    s_cbranch_scc1 poll_again
.end_scope
.endm

// Gives each leader a different number. The count wraps to 0 as the last of them draws.
.macro grid_barrier_draw ticket, state, field
.scope
.vgpr drawn
    v_mov_b32 drawn, grid_barrier_last
    buffer_atomic_inc drawn, off, \state, 0 offset:\field sc0
    v_readfirstlane_b32 \ticket, drawn
.end_scope
.endm

.macro grid_barrier_set state, field, value
.scope
.vgpr new_value
    v_mov_b32 new_value, \value
    buffer_atomic_swap new_value, off, \state, 0 offset:\field
    s_waitcnt vmcnt(0)
.end_scope
.endm

// The leaders meet. The operand sizes the next round, so one initialisation serves them all.
.macro grid_barrier_meet
.scope
.keep scc
.if .gcnkit.has_gws
.vgpr last_arrival[2]                               // a pair, because gfx90a wants an even register
    v_mov_b32 last_arrival[0], grid_barrier_last
    gws ds_gws_barrier last_arrival[0]
.elseif .gcnkit.dies > 1
    dies_meet grid_barrier_state, grid_barrier_last, grid_barrier_this_round
.else
.sgpr arrival
    grid_barrier_draw arrival, grid_barrier_state, grid_barrier_arrivals
    s_cmp_eq_u32 arrival, grid_barrier_last
    s_cbranch_scc1 everyone_is_here
    grid_barrier_wait_while grid_barrier_state, grid_barrier_round, grid_barrier_this_round
    s_add_u32 grid_barrier_this_round, grid_barrier_this_round, 1
    s_branch met
everyone_is_here:
    s_add_u32 grid_barrier_this_round, grid_barrier_this_round, 1
    grid_barrier_set grid_barrier_state, grid_barrier_round, grid_barrier_this_round
met:
.endif
.end_scope
.endm

.macro grid_barrier_init state
.cooperative
.sgpr grid_barrier_last, grid_barrier_follower      // workgroups less one; 0 in a leader
.if .gcnkit.has_gws == 0
.sgpr grid_barrier_state[4], grid_barrier_this_round
.if .gcnkit.dies > 1
    variable_buffer grid_barrier_state, __gcnkit_barrier, dies_bytes
.else
    raw_buffer grid_barrier_state, \state, 16
.endif
    s_mov_b32 grid_barrier_this_round, 0
.endif
.scope
.keep scc
.vgpr grid_barrier_word[2]
.sgpr grid_barrier_exec[2]
    s_mov_b64 grid_barrier_exec, exec
    s_mov_b64 exec, 1
    s_mul_i32 grid_barrier_last, group_count_x, group_count_y
    s_mul_i32 grid_barrier_last, grid_barrier_last, group_count_z
    s_sub_u32 grid_barrier_last, grid_barrier_last, 1
    v_or_b32 grid_barrier_word[0], local_id_x, local_id_y
    v_or_b32 grid_barrier_word[0], grid_barrier_word[0], local_id_z
    v_readfirstlane_b32 grid_barrier_follower, grid_barrier_word[0]
    s_cmp_lg_u32 grid_barrier_follower, 0
    s_cbranch_scc1 initialised
.if .gcnkit.has_gws
.sgpr grid_barrier_state[4], grid_barrier_ticket
    raw_buffer grid_barrier_state, \state, 16
    grid_barrier_draw grid_barrier_ticket, grid_barrier_state, grid_barrier_tickets
    s_cmp_eq_u32 grid_barrier_ticket, 0
    s_cbranch_scc1 first_to_start
    grid_barrier_wait_while grid_barrier_state, grid_barrier_ready, 0
    grid_barrier_meet
    s_branch leader_done
first_to_start:
    v_mov_b32 grid_barrier_word[0], grid_barrier_last
    gws ds_gws_init grid_barrier_word[0]
    grid_barrier_set grid_barrier_state, grid_barrier_ready, 1
    grid_barrier_meet                               // after this, every leader has seen the word
    grid_barrier_set grid_barrier_state, grid_barrier_ready, 0
leader_done:
.else
    // The round cannot end before this leader arrives, so every one of them reads the same number.
    buffer_load_dword grid_barrier_word[0], off, grid_barrier_state, 0 offset:grid_barrier_round sc1
    v_readfirstlane_b32 grid_barrier_this_round, grid_barrier_word[0]
.endif
initialised:
    s_mov_b64 exec, grid_barrier_exec
.end_scope
.endm

.macro grid_barrier
.ifndef grid_barrier_follower
.error "call grid_barrier_init first, at the top of the kernel"
.exitm
.endif
.scope
.keep scc
.sgpr grid_barrier_exec[2]
    s_waitcnt vmcnt(0) lgkmcnt(0)                   // this wave's stores have reached the L2
    s_barrier                                       // and so have the whole workgroup's
    s_cmp_lg_u32 grid_barrier_follower, 0
    s_cbranch_scc1 rejoin
    s_mov_b64 grid_barrier_exec, exec
    s_mov_b64 exec, 1
    grid_barrier_meet
    invalidate_caches                               // which the whole workgroup shares
    s_mov_b64 exec, grid_barrier_exec
rejoin:
    s_barrier
.end_scope
.endm

.endif
