.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.file 1 "k.cl"
.p2align 8
k: .loc 1 2
s_getpc_b64 s[4:5]
s_add_u32 s4, s4, t@rel32@lo+4
s_addc_u32 s5, s5, t@gotpcrel32@hi+12
s_endpgm
.data
t: .quad k
.comm c, 8, 4
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr max(8, 1)
.amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.printf: ["1:1:4:%d"]
amdhsa.kernels:
- .name: k
  .symbol: k.kd
  .args: [{.offset: 0, .size: 8, .value_kind: global_buffer}]
  .kernarg_segment_size: 8
  .kernarg_segment_align: 8
  .group_segment_fixed_size: 0
  .private_segment_fixed_size: 0
  .wavefront_size: 64
  .sgpr_count: 8
  .vgpr_count: 4
  .reqd_workgroup_size: [8, 8, 1]
  .max_flat_workgroup_size: 64
.end_amdgpu_metadata
