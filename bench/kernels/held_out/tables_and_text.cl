// Databases, text and ciphers.

// A block of ChaCha20's key stream for each work-item.
__kernel void chacha(__global uint* out, __global const uint* key, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint x[16];
  for (int k = 0; k < 16; ++k) x[k] = k == 12 ? i : key[k];
  for (int turn = 0; turn < 10; ++turn) {
#pragma unroll
    for (int q = 0; q < 8; ++q) {
      const int a = q % 4, b = 4 + (q + q / 4) % 4, c = 8 + (q + q / 4 * 2) % 4, d = 12 + (q + q / 4 * 3) % 4;
      x[d] = rotate(x[d] ^ (x[a] += x[b]), 16u);
      x[b] = rotate(x[b] ^ (x[c] += x[d]), 12u);
      x[d] = rotate(x[d] ^ (x[a] += x[b]), 8u);
      x[b] = rotate(x[b] ^ (x[c] += x[d]), 7u);
    }
  }
  for (int k = 0; k < 16; ++k) out[16 * i + k] = x[k] + (k == 12 ? i : key[k]);
}

// Looks each key up in a table of 65,536 slots with linear probing. Slots below `vacant` are empty.
__kernel void hash_probe(__global uint* found, __global const uint* slots, __global const uint* keys, uint vacant,
                         uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint slot = keys[i] * 2654435761u >> 16;
  while (slots[slot] >= vacant && slots[slot] != keys[i]) slot = (slot + 1) & 65535;
  found[i] = slot;
}

__kernel void find_pattern(__global uchar* matches, __global const uchar* text, __global const uchar* pattern,
                           uint length, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint k = 0;
  while (k < length && text[i + k] == pattern[k]) ++k;
  matches[i] = k == length;
}

// The nearest of some 128-bit descriptors to each query, by the number of bits that differ.
__kernel void hamming(__global uint* best, __global const ulong* queries, __global const ulong* known, uint count,
                      uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint least = 0xffffffffu;
  for (uint k = 0; k < count; ++k) {
    const uint distance = popcount(queries[2 * i] ^ known[2 * k]) + popcount(queries[2 * i + 1] ^ known[2 * k + 1]);
    least = min(least, distance << 16 | k);
  }
  best[i] = least;
}

// Each workgroup moves those of its values that are below a limit to the front, in order.
__kernel void compact(__global uint* out, __global const uint* in, uint limit) {
  __local uint counts[256];
  const uint id = get_local_id(0), value = in[get_global_id(0)];
  counts[id] = value < limit;
  for (uint stride = 1; stride < 256; stride *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id & stride) counts[id] += counts[(id & ~(stride - 1)) - 1];
  }
  if (value < limit) out[get_group_id(0) * 256 + counts[id] - 1] = value;
}

__kernel void base64(__global uchar* text, __global const uchar* data, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const uint bits = data[3 * i] << 16 | data[3 * i + 1] << 8 | data[3 * i + 2];
  for (uint k = 0; k < 4; ++k) {
    const uint six = bits >> (18 - 6 * k) & 63;
    const uint sign = six == 62 ? '+' : '/';
    text[4 * i + k] = six < 26 ? 'A' + six : six < 52 ? 'a' + six - 26 : six < 62 ? '0' + six - 52 : sign;
  }
}

// The revenue of the orders of one year that pass a filter, for each work-item of a fixed grid.
__kernel void revenue(__global ulong* totals, __global const ushort* days, __global const uchar* discounts,
                      __global const uint* prices, uint year, uint n) {
  ulong total = 0;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
    if (days[i] / 365 == year && discounts[i] >= 3 && discounts[i] <= 7) total += (ulong)prices[i] * discounts[i];
  }
  totals[get_global_id(0)] = total;
}

// Merges two sorted arrays of `length` values. Each work-item finds its place by bisection, and then takes 8 values.
__kernel void merge_sorted(__global uint* out, __global const uint* a, __global const uint* b, uint length) {
  const uint first = 8 * get_global_id(0);
  if (first >= 2 * length) return;
  uint i = first > length ? first - length : 0, high = min(first, length);
  while (i < high) {
    const uint middle = (i + high) / 2;
    if (a[middle] <= b[first - middle - 1]) {
      i = middle + 1;
    } else {
      high = middle;
    }
  }
  uint j = first - i;
  for (uint k = 0; k < 8; ++k) out[first + k] = j >= length || (i < length && a[i] <= b[j]) ? a[i++] : b[j++];
}
