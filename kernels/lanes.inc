// Reductions and scans within a wave. Its lanes run in step, so these need no barrier, and they allocate no LDS.
//
// `operation` is a two-operand instruction that is associative and commutative: v_add_u32, v_add_f32, v_max_i32,
// v_or_b32. `width` is 16, 32 or 64, and each run of that many lanes is treated on its own. The macros work in place,
// and only the active lanes take part. If all 64 are, they take up to six steps, and otherwise one for each lane.
//
// From gfx8, DPP lets an instruction read its first operand from another lane. Every generation has ds_swizzle_b32, in
// which a lane reads lane ((own & AND) | OR) ^ XOR of its half of the wave. v_readlane_b32 joins the halves.
.ifndef lanes_inc
.set lanes_inc, 1

.macro lanes_check_width width
.if \width != 16 && \width != 32 && \width != 64
.error "the width must be 16, 32 or 64"
.endif
.endm

.macro lanes_swizzle result, value, and_mask, or_mask, xor_mask
    ds_swizzle_b32 \result, \value offset:((\and_mask) & 31) | (\or_mask) << 5 | (\xor_mask) << 10
.endm

// Nothing is known that the operation would ignore, so the inactive lanes cannot simply be filled. Each active lane in
// turn takes in the total so far. With `spreads` it also hands its result back to the earlier ones of its run.
.macro lanes_in_turn value, operation, width, head, spreads=0
.scope
.sgpr lanes_active[2], lanes_left[2], lanes_number, lanes_run_end, lanes_total
    s_cbranch_execz lanes_done
    s_mov_b64 lanes_active, exec
    s_mov_b64 lanes_left, exec
    s_mov_b32 lanes_run_end, -1
    s_mov_b32 lanes_total, 0
.ifnb \head
.sgpr lanes_heads
    s_mov_b32 lanes_heads, 0
.endif
.if \spreads
.sgpr lanes_run[2]
    s_mov_b64 lanes_run, exec
.endif
lanes_next:
    s_ff1_i32_b64 lanes_number, lanes_left
    s_lshl_b64 exec, 1, lanes_number
    s_and_b64 exec, lanes_active, exec              // changes nothing, but shows that no other lane is written
    s_cmp_gt_i32 lanes_number, lanes_run_end
    s_cbranch_scc0 lanes_within_run
    s_or_b32 lanes_run_end, lanes_number, \width - 1
.if \spreads
    s_mov_b64 lanes_run, lanes_left
.endif
    s_branch lanes_joined
lanes_within_run:
.ifnb \head
    v_readfirstlane_b32 lanes_number, \head
    v_or_b32 \head, lanes_heads, \head
    s_cmp_lg_u32 lanes_number, 0
    s_cbranch_scc1 lanes_joined
.endif
    \operation \value, lanes_total, \value
lanes_joined:
    v_readfirstlane_b32 lanes_total, \value
.ifnb \head
    v_readfirstlane_b32 lanes_heads, \head
.endif
    s_andn2_b64 lanes_left, lanes_left, exec
.if \spreads
    s_andn2_b64 exec, lanes_run, lanes_left
    s_and_b64 exec, lanes_active, exec
    v_mov_b32 \value, lanes_total
    s_or_b64 lanes_left, lanes_left, 0
.endif
    s_cbranch_scc1 lanes_next
    s_mov_b64 exec, lanes_active
lanes_done:
.end_scope
.endm

.macro lanes_choose whole_wave, value, operation, width, head, spreads=0
    lanes_check_width \width
.scope
.keep scc
.scope
.sgpr lanes_idle[2]
    s_not_b64 lanes_idle, exec
.end_scope
    s_cbranch_scc1 lanes_some
    \whole_wave \value, \operation, \width, \head
    s_branch lanes_finished
lanes_some:
    lanes_in_turn \value, \operation, \width, \head, \spreads
lanes_finished:
.end_scope
.endm

.macro lanes_reduce value, operation, width, head
.scope
.vgpr lanes_other
.sgpr lanes_half
.if .gcnkit.has_dpp
    \operation \value, \value, \value quad_perm:[1,0,3,2]
    \operation \value, \value, \value quad_perm:[2,3,0,1]
    \operation \value, \value, \value row_half_mirror
    \operation \value, \value, \value row_mirror
.endif
.irp distance, 1, 2, 4, 8, 16
.if \distance < \width && (\distance == 16 || .gcnkit.has_dpp == 0)
    lanes_swizzle lanes_other, \value, 31, 0, \distance
    \operation \value, lanes_other, \value
.endif
.endr
.if \width == 64
    v_readlane_b32 lanes_half, \value, 32
    v_mov_b32 lanes_other, lanes_half
    v_readlane_b32 lanes_half, \value, 0
    \operation \value, lanes_half, lanes_other
.endif
.end_scope
.endm

// Sklansky's scan joins blocks of `size` lanes in pairs: the upper block of a pair takes in the lower one's last lane.
.macro lanes_last_of_lower result, value, size
.if \size < 32
    lanes_swizzle \result, \value, -2*\size, \size-1, 0
.else
.scope
.sgpr lanes_last
    v_readlane_b32 lanes_last, \value, 31
    v_mov_b32 \result, lanes_last
.end_scope
.endif
.endm

.macro lanes_of_upper mask, size
.if \size < 32
    s_mov_b32 \mask[0], 0xffffffff / ((1 << \size) + 1) << \size
    s_mov_b32 \mask[1], \mask[0]
.else
    s_mov_b32 \mask[0], 0
    s_mov_b32 \mask[1], -1
.endif
.endm

.macro lanes_scan value, operation, width, head
.if .gcnkit.has_dpp
.irp distance, 1, 2, 4, 8
    \operation \value, \value, \value row_shr:\distance     // a lane with no such neighbour is left as it is
.endr
.if \width >= 32
    \operation \value, \value, \value row_bcast:15 row_mask:0xa
.endif
.if \width == 64
    \operation \value, \value, \value row_bcast:31 row_mask:0xc
.endif
.else
.scope
.vgpr lanes_joined
.sgpr lanes_upper[2]
.irp size, 1, 2, 4, 8, 16, 32
.if \size < \width
    lanes_last_of_lower lanes_joined, \value, \size
    lanes_of_upper lanes_upper, \size
    \operation lanes_joined, lanes_joined, \value
    v_cndmask_b32 \value, \value, lanes_joined, lanes_upper
.endif
.endr
.end_scope
.endif
.endm

.macro lanes_segmented_scan value, operation, width, head
.scope
.vgpr lanes_joined, lanes_head
.sgpr lanes_upper[2], lanes_open[2]
.irp size, 1, 2, 4, 8, 16, 32
.if \size < \width
    lanes_last_of_lower lanes_joined, \value, \size
    lanes_last_of_lower lanes_head, \head, \size
    lanes_of_upper lanes_upper, \size
    v_cmp_eq_u32 lanes_open, 0, \head
    \operation lanes_joined, lanes_joined, \value
    v_cndmask_b32 lanes_joined, \value, lanes_joined, lanes_open
    v_cndmask_b32 \value, \value, lanes_joined, lanes_upper
    v_cndmask_b32 lanes_head, 0, lanes_head, lanes_upper
    v_or_b32 \head, \head, lanes_head
.endif
.endr
.end_scope
.endm

// Every lane gets the total.
.macro wave_reduce value, operation, width=64
    lanes_choose lanes_reduce, \value, \operation, \width, , 1
.endm

// Every lane gets the total of itself and the lanes before it.
.macro wave_scan value, operation, width=64
    lanes_choose lanes_scan, \value, \operation, \width
.endm

// The same, starting afresh at each lane whose `head` is not 0. Afterwards `head` is not 0 in those lanes and all that
// follow them: the rest still lack whatever came before the wave.
.macro wave_segmented_scan value, head, operation, width=64
    lanes_choose lanes_segmented_scan, \value, \operation, \width, \head
.endm

.endif
