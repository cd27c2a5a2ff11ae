// LDS starts with whatever the last workgroup left in it.
.ifndef lds_inc
.set lds_inc, 1
.include "gcnkit/fences.inc"
.include "gcnkit/ids.inc"

// Zeroes `bytes` bytes from `start`; both are constants or SGPRs, and multiples of 4. Every wave of the workgroup
// calls it, whatever its EXEC. The first barrier keeps the zeros from overtaking a slower wave's use of the old
// contents, and the second keeps them from wiping out a faster wave's first store.
.macro lds_zero start, bytes
.scope
.keep scc
.vgpr lds_at, lds_zeros
.sgpr lds_stride, lds_side, lds_end, lds_exec[2], lds_inside[2]
    actual_group_size lds_stride, x
.irp axis, y, z
    actual_group_size lds_side, \axis
    s_mul_i32 lds_stride, lds_stride, lds_side
.endr
    s_add_u32 lds_stride, lds_stride, 63            // every wave works with all 64 lanes
    s_andn2_b32 lds_stride, lds_stride, 63
    s_lshl_b32 lds_stride, lds_stride, 2
    wave_id lds_side
    s_lshl_b32 lds_side, lds_side, 8
    s_mov_b32 lds_end, \start
    s_add_u32 lds_side, lds_side, lds_end
    s_add_u32 lds_end, lds_end, \bytes
    s_mov_b64 lds_exec, exec
    s_mov_b64 exec, -1
    lane_id lds_at
    v_lshl_add_u32 lds_at, lds_at, 2, lds_side
    v_mov_b32 lds_zeros, 0
    group_barrier_lds
lds_next:
    v_cmp_gt_u32 lds_inside, lds_end, lds_at
    s_and_b64 exec, exec, lds_inside
    ds_write_b32 lds_at, lds_zeros
    v_add_u32 lds_at, lds_stride, lds_at
    s_cbranch_execnz lds_next
    s_mov_b64 exec, lds_exec
    group_barrier_lds
.end_scope
.endm

.endif
