.include "factor.inc"

.kernel scale
.args values: f32*
.vgpr at, value
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword value, at, values
    v_mul_f32 value, factor, value
    global_store_dword at, value, values
.end_kernel
