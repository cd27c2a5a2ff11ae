// Kernels that read a neighbourhood.

__kernel void jacobi(__global float* out, __global const float* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const int i = y * width + x;
  out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

// The 25-point star of a cube. Each work-item walks along z.
__kernel void star25(__global float* out, __global const float* in, __global const float* weights, int side) {
  const int x = get_global_id(0), y = get_global_id(1), plane = side * side;
  if (x < 4 || y < 4 || x >= side - 4 || y >= side - 4) return;
  for (int z = 4; z < side - 4; ++z) {
    const int i = z * plane + y * side + x;
    float sum = weights[0] * in[i];
    for (int k = 1; k <= 4; ++k) {
      sum += weights[k] *
             (in[i - k] + in[i + k] + in[i - k * side] + in[i + k * side] + in[i - k * plane] + in[i + k * plane]);
    }
    out[i] = sum;
  }
}

__kernel void blur(__global uchar* out, __global const uchar* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  uint sum = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) sum += in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
  }
  out[y * width + x] = sum / 9;
}

__kernel void fir(__global float* out, __global const float* in, __global const float* taps, uint length, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float sum = 0.0f;
  for (uint k = 0; k < length; ++k) sum += taps[k] * in[i + k];
  out[i] = sum;
}

// One step of a D2Q9 lattice Boltzmann fluid on a torus.
__kernel void lattice(__global float* out, __global const float* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1), cells = width * height;
  if (x >= width || y >= height) return;
  float f[9], density = 0.0f, u = 0.0f, v = 0.0f;
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    const int dx = k % 3 - 1, dy = k / 3 - 1;
    f[k] = in[k * cells + (y - dy + height) % height * width + (x - dx + width) % width];
    density += f[k];
    u += dx * f[k];
    v += dy * f[k];
  }
  u /= density;
  v /= density;
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    const float along = 3.0f * ((k % 3 - 1) * u + (k / 3 - 1) * v);
    const float weight = k == 4 ? 4.0f / 9 : k % 2 ? 1.0f / 9 : 1.0f / 36;
    const float rest = weight * density * (1.0f + along + 0.5f * along * along - 1.5f * (u * u + v * v));
    out[k * cells + y * width + x] = f[k] + 1.7f * (rest - f[k]);
  }
}

// A 5 x 5 convolution. A workgroup copies its 16 x 16 pixels and their rim to local memory; the edges repeat.
__kernel void stencil(__global float* out, __global const float* in, __global const float* weights, uint width,
                      uint height) {
  __local float tile[20][20];
  const int lx = get_local_id(0), ly = get_local_id(1);
  const int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  for (int y = ly; y < 20; y += 16) {
    for (int x = lx; x < 20; x += 16) {
      tile[y][x] = in[clamp(top + y - 2, 0, (int)height - 1) * width + clamp(left + x - 2, 0, (int)width - 1)];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (left + lx >= width || top + ly >= height) return;
  float sum = 0.0f;
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) sum += weights[5 * y + x] * tile[ly + y][lx + x];
  }
  out[(top + ly) * width + left + lx] = sum;
}
