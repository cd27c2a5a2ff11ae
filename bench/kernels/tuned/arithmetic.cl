// Kernels that are bound by arithmetic, some with loops that neighbours leave at different times.

__kernel void gelu(__global float* out, __global const float* in, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float x = in[i];
  out[i] = 0.5f * x * (1.0f + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
}

// The magnitude of each term of a discrete Fourier transform.
__kernel void spectrum(__global float* out, __global const float* samples, uint length, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float real = 0.0f, imaginary = 0.0f;
  for (uint k = 0; k < length; ++k) {
    const float angle = 6.2831853f * i / n * k;
    real += samples[k] * cos(angle);
    imaginary -= samples[k] * sin(angle);
  }
  out[i] = sqrt(real * real + imaginary * imaginary);
}

// The distance to the nearest of a few centres in 16 dimensions. Compilers read those with wide scalar loads.
__kernel void nearest(__global float* out, __global const float* points, __global const float* centres, uint count,
                      uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float own[16], least = INFINITY;
  for (int d = 0; d < 16; ++d) own[d] = points[d * n + i];
  for (uint c = 0; c < count; ++c) {
    __global const float* centre = centres + 16 * c;
    float square = 0.0f;
    for (int d = 0; d < 16; ++d) square += (own[d] - centre[d]) * (own[d] - centre[d]);
    least = fmin(least, square);
  }
  out[i] = least;
}

__kernel void darts(__global uint* hits, uint throws, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint state = i * 2654435761u + 1, inside = 0;
  for (uint k = 0; k < throws; ++k) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    const float x = (state & 2047) / 2048.0f, y = (state >> 21) / 2048.0f;
    inside += x * x + y * y < 1.0f;
  }
  hits[i] = inside;
}

__kernel void modular_power(__global uint* out, __global const uint* bases, uint exponent, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  ulong result = 1, base = bases[i];
  for (uint rest = exponent; rest != 0; rest /= 2) {
    if (rest % 2) result = result * base % 998244353;
    base = base * base % 998244353;
  }
  out[i] = result;
}

__kernel void collatz(__global uint* lengths, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint length = 0;
  for (ulong x = i + 1; x != 1; ++length) x = x % 2 ? 3 * x + 1 : x / 2;
  lengths[i] = length;
}

__kernel void euclid(__global uint* divisors, __global const uint* a, __global const uint* b, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  uint x = a[i], y = b[i];
  while (y != 0) {
    const uint rest = x % y;
    x = y;
    y = rest;
  }
  divisors[i] = x;
}

// Each run of 32 work-items takes one of three long paths.
__kernel void materials(__global float* out, __global const float* in, __global const uint* kinds, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float x = in[i];
  if (kinds[i / 32] == 0) {
    for (int k = 0; k < 20; ++k) x = 0.5f * (x + in[i] / x);
  } else if (kinds[i / 32] == 1) {
    x = pow(x, 2.2f) + log(1.0f + x);
  } else {
    x = atan2(x, 1.5f) * exp(-x);
  }
  out[i] = x;
}

// The pull of all bodies on each. A body is its position and its mass.
__kernel void nbody(__global float4* pulls, __global const float4* bodies, float softening, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float4 own = bodies[i];
  float4 pull = {0.0f, 0.0f, 0.0f, 0.0f};
  for (uint j = 0; j < n; ++j) {
    const float4 other = bodies[j];
    const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    const float inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
    const float strength = other.w * inverse * inverse * inverse;
    pull.x += strength * dx;
    pull.y += strength * dy;
    pull.z += strength * dz;
  }
  pulls[i] = pull;
}

// A loop that neighbours leave at different times. Every fma is written out, so that all compilers round alike.
__kernel void mandelbrot(__global uint* counts, uint width, uint height, float step, uint limit) {
  const uint column = get_global_id(0), row = get_global_id(1);
  if (column >= width || row >= height) return;
  const float cx = fma((float)column, step, -2.0f), cy = fma((float)row, step, -1.25f);
  float x = 0.0f, y = 0.0f;
  uint count = 0;
  while (count < limit && fma(x, x, y * y) <= 4.0f) {
    const float next_x = fma(x, x, fma(-y, y, cx));
    y = fma(2.0f * x, y, cy);
    x = next_x;
    ++count;
  }
  counts[row * width + column] = count;
}

// The Black-Scholes price of call options, in f64.
__kernel void options(__global double* calls, __global const double* prices, __global const double* strikes,
                      __global const double* years, double rate, double volatility, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const double spread = volatility * sqrt(years[i]);
  const double d = (log(prices[i] / strikes[i]) + rate * years[i]) / spread + 0.5 * spread;
  const double discounted = strikes[i] * exp(-rate * years[i]);
  calls[i] = 0.5 * (prices[i] * erfc(-d * M_SQRT1_2) - discounted * erfc((spread - d) * M_SQRT1_2));
}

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
