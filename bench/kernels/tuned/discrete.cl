// Graphs, strings and numbers.

// One level of a breadth-first search: a node is reached if any neighbour is in the frontier.
__kernel void frontier(__global uint* parents, __global const uint* starts, __global const uint* edges,
                       __global const uchar* levels, uint n) {
  const uint node = get_global_id(0);
  if (node >= n) return;
  const uint end = starts[node + 1];
  for (uint edge = starts[node]; edge < end; ++edge) {
    if (levels[edges[edge]] == 3) {
      parents[node] = edges[edge];
      break;
    }
  }
}

__kernel void crc(__global uint* sums, __global const uchar* packets, __global const uint* table, uint length, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint sum = 0xffffffffu;
  for (uint k = 0; k < length; ++k) sum = table[(sum ^ packets[i * length + k]) & 255] ^ sum >> 8;
  sums[i] = ~sum;
}

// Ten rounds of the Philox generator.
__kernel void philox(__global uint4* out, uint seed, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint4 x = {i, 0, 1, 2};
  for (uint k = 0; k < 10; ++k) {
    const uint4 next = {mul_hi(0xcd9e8d57u, x.z) ^ x.y ^ (seed + k * 0x9e3779b9u), 0xcd9e8d57u * x.z,
                        mul_hi(0xd2511f53u, x.x) ^ x.w ^ k * 0xbb67ae85u, 0xd2511f53u * x.x};
    x = next;
  }
  out[i] = x;
}

__kernel void least_factor(__global uint* factors, uint first, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const uint number = first + 2 * i;
  uint factor = 3;
  while (factor * factor <= number && number % factor != 0) factor += 2;
  factors[i] = factor;
}

// Levenshtein's distance from each word to one pattern.
__kernel void edit_distance(__global uint* distances, __global const uchar* words, __global const uchar* pattern,
                            uint length, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint row[65];
  for (uint j = 0; j <= length; ++j) row[j] = j;
  for (uint k = 0; k < length; ++k) {
    const uchar letter = words[k * n + i];
    uint diagonal = row[0]++;
    for (uint j = 1; j <= length; ++j) {
      const uint above = row[j];
      row[j] = min(min(above, row[j - 1]) + 1, diagonal + (letter != pattern[j - 1]));
      diagonal = above;
    }
  }
  distances[i] = row[length];
}

// The sum of the values of each key, first within a workgroup.
__kernel void group_by(__global uint* totals, __global const uint* keys, __global const uint* values, uint n) {
  __local uint sums[1024];
  for (uint key = get_local_id(0); key < 1024; key += get_local_size(0)) sums[key] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
    if (values[i] > 100) atomic_add(&sums[keys[i]], values[i]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint key = get_local_id(0); key < 1024; key += get_local_size(0)) atomic_add(&totals[key], sums[key]);
}
