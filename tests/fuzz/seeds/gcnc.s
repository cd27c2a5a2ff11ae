.uax.uav10
.ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
.ue(1) IMM_CONST_BUFFER slot= 1 s[4:7]
.user_dims = 2
.nvgpr: 4
x_set_nsgpr 16
x_set_ldsmax 256
gs_gws_barrier offset0:1
s_endpgm
.end k
