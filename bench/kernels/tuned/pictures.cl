// Image processing.

__kernel void sobel(__global float* out, __global const uchar* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  __global const uchar* p = in + y * width + x;
  const int across = p[1 - width] + 2 * p[1] + p[1 + width] - p[-1 - width] - 2 * p[-1] - p[width - 1];
  const int down = p[width - 1] + 2 * p[width] + p[width + 1] - p[-width - 1] - 2 * p[-width] - p[1 - width];
  out[y * width + x] = sqrt((float)(across * across + down * down));
}

// Enlarges the top left of a picture, with bilinear weights.
__kernel void zoom(__global float* out, __global const float* in, float scale, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float u = x * scale, v = y * scale, s = u - floor(u), t = v - floor(v);
  const int at = (int)v * width + (int)u;
  out[y * width + x] =
      (1 - t) * ((1 - s) * in[at] + s * in[at + 1]) + t * ((1 - s) * in[at + width] + s * in[at + width + 1]);
}

// The shift, of up to `range` pixels, at which a window of one picture best matches the other.
__kernel void disparity(__global uint* shifts, __global const uchar* left, __global const uchar* right, int range,
                        int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x + range + 4 > width || y + 4 > height) return;
  uint least = 0xffffffffu, best = 0;
  for (int shift = 0; shift < range; ++shift) {
    uint cost = 0;
    for (int k = 0; k < 16; ++k) {
      const int at = (y + k / 4) * width + x + k % 4;
      cost += abs(left[at] - right[at + shift]);
    }
    if (cost < least) {
      least = cost;
      best = shift;
    }
  }
  shifts[y * width + x] = best;
}

// Adds up a volume along slanted rays, until each is opaque.
__kernel void ray_cast(__global uint* out, __global const uchar* volume, uint side) {
  const uint x = get_global_id(0), y = get_global_id(1);
  if (x >= 4 * side || y >= 4 * side) return;
  uint light = 0, opacity = 0;
  for (uint z = 0; z < side && opacity < 2000; ++z) {
    const uint density = volume[(z * side + (y + z) / 5) * side + (x + z) / 5];
    if (density > 200) {
      light += density * (2000 - opacity);
      opacity += density;
    }
  }
  out[y * 4 * side + x] = light;
}
