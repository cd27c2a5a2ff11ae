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
