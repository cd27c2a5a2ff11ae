// Steps of running a neural network.

__kernel void swiglu(__global float* out, __global const float* in, uint width, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const uint at = i / width * 2 * width + i % width;
  out[i] = in[at] / (1.0f + exp(-in[at])) * in[at + width];
}

// A matrix of 4-bit weights, with a scale for each 64 of them, times a vector. A workgroup takes a row.
__kernel void quantised_matvec(__global float* y, __global const uint* weights, __global const float* scales,
                               __global const float* x, uint words) {
  __local float partial[256];
  const uint id = get_local_id(0), row = get_group_id(0);
  float sum = 0.0f;
  for (uint w = id; w < words; w += 256) {
    const uint eight = weights[row * words + w];
    float part = 0.0f;
    for (uint k = 0; k < 8; ++k) part += ((int)(eight >> 4 * k & 15) - 8) * x[8 * w + k];
    sum += part * scales[(row * words + w) / 8];
  }
  partial[id] = sum;
  for (uint stride = 128; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride) partial[id] += partial[id + stride];
  }
  if (id == 0) y[row] = partial[0];
}

__kernel void batch_norm(__global float* out, __global const float* in, __global const float* means,
                         __global const float* variances, uint channels, uint area, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const uint channel = i / area % channels;
  out[i] = fmax((in[i] - means[channel]) * rsqrt(variances[channel] + 1e-5f), 0.0f);
}

// The place of the largest value of each row. A workgroup takes a row.
__kernel void arg_max(__global uint* places, __global const float* in, uint width) {
  __local float tops[256];
  __local uint wheres[256];
  const uint id = get_local_id(0);
  float top = -INFINITY;
  uint where = 0;
  for (uint i = id; i < width; i += 256) {
    const float value = in[get_group_id(0) * width + i];
    if (value > top) {
      top = value;
      where = i;
    }
  }
  tops[id] = top;
  wheres[id] = where;
  for (uint stride = 128; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride && tops[id + stride] > tops[id]) {
      tops[id] = tops[id + stride];
      wheres[id] = wheres[id + stride];
    }
  }
  if (id == 0) places[get_group_id(0)] = wheres[0];
}

// Lays out the 3 x 3 patches of a picture, at a stride of 2, as the columns of a matrix.
__kernel void im2col(__global float* columns, __global const float* in, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1), across = width / 2, down = height / 2;
  if (x >= across || y >= down) return;
  for (int k = 0; k < 9; ++k) {
    const int u = 2 * x + k % 3 - 1, v = 2 * y + k / 3 - 1;
    columns[(k * down + y) * across + x] = u >= 0 && v >= 0 && u < width && v < height ? in[v * width + u] : 0.0f;
  }
}

// The gates of an LSTM. The new cells follow the outputs.
__kernel void lstm_cell(__global float* out, __global const float* gates, __global const float* cells, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float input = 1.0f / (1.0f + exp(-gates[i])), forget = 1.0f / (1.0f + exp(-gates[n + i]));
  const float cell = forget * cells[i] + input * tanh(gates[2 * n + i]);
  out[i] = tanh(cell) / (1.0f + exp(-gates[3 * n + i]));
  out[n + i] = cell;
}

// Attention with heads of 8 and a running softmax. Each query sees the `window` keys from its own on.
__kernel void window_attention(__global float* out, __global const float* queries, __global const float* keys,
                               __global const float* values, uint window, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float top = -INFINITY, total = 0.0f, sums[8] = {0.0f};
  for (uint j = i; j < i + window; ++j) {
    float score = 0.0f;
    for (int d = 0; d < 8; ++d) score += queries[8 * i + d] * keys[8 * j + d];
    const float next = fmax(top, score), fade = exp(top - next), weight = exp(score - next);
    for (int d = 0; d < 8; ++d) sums[d] = sums[d] * fade + weight * values[8 * j + d];
    total = total * fade + weight;
    top = next;
  }
  for (int d = 0; d < 8; ++d) out[8 * i + d] = sums[d] / total;
}

// The sum of the leaves that each sample of 16 features reaches, in trees of depth 6.
__kernel void forest(__global float* out, __global const float* samples, __global const uchar* features,
                     __global const float* nodes, uint trees, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float sum = 0.0f;
  for (uint tree = 0; tree < trees; ++tree) {
    uint node = 1;
    while (node < 64) node = 2 * node + (samples[16 * i + features[64 * tree + node]] > nodes[128 * tree + node]);
    sum += nodes[128 * tree + node];
  }
  out[i] = sum;
}
