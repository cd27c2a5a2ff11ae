// How the leaders of `grid_barrier` meet on a chip of several dies, each with its own L2. barrier.inc includes this.
//
// One counter would have every leader queue at one line, and write its die's L2 back. So they meet on two levels:
//
// 1. A leader counts itself on its own die. By then its workgroup's stores are in that die's L2.
// 2. The first on each die is its delegate. It waits until the dies' counts add up to the grid, and so needs no rule
//    about where workgroups land. Then it writes the L2 back, once for all of them, and adds their number to the
//    device's count.
// 3. The delegate that completes that count advances each die's round, for which the leaders there are waiting.
//
// Each count and each round has a cache line of its own. Even and odd rounds have separate counts, so that the last
// delegate can clear this round's while the others already arrive at the next. The lines belong to the code object, and
// the runtime clears them after a launch that failed. OpenCL's grid_sync() is the same barrier.
.ifndef dies_inc
.set dies_inc, 1

.set dies_line, 128
.set dies_device_count, dies_line * .gcnkit.dies    // after the dies' counts
.set dies_rounds, dies_device_count + dies_line
.set dies_bytes, dies_rounds + dies_line * .gcnkit.dies
.lcomm __gcnkit_barrier, dies_bytes, dies_line

// Gives each of the first `count` lanes the offset of its own line, and makes those lanes the active ones.
.macro dies_lane_a_line at, count
    s_mov_b64 exec, (1 << (\count)) - 1
    v_mbcnt_lo_u32_b32 \at, -1, 0
    v_mul_u32_u24 \at, dies_line, \at
.endm

.macro dies_add before, amount, lines, at, field
.scope
.vgpr dies_value
    v_mov_b32 dies_value, \amount
    buffer_atomic_add dies_value, off, \lines, \at offset:\field sc0
    v_readfirstlane_b32 \before, dies_value
.end_scope
.endm

// One lane runs this. `last` is the number of workgroups less one, and `round` the number of this meeting.
.macro dies_meet lines, last, round
.scope
.sgpr dies_own, dies_own_line, dies_parity, dies_total, dies_part
.vgpr dies_at, dies_counts
    s_getreg_b32 dies_own, hwreg(HW_REG_XCC_ID, 0, 4)
    s_mul_i32 dies_own_line, dies_own, dies_line
    s_and_b32 dies_parity, \round, 1
    s_lshl_b32 dies_parity, dies_parity, 2
    s_add_u32 dies_part, dies_own_line, dies_parity
    dies_add dies_total, 1, \lines, dies_part, 0
    s_cmp_lg_u32 dies_total, 0
    s_cbranch_scc1 dies_wait

    dies_lane_a_line dies_at, .gcnkit.dies
dies_gather:
    buffer_load_dword dies_counts, dies_at, \lines, dies_parity offen sc1
    s_mov_b32 dies_total, 0
.set dies_lane, 0
.rept .gcnkit.dies
    v_readlane_b32 dies_part, dies_counts, dies_lane
    s_add_u32 dies_total, dies_total, dies_part
.set dies_lane, dies_lane + 1
.endr
    s_cmp_le_u32 dies_total, \last
    s_cbranch_scc1 dies_gather
    v_readlane_b32 dies_part, dies_counts, dies_own
    s_mov_b64 exec, 1
    buffer_wbl2 sc1
    s_waitcnt vmcnt(0)
    dies_add dies_total, dies_part, \lines, dies_parity, dies_device_count
    s_add_u32 dies_total, dies_total, dies_part
    s_cmp_le_u32 dies_total, \last
    s_cbranch_scc1 dies_wait

    dies_lane_a_line dies_at, .gcnkit.dies + 1
    v_mov_b32 dies_counts, 0
    buffer_atomic_swap dies_counts, dies_at, \lines, dies_parity offen
    s_lshr_b64 exec, exec, 1
    v_mov_b32 dies_counts, 1
    buffer_atomic_add dies_counts, dies_at, \lines, 0 offen offset:dies_rounds
    s_mov_b64 exec, 1
dies_wait:
    grid_barrier_wait_while \lines, dies_rounds, \round, dies_own_line
    s_add_u32 \round, \round, 1
.end_scope
.endm

.endif
