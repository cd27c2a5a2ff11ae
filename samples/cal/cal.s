// Two programs in the style of the Radeon HD 4000 series. Each thread is given four numbers.
.include "gcnkit/cal.inc"
.include "gcnkit/ids.inc"

// An array of four kernels. `mirrored` gets each workgroup's vectors in reverse order, and `totals` the sum of all the
// numbers in each of the 64 lanes.
.kernel kernel_array
.args in: u32*, mirrored: u32*, partial: u32*, totals: u32*, barrier: u32*
.group 256
.sgpr groups_left
.vgpr at, vector[4], thread, sum
    grid_barrier_init barrier
    cal_lds 16, relative
    cal_shared_registers 1

    // 1. Fill the slots, and clear the shared register.
    absolute_id at
    v_lshlrev_b32 at, 4, at
    global_load_dwordx4 vector, at, in
    cal_lds_write vector
    v_mov_b32 sum, 0
    v_cmpx_gt_u32 vcc, 64, local_id_x
    cal_shared_update write_b32, 0, sum
    s_mov_b64 exec, -1
    cal_next_kernel

    // 2. The slots are still there. Every wavefront adds to the same shared register.
    v_sub_u32 thread, 255, local_id_x
    cal_lds_read vector, thread
    global_store_dwordx4 at, vector, mirrored
    cal_lds_read vector, local_id_x
.irpc part, 0123
    cal_shared_update add_u32, 0, vector[\part]
.endr
    cal_next_kernel

    // 3. So is the shared register. One wavefront of each SIMD writes it out.
    v_cmpx_gt_u32 vcc, 64, local_id_x
    cal_shared_read sum, 0
    v_lshl_add_u32 at, group_id_x, 6, local_id_x
    v_lshlrev_b32 at, 2, at
    global_store_dword at, sum, partial
    s_mov_b64 exec, -1
    cal_next_kernel

    // 4. One wavefront adds those up.
    absolute_id thread
    v_cmpx_gt_u32 vcc, 64, thread
    s_cbranch_execz done
    v_lshlrev_b32 thread, 2, thread
    v_mov_b32 sum, 0
    s_mov_b32 groups_left, group_count_x
next_group:
    global_load_dword vector[0], at, partial
    v_add_u32 sum, sum, vector[0]
    v_add_u32 at, 256, at
    s_sub_u32 groups_left, groups_left, 1
    s_cmp_lg_u32 groups_left, 0
    s_cbranch_scc1 next_group
    global_store_dword thread, sum, totals
done:
.end_kernel

// Absolute addressing hands one wavefront's data to all. The last of each workgroup writes, and each reads its lane.
.kernel broadcast
.args in: u32*, out: u32*
.group 256
.vgpr at, vector[4], lane
    cal_lds 16, absolute
    absolute_id at
    v_lshlrev_b32 at, 4, at
    v_cmpx_le_u32 vcc, 192, local_id_x
    global_load_dwordx4 vector, at, in
    cal_lds_write vector
    s_mov_b64 exec, -1
    group_barrier_lds                               // fence_threads_lds
    lane_id lane
    cal_lds_read vector, lane
    global_store_dwordx4 at, vector, out
.end_kernel
