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
