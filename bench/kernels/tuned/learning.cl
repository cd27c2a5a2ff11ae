// Layers of neural networks.

// A workgroup to a row.
__kernel void layer_norm(__global float* out, __global const float* in, __global const float* gain, uint width) {
  __local float sums[256];
  __local float squares[256];
  const uint id = get_local_id(0);
  __global const float* row = in + (size_t)get_group_id(0) * width;
  float sum = 0.0f, square = 0.0f;
  for (uint i = id; i < width; i += 256) {
    sum += row[i];
    square += row[i] * row[i];
  }
  sums[id] = sum;
  squares[id] = square;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint half_size = 128; half_size > 0; half_size >>= 1) {
    if (id < half_size) {
      sums[id] += sums[id + half_size];
      squares[id] += squares[id + half_size];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const float mean = sums[0] / width, scale = rsqrt(squares[0] / width - mean * mean + 1e-5f);
  for (uint i = id; i < width; i += 256) out[get_group_id(0) * width + i] = (row[i] - mean) * scale * gain[i];
}

__kernel void adam(__global float* out, __global const float* weights, __global const float* gradients,
                   __global const float* means, __global const float* variances, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float g = gradients[i], m = 0.9f * means[i] + 0.1f * g, v = 0.999f * variances[i] + 0.001f * g * g;
  out[i] = weights[i] - 0.01f * m / (sqrt(v) + 1e-8f);
  out[n + i] = m;
  out[2 * n + i] = v;
}

// Rotary position embedding, on heads of 64 pairs.
__kernel void rotary(__global float2* out, __global const float2* in, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float angle = (i / 64 % 128) * exp2(-0.2f * (i % 64));
  const float2 x = in[i];
  const float2 turned = {x.x * cos(angle) - x.y * sin(angle), x.x * sin(angle) + x.y * cos(angle)};
  out[i] = turned;
}

// A 3 x 3 convolution of several channels into one.
__kernel void convolution(__global float* out, __global const float* in, __global const float* filters, int channels,
                          int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int c = 0; c < channels; ++c) {
    for (int r = 0; r < 3; ++r) {
      for (int s = 0; s < 3; ++s) {
        const int u = x + s - 1, v = y + r - 1;
        if (u >= 0 && u < width && v >= 0 && v < height) {
          sum += filters[9 * c + 3 * r + s] * in[(c * height + v) * width + u];
        }
      }
    }
  }
  out[y * width + x] = fmax(sum, 0.0f);
}

__kernel void max_pool(__global float* out, __global const float* in, uint width, uint height) {
  const uint x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  __global const float* corner = in + 4 * y * width + 2 * x;
  out[y * width + x] = fmax(fmax(corner[0], corner[1]), fmax(corner[2 * width], corner[2 * width + 1]));
}

// The sum of a bag of rows, each of 128 values.
__kernel void embedding(__global float* out, __global const float* table, __global const uint* words, uint length,
                        uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float sum = 0.0f;
  for (uint k = 0; k < length; ++k) sum += table[words[i / 128 * length + k] * 128 + i % 128];
  out[i] = sum;
}
