// Reductions and scans within a wave. Its lanes run in step, so these need no barrier, and they allocate no LDS.
//
// `operation` is a two-operand instruction that is associative and commutative: v_add_u32, v_add_f32, v_max_i32,
// v_or_b32. `width` is 16, 32 or 64, and each run of that many lanes is treated on its own. All 64 lanes must be active.
// The macros work in place, and keep VCC and SCC.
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

// Every lane gets the total.
.macro wave_reduce value, operation, width=64
    lanes_check_width \width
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

// Every lane gets the total of itself and the lanes before it.
.macro wave_scan value, operation, width=64
    lanes_check_width \width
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

// The same, starting afresh at each lane whose `head` is not 0. Afterwards `head` is not 0 in those lanes and all that
// follow them: the rest still lack whatever came before the wave.
.macro wave_segmented_scan value, head, operation, width=64
    lanes_check_width \width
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

.endif
