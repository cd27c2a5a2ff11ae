// Kernels whose addresses come from their data.

// A sparse matrix in compressed rows, times a vector.
__kernel void csr(__global float* y, __global const uint* starts, __global const uint* columns,
                  __global const float* entries, __global const float* x, uint rows) {
  const uint row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0.0f;
  for (uint at = starts[row]; at < starts[row + 1]; ++at) sum += entries[at] * x[columns[at]];
  y[row] = sum;
}

__kernel void binary_search(__global uint* places, __global const uint* sorted, __global const uint* keys, uint length,
                            uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const uint key = keys[i];
  uint low = 0, high = length;
  while (low < high) {
    const uint middle = (low + high) / 2;
    if (sorted[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  places[i] = low;
}

// Rounds of a cipher with four tables of 256 words.
__kernel void tables(__global uint* out, __global const uint* in, __global const uint* table, uint rounds, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint word = in[i];
  for (uint turn = 0; turn < rounds; ++turn) {
    word = table[word & 255] ^ table[256 + (word >> 8 & 255)] ^ table[512 + (word >> 16 & 255)] ^
           table[768 + (word >> 24)];
  }
  out[i] = word;
}

__kernel void chase(__global uint* ends, __global const uint* next, uint hops, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint at = i;
  for (uint hop = 0; hop < hops; ++hop) at = next[at];
  ends[i] = at;
}

__kernel void tally(__global uint* counts, __global const uint* keys, uint n) {
  const uint i = get_global_id(0);
  if (i < n) atomic_inc(&counts[keys[i]]);
}

// Keeps the least value that is sent to each place.
__kernel void scatter_min(__global int* least, __global const uint* places, __global const int* values, uint n) {
  const uint i = get_global_id(0);
  if (i < n) atomic_min(&least[places[i]], values[i]);
}

// The median of up to 40 values, by sorting them in a private array.
__kernel void insertion_sort(__global float* medians, __global const float* in, uint length, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float sorted[40];
  for (uint k = 0; k < length; ++k) {
    const float value = in[k * n + i];
    uint at = k;
    for (; at > 0 && sorted[at - 1] > value; --at) sorted[at] = sorted[at - 1];
    sorted[at] = value;
  }
  medians[i] = sorted[length / 2];
}

// A sparse matrix times a vector. Every row has the same number of entries, and they are stored by column (ELLPACK).
__kernel void gather(__global float* y, __global const float* entries, __global const uint* columns,
                     __global const float* x, uint per_row, uint rows) {
  const uint row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0.0f;
  for (uint k = 0; k < per_row; ++k) sum += entries[k * rows + row] * x[columns[k * rows + row]];
  y[row] = sum;
}

// Counts bytes: each workgroup in local memory first, then all together.
__kernel void histogram(__global uint* counts, __global const uchar* bytes, uint n) {
  __local uint bins[256];
  const uint id = get_local_id(0);
  bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[bytes[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[id], bins[id]);
}
