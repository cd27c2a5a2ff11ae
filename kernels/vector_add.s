// sum[i] = a[i] + b[i], for i below n.
.kernel vector_add
.args a: f32*, b: f32*, sum: f32*, n: u32
.group 256
.vgpr i, x, y
    v_lshl_add_u32 i, group_id_x, 8, local_id_x
    v_cmpx_gt_u32 vcc, n, i
    v_lshlrev_b32 i, 2, i
    global_load_dword x, i, a
    global_load_dword y, i, b
    v_add_f32 x, x, y
    global_store_dword i, x, sum
.end_kernel
