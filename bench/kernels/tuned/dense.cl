// Dense linear algebra, on square matrices.

__kernel void matmul(__global float* c, __global const float* a, __global const float* b, int n) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (column >= n || row >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

// A workgroup makes 64 x 64 of the product, and a work-item 4 x 4 of that. n is a multiple of 64.
__kernel void blocked_gemm(__global float* c, __global const float* a, __global const float* b, uint n) {
  __local float a_tile[16][65];
  __local float b_tile[16][64];
  const uint x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 64, top = get_group_id(1) * 64;
  float sums[4][4] = {{0.0f}};
  for (uint start = 0; start < n; start += 16) {
    for (int i = 0; i < 4; ++i) {
      a_tile[x][y + 16 * i] = a[(top + y + 16 * i) * n + start + x];
      b_tile[y][x + 16 * i] = b[(start + y) * n + left + x + 16 * i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) sums[i][j] += a_tile[k][y + 16 * i] * b_tile[k][x + 16 * j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) c[(top + y + 16 * i) * n + left + x + 16 * j] = sums[i][j];
  }
}

// Each work-item walks a row of its own.
__kernel void matvec(__global float* y, __global const float* a, __global const float* x, uint n) {
  const uint row = get_global_id(0);
  if (row >= n) return;
  float sum = 0.0f;
  for (uint k = 0; k < n; ++k) sum += a[row * n + k] * x[k];
  y[row] = sum;
}

__kernel void vecmat(__global double* y, __global const double* a, __global const double* x, uint n) {
  const size_t column = get_global_id(0);
  if (column >= n) return;
  double sum = 0.0;
  for (size_t k = 0; k < n; ++k) sum += x[k] * a[k * n + column];
  y[column] = sum;
}

// A workgroup to a row.
__kernel void softmax(__global float* out, __global const float* in, uint width) {
  __local float partial[256];
  const uint id = get_local_id(0), start = get_group_id(0) * width;
  float top = -INFINITY, sum = 0.0f;
  for (uint i = id; i < width; i += 256) top = fmax(top, in[start + i]);
  partial[id] = top;
  for (uint stride = 128; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride) partial[id] = fmax(partial[id], partial[id + stride]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  top = partial[0];
  for (uint i = id; i < width; i += 256) sum += exp(in[start + i] - top);
  barrier(CLK_LOCAL_MEM_FENCE);
  partial[id] = sum;
  for (uint stride = 128; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride) partial[id] += partial[id + stride];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = id; i < width; i += 256) out[start + i] = exp(in[start + i] - top) / partial[0];
}

// A work-item to a row.
__kernel void short_softmax(__global float* out, __global const float* in, uint width, uint rows) {
  const uint row = get_global_id(0);
  if (row >= rows) return;
  float top = -INFINITY, sum = 0.0f;
  for (uint i = 0; i < width; ++i) top = fmax(top, in[row * width + i]);
  for (uint i = 0; i < width; ++i) sum += exp(in[row * width + i] - top);
  for (uint i = 0; i < width; ++i) out[row * width + i] = exp(in[row * width + i] - top) / sum;
}

// C = A B for square matrices, in tiles of 16 x 16. n is a multiple of 16.
__kernel void sgemm(__global float* c, __global const float* a, __global const float* b, uint n) {
  __local float a_tile[16][16];
  __local float b_tile[16][16];
  const uint x = get_local_id(0), y = get_local_id(1);
  const uint column = get_global_id(0), row = get_global_id(1);
  float sum = 0.0f;
  for (uint start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
