// Streams two arrays in and one out.
__kernel void triad(__global float* out, __global const float* a, __global const float* b, float scale, uint n) {
  const uint i = get_global_id(0);
  if (i < n) out[i] = a[i] + scale * b[i];
}
