// Counts bytes: each workgroup in local memory first, then all together.
__kernel void histogram(__global uint* counts, __global const uchar* bytes, uint n) {
  __local uint bins[256];
  const uint id = get_local_id(0);
  bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[bytes[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[id], bins[id]);
}
