// Simulation and linear algebra.

__kernel void heat(__global double* out, __global const double* in, uint side) {
  const size_t i = get_global_id(0), plane = side * side;
  const uint x = i % side, y = i / side % side, z = i / plane;
  if (x == 0 || y == 0 || z == 0 || x == side - 1 || y == side - 1 || z >= side - 1) return;
  out[i] = 0.4 * in[i] + 0.1 * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side] + in[i - plane] + in[i + plane]);
}

// The lower triangle of a matrix times its transpose.
__kernel void gram(__global float* c, __global const float* a, int depth, int n) {
  const int j = get_global_id(0), i = get_global_id(1);
  if (i >= n || j > i) return;
  float sum = 0.0f;
  for (int k = 0; k < depth; ++k) sum += a[i * depth + k] * a[j * depth + k];
  c[i * n + j] = sum;
}

// Thomas's algorithm, on a tridiagonal system for each work-item. The second half of `x` is its workspace.
__kernel void tridiagonal(__global float* x, __global const float* diagonal, __global const float* right, uint length,
                          uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  __global float* ratios = x + length * n;
  float ratio = 0.0f, value = 0.0f;
  for (uint k = 0; k < length; ++k) {
    ratio = 1.0f / (diagonal[k * n + i] - ratio);
    value = (right[k * n + i] - value) * ratio;
    ratios[k * n + i] = ratio;
    x[k * n + i] = value;
  }
  for (int k = length - 2; k >= 0; --k) x[k * n + i] = value = x[k * n + i] - ratios[k * n + i] * value;
}

// The Lennard-Jones energy of each atom, over a list of its neighbours.
__kernel void molecules(__global float* energies, __global const float4* atoms, __global const uint* neighbours,
                        uint count, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float4 own = atoms[i];
  float energy = 0.0f;
  for (uint k = 0; k < count; ++k) {
    const float4 other = atoms[neighbours[k * n + i]];
    const float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
    const float square = dx * dx + dy * dy + dz * dz;
    if (square < 2.0f) {
      const float inverse = 1.0f / (1.0f + square), sixth = inverse * inverse * inverse;
      energy += (sixth * sixth - sixth) * (2.0f - square);
    }
  }
  energies[i] = energy;
}

// The potential of a few charges, on a grid.
__kernel void coulomb(__global float* out, __global const float4* charges, uint count, uint width, uint height) {
  const uint x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (uint k = 0; k < count; ++k) {
    const float dx = 0.001f * x - charges[k].x, dy = 0.001f * y - charges[k].y;
    sum += charges[k].w / sqrt(dx * dx + dy * dy + charges[k].z);
  }
  out[y * width + x] = sum;
}

// Each workgroup transforms 512 complex values, by Stockham's method.
__kernel void fft(__global float2* out, __global const float2* in) {
  __local float2 values[512];
  const uint id = get_local_id(0), start = get_group_id(0) * 512;
  float2 a = in[start + id], b = in[start + id + 256];
  for (uint span = 1; span < 512; span *= 2) {
    const uint k = id & (span - 1);
    const float c = cospi((float)k / span), s = -sinpi((float)k / span);
    const float real = b.x * c - b.y * s, imaginary = b.x * s + b.y * c;
    const float2 sum = {a.x + real, a.y + imaginary}, difference = {a.x - real, a.y - imaginary};
    values[2 * id - k] = sum;
    values[2 * id - k + span] = difference;
    barrier(CLK_LOCAL_MEM_FENCE);
    a = values[id];
    b = values[id + 256];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[start + id] = a;
  out[start + id + 256] = b;
}
