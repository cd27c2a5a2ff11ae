.kernel k
.args p: f32*, n: i16
.vgpr x, d[4]
v_lshl_add_u32 x, group_count_x, 8, local_id_y
global_load_dwordx3 d[0:2], x, p offset:-4
global_atomic_add x, d[0:1], x, off glc
ds_write_b128 x, d offset:8
s_load_dword n, p, n offset:8
s_cmp_eq_u64 p, 0
v_swap_b32 x, d[1]
.end_kernel
