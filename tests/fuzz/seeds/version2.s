.hsa_code_object_isa 8,0,3,"AMD","AMDGPU"
.amdgpu_hsa_kernel k
k:
.amd_kernel_code_t
enable_sgpr_kernarg_segment_ptr = 1
compute_pgm_rsrc2_user_sgpr = 2
.end_amd_kernel_code_t
s_endpgm
.amd_amdgpu_hsa_metadata
Kernels:
- Name: k
  Attrs: {ReqdWorkGroupSize: [64, 1, 1]}
  Args: [{Size: 8, Align: 8, ValueKind: GlobalBuffer}]
.end_amd_amdgpu_hsa_metadata
