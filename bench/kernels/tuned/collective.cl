// Kernels whose workgroups combine their values.

// Each workgroup sums 512 values, by a tree in local memory.
__kernel void reduce(__global float* sums, __global const float* values, uint n) {
  __local float partial[256];
  const uint id = get_local_id(0);
  const uint i = get_group_id(0) * 512 + id;
  float sum = i < n ? values[i] : 0.0f;
  if (i + 256 < n) sum += values[i + 256];
  partial[id] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
    if (id < stride) partial[id] += partial[id + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (id == 0) sums[get_group_id(0)] = partial[0];
}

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

// Each workgroup sorts 512 keys.
__kernel void bitonic(__global uint* out, __global const uint* in) {
  __local uint keys[512];
  const uint id = get_local_id(0), start = get_group_id(0) * 512;
  keys[id] = in[start + id];
  keys[id + 256] = in[start + id + 256];
  for (uint size = 2; size <= 512; size *= 2) {
    for (uint stride = size / 2; stride > 0; stride /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      const uint low = 2 * id - (id & (stride - 1));
      const uint a = keys[low], b = keys[low + stride];
      if ((a > b) == ((low & size) == 0)) {
        keys[low] = b;
        keys[low + stride] = a;
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[start + id] = keys[id];
  out[start + id + 256] = keys[id + 256];
}
