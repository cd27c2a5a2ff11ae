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
