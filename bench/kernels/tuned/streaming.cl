// Kernels that touch each element once.

__kernel void axpy4(__global float4* out, __global const float4* a, __global const float4* b, float scale, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float4 x = a[i], y = b[i];
  const float4 sum = {scale * x.x + y.x, scale * x.y + y.y, scale * x.z + y.z, scale * x.w + y.w};
  out[i] = sum;
}

// A fixed grid strides over the array.
__kernel void leaky_relu(__global float* out, __global const float* in, uint n) {
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = in[i] > 0.0f ? in[i] : 0.01f * in[i];
}

__kernel void grey(__global uchar* out, __global const uchar* rgb, uint n) {
  const uint i = get_global_id(0);
  if (i < n) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// The kinetic energy of particles that are stored as records of seven floats.
__kernel void records(__global float* out, __global const float* particles, uint n) {
  const size_t i = get_global_id(0);
  if (i >= n) return;
  __global const float* p = particles + 7 * i;
  out[i] = 0.5f * p[6] * (p[3] * p[3] + p[4] * p[4] + p[5] * p[5]);
}

// Streams two arrays in and one out.
__kernel void triad(__global float* out, __global const float* a, __global const float* b, float scale, uint n) {
  const uint i = get_global_id(0);
  if (i < n) out[i] = a[i] + scale * b[i];
}

// Goes through a padded tile, so that both the loads and the stores run along rows.
__kernel void transpose(__global float* out, __global const float* in, uint width, uint height) {
  __local float tile[16][17];
  const uint lx = get_local_id(0), ly = get_local_id(1);
  uint x = get_group_id(0) * 16 + lx, y = get_group_id(1) * 16 + ly;
  if (x < width && y < height) tile[ly][lx] = in[y * width + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  x = get_group_id(1) * 16 + lx;
  y = get_group_id(0) * 16 + ly;
  if (x < height && y < width) out[y * height + x] = tile[lx][ly];
}

__kernel void empty(__global uint* unused) {}
