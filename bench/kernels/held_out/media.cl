// Pictures, video and sound.

__kernel void median(__global uchar* out, __global const uchar* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  uint v[9];
  for (int k = 0; k < 9; ++k) v[k] = in[(y + k / 3 - 1) * width + x + k % 3 - 1];
  for (int i = 0; i < 5; ++i) {
    for (int j = i + 1; j < 9; ++j) {
      const uint low = min(v[i], v[j]);
      v[j] = max(v[i], v[j]);
      v[i] = low;
    }
  }
  out[y * width + x] = v[4];
}

// NV12 video, whose colour has half the resolution, to RGBA.
__kernel void video_to_rgb(__global uchar4* out, __global const uchar* luma, __global const uchar* chroma, int width,
                           int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const int at = y / 2 * width + (x & ~1);
  const int light = 298 * (luma[y * width + x] - 16) + 128, u = chroma[at] - 128, v = chroma[at + 1] - 128;
  const uchar4 pixel = {(uchar)clamp((light + 409 * v) >> 8, 0, 255),
                        (uchar)clamp((light - 100 * u - 208 * v) >> 8, 0, 255),
                        (uchar)clamp((light + 516 * u) >> 8, 0, 255), 255};
  out[y * width + x] = pixel;
}

__kernel void bilateral(__global float* out, __global const float* in, int radius, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float own = in[y * width + x];
  float sum = 0.0f, total = 0.0f;
  for (int v = max(y - radius, 0); v <= min(y + radius, height - 1); ++v) {
    for (int u = max(x - radius, 0); u <= min(x + radius, width - 1); ++u) {
      const float other = in[v * width + u];
      const float weight = exp(-0.1f * ((u - x) * (u - x) + (v - y) * (v - y)) - 4.0f * (other - own) * (other - own));
      sum += weight * other;
      total += weight;
    }
  }
  out[y * width + x] = sum / total;
}

// Transforms each block of 8 x 8 along its rows and then its columns, as JPEG does. The sides are multiples of 16.
__kernel void block_transform(__global float* out, __global const float* in, __global const float* basis, uint width) {
  __local float tile[16][16];
  __local float rows[16][16];
  const uint x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * width + get_global_id(0);
  tile[y][x] = in[at];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0.0f;
  for (uint k = 0; k < 8; ++k) sum += basis[x % 8 * 8 + k] * tile[y][(x & 8) + k];
  rows[y][x] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0.0f;
  for (uint k = 0; k < 8; ++k) sum += basis[y % 8 * 8 + k] * rows[(y & 8) + k][x];
  out[at] = sum;
}

// Turns a picture about its centre. The cosine and the sine have 16 bits of fraction.
__kernel void turn_picture(__global uint* out, __global const uint* in, int cosine, int sine, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const int dx = x - width / 2, dy = y - height / 2;
  const int u = ((dx * cosine - dy * sine) >> 16) + width / 2, v = ((dx * sine + dy * cosine) >> 16) + height / 2;
  if (u >= 0 && u < width && v >= 0 && v < height) out[y * width + x] = in[v * width + u];
}

// Each bright pixel votes for the lines through it. A direction is two weights below 256.
__kernel void hough(__global uint* votes, __global const uchar* in, __global const uchar* directions, uint count,
                    uint width, uint height) {
  const uint x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height || in[y * width + x] < 240) return;
  for (uint k = 0; k < count; ++k) {
    atomic_inc(&votes[k * (width + height) + ((x * directions[2 * k] + y * directions[2 * k + 1]) >> 8)]);
  }
}

// Five octaves of value noise.
__kernel void clouds(__global float* out, uint width, uint height) {
  const uint x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float u = x / 128.0f, v = y / 128.0f, strength = 0.5f, sum = 0.0f;
  for (int octave = 0; octave < 5; ++octave) {
    float corners[4], s = u - floor(u), t = v - floor(v);
    for (uint k = 0; k < 4; ++k) {
      const uint mixed = ((uint)u + k % 2) * 374761393u + ((uint)v + k / 2) * 668265263u;
      corners[k] = ((mixed ^ mixed >> 13) * 1274126177u >> 8) / 16777216.0f;
    }
    s = s * s * (3.0f - 2.0f * s);
    t = t * t * (3.0f - 2.0f * t);
    const float upper = corners[0] + s * (corners[1] - corners[0]), lower = corners[2] + s * (corners[3] - corners[2]);
    sum += strength * (upper + t * (lower - upper));
    u *= 2.0f;
    v *= 2.0f;
    strength *= 0.5f;
  }
  out[y * width + x] = sum;
}

// A recursive filter of the second order, on interleaved channels of 16-bit sound.
__kernel void biquad(__global float* out, __global const short* in, uint length, uint channels) {
  const uint channel = get_global_id(0);
  if (channel >= channels) return;
  float first = 0.0f, second = 0.0f;
  for (uint t = 0; t < length; ++t) {
    const float x = in[t * channels + channel] / 32768.0f, y = 0.2f * x + first;
    first = 0.4f * x + 0.37f * y + second;
    second = 0.2f * x - 0.2f * y;
    out[t * channels + channel] = y;
  }
}
