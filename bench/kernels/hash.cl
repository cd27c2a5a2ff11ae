// The 32-bit MurmurHash3 of each key, which is `words` words long.
__kernel void hash(__global uint* hashes, __global const uint* keys, uint words, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint h = 0;
  for (uint word = 0; word < words; ++word) {
    h ^= rotate(keys[i * words + word] * 0xcc9e2d51u, 15u) * 0x1b873593u;
    h = rotate(h, 13u) * 5 + 0xe6546b64u;
  }
  h ^= 4 * words;
  h = (h ^ h >> 16) * 0x85ebca6bu;
  h = (h ^ h >> 13) * 0xc2b2ae35u;
  hashes[i] = h ^ h >> 16;
}
