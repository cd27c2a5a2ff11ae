// The kernels of the Python tests.

// Copies dwords of any type. `out` gets the one that lies `shift` further on.
.kernel copy
.args out: u8*, in: u8*, shift: i32
.group 64
.vgpr at, x
    v_lshl_add_u32 at, group_id_x, 6, local_id_x
    v_add_u32 x, shift, at
    v_lshlrev_b32 at, 2, at
    v_lshlrev_b32 x, 2, x
    s_sub_u32 in[0], in[0], 1024
    s_subb_u32 in[1], in[1], 0
    v_add_u32 x, 1024, x
    global_load_dword x, x, in
    global_store_dword at, x, out
.end_kernel

// Stores the 64 bytes of arguments that follow `out`.
.kernel show
.args out: u32*, a: u32, b: i32, c: f32, d: u32, e: f64, f: u64, g: u64, h: u64, i: u64, j: u64
.group 16
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, kernarg_ptr offset:8
    global_store_dword at, x, out
.end_kernel

// Counts for ever, so that it is no deadlock.
.kernel spin
.args count: u32*
.group 64
.vgpr at, one
    v_mov_b32 at, 0
    v_mov_b32 one, 1
again:
    global_atomic_add at, one, count
    s_branch again
.end_kernel
