.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
.kernel k
.args p: f32*
.lds cells: f32[256]
.vgpr x[8], y[8], scale
.agpr sums[16]
    v_mov_b64 x[0:1], 0
    global_load_dwordx4 y[0:3], local_id_x, p sc0 sc1 nt
    s_mov_b32 m0, cells
    global_load_lds_dword local_id_x, p
    ds_read_b64_tr_b16 x[2:3], local_id_x
    v_cvt_pk_fp8_f32 scale, y[0], y[1] op_sel:[0,0,1]
    v_cvt_scalef32_pk_fp4_f32 x[4], y[0], y[1], scale
    v_permlane16_swap_b32 x[0], x[1]
    v_bitop3_b32 x[5], x[0], x[1], x[2] bitop3:0x96
    v_lshl_add_u64 x[6:7], x[0:1], 2, p
    v_mfma_f32_32x32x16_f16 sums, x[0:3], y[0:3], 0
    v_mfma_scale_f32_32x32x64_f8f6f4 sums, x, y, sums, scale, scale
    v_smfmac_f32_32x32x16_f16 sums, x[0:1], y[0:3], scale
    global_atomic_pk_add_bf16 local_id_x, sums[0], p sc1
    buffer_wbl2 sc1
    buffer_inv sc1
.end_kernel
