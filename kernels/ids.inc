// Where a work-item is. The assembler gives local_id_x, group_id_x and their kin; these macros combine them.
//
// Flat numbers count along x first, then y, then z. `dimensions` spares the work for axes that a kernel does not use.
// Results are VGPRs unless said otherwise.
.ifndef ids_inc
.set ids_inc, 1

// 0 to 63.
.macro lane_id result
    v_mbcnt_lo_u32_b32 \result, -1, 0
    v_mbcnt_hi_u32_b32 \result, -1, \result
.endm

// The place in the grid along x, y or z.
.macro absolute_id result, axis=x
.scope
.sgpr group_start
    s_mul_i32 group_start, group_id_\axis, group_size_\axis
    v_add_u32 \result, group_start, local_id_\axis
.end_scope
.endm

// result = major * size + minor, where `size` is an SGPR or any constant.
.macro ids_combine result, major, size, minor
.scope
.sgpr ids_size
    s_mov_b32 ids_size, \size
    v_mul_lo_u32 \result, \major, ids_size
    v_add_u32 \result, \result, \minor
.end_scope
.endm

.macro flat_local_id result, dimensions=3
.if \dimensions == 1
    v_mov_b32 \result, local_id_x
.elseif \dimensions == 2
    ids_combine \result, local_id_y, group_size_x, local_id_x
.else
    ids_combine \result, local_id_z, group_size_y, local_id_y
    ids_combine \result, \result, group_size_x, local_id_x
.endif
.endm

.macro flat_absolute_id result, dimensions=3
.scope
.vgpr ids_minor
.if \dimensions == 1
    absolute_id \result, x
.else
.if \dimensions == 2
    absolute_id \result, y
.else
    absolute_id \result, z
    absolute_id ids_minor, y
    ids_combine \result, \result, grid_size_y, ids_minor
.endif
    absolute_id ids_minor, x
    ids_combine \result, \result, grid_size_x, ids_minor
.endif
.end_scope
.endm

// An SGPR.
.macro flat_group_id result
.scope
.keep scc
    s_mul_i32 \result, group_id_z, group_count_y
    s_add_u32 \result, \result, group_id_y
    s_mul_i32 \result, \result, group_count_x
    s_add_u32 \result, \result, group_id_x
.end_scope
.endm

// result = result * (this workgroup's size along an axis) + (the first lane's place along it)
.macro ids_add_first_lane result, axis
.scope
.sgpr ids_side
    actual_group_size ids_side, \axis
    s_mul_i32 \result, \result, ids_side
    v_readlane_b32 ids_side, local_id_\axis, 0
    s_add_u32 \result, \result, ids_side
.end_scope
.endm

// An SGPR: the wave's place in its workgroup. Those of a partial workgroup are filled with no gaps too.
.macro wave_id result, dimensions=3
.scope
.keep scc
.if \dimensions == 1
    v_readlane_b32 \result, local_id_x, 0
.elseif \dimensions == 2
    v_readlane_b32 \result, local_id_y, 0
    ids_add_first_lane \result, x
.else
    v_readlane_b32 \result, local_id_z, 0
    ids_add_first_lane \result, y
    ids_add_first_lane \result, x
.endif
    s_lshr_b32 \result, \result, 6
.end_scope
.endm

// An SGPR: this workgroup's size along an axis. It is less than group_size where the grid ends inside the workgroup.
.macro actual_group_size result, axis=x
.scope
.keep scc
    s_mul_i32 \result, group_id_\axis, group_size_\axis
    s_sub_u32 \result, grid_size_\axis, \result
    s_min_u32 \result, \result, group_size_\axis
.end_scope
.endm

.endif
