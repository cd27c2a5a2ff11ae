.func scale x: vgpr, factor: f32 -> y
.keep scc
    s_cmp_eq_u32 factor, 0
    v_mul_f32 y, factor, x
    s_cbranch_scc0 more
    ret
more:
    call swap pair, n=1
.end_func

.kernel k
.args out: f32*
.lds cells: f32[64]
.vgpr pair[2], row[4]
.func swap(inout two: vgpr[2], in n)
    ds_write_b32 local_id_x, two[0] offset:cells
    v_cmpx_gt_u32 vcc, n, local_id_x
    v_swap_b32 two[0], two[1]
.end_func
    v_lshlrev_b64 pair, 1, 1
.for i, 3, -1, -1
.vgpr t
    call scale local_id_x, 2.0 -> t
    s_cbranch_execz skip
    call later t, row[i]
skip:
case_\i:
.end_for
    global_store_dwordx4 local_id_x, row, out
.end_kernel

.func later
.args x
.results y: vgpr
    v_mov_b32 y, x
.end_func
