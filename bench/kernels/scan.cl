// The running sums within each workgroup, by Hillis and Steele's method.
__kernel void scan(__global uint* sums, __global const uint* values, uint n) {
  __local uint running[256];
  const uint id = get_local_id(0), i = get_global_id(0);
  running[id] = i < n ? values[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint distance = 1; distance < get_local_size(0); distance *= 2) {
    const uint before = id >= distance ? running[id - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    running[id] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) sums[i] = running[id];
}
