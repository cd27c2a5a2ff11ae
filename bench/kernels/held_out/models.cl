// Physics, finance and numerical methods.

// The electric half of a step on Yee's grid in 3-D. Each field holds its three components one after another.
__kernel void maxwell(__global float* next, __global const float* e, __global const float* h, int side) {
  const int x = get_global_id(0), y = get_global_id(1) % side, z = get_global_id(1) / side;
  if (x < 1 || y < 1 || z < 1 || x >= side || z >= side) return;
  const int plane = side * side, i = z * plane + y * side + x, j = i + plane * side, k = j + plane * side;
  next[i] = e[i] + 0.5f * (h[k] - h[k - side] - h[j] + h[j - plane]);
  next[j] = e[j] + 0.5f * (h[i] - h[i - plane] - h[k] + h[k - 1]);
  next[k] = e[k] + 0.5f * (h[j] - h[j - 1] - h[i] + h[i - side]);
}

// Rusanov's flux of shallow water through the three sides of each cell of a mesh. A neighbour past the end is a wall.
__kernel void mesh_flux(__global float* out, __global const float* depths, __global const float* flows,
                        __global const uint* neighbours, __global const float* normals, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const float depth = depths[i], flow = flows[i];
  float mass = 0.0f, momentum = 0.0f;
  for (uint side = 0; side < 3; ++side) {
    const uint other = neighbours[side * n + i];
    const float normal = normals[side * n + i];
    if (other >= n) {
      momentum += 4.9f * depth * depth * normal;
      continue;
    }
    const float d = depths[other], f = flows[other];
    const float speed = fmax(fabs(flow / depth) + sqrt(9.8f * depth), fabs(f / d) + sqrt(9.8f * d));
    mass += 0.5f * (normal * (flow + f) - speed * (d - depth));
    const float push = flow * flow / depth + f * f / d + 4.9f * (depth * depth + d * d);
    momentum += 0.5f * (normal * push - speed * (f - flow));
  }
  out[i] = mass;
  out[n + i] = momentum;
}

// Solves Kepler's equation by Newton's method.
__kernel void kepler(__global double* anomalies, __global const double* means, __global const double* eccentricities,
                     uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const double mean = means[i], e = eccentricities[i];
  double anomaly = mean, change = 1.0;
  for (int k = 0; k < 20 && fabs(change) > 1e-10; ++k) {
    change = (anomaly - e * sin(anomaly) - mean) / (1.0 - e * cos(anomaly));
    anomaly -= change;
  }
  anomalies[i] = anomaly;
}

// Predators and prey, by the midpoint method.
__kernel void populations(__global float2* ends, __global const float2* starts, uint steps, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float2 now = starts[i];
  for (uint k = 0; k < steps; ++k) {
    const float prey = now.x + 0.005f * now.x * (1.1f - now.y), hunters = now.y + 0.005f * now.y * (now.x - 0.9f);
    now.x += 0.01f * prey * (1.1f - hunters);
    now.y += 0.01f * hunters * (prey - 0.9f);
  }
  ends[i] = now;
}

// The price of an American put, on a binomial tree of 255 steps. A workgroup takes an option.
__kernel void binomial_tree(__global float* prices, __global const float* spots, float strike) {
  __local float values[256];
  const int id = get_local_id(0);
  float spot = spots[get_group_id(0)] * exp(0.02f * (2 * id - 255));
  values[id] = fmax(strike - spot, 0.0f);
  for (int level = 255; level > 0; --level) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const float held = id < level ? 0.499f * values[id + 1] + 0.5f * values[id] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    spot *= 1.0202013f;
    if (id < level) values[id] = fmax(held, strike - spot);
  }
  if (id == 0) prices[get_group_id(0)] = values[0];
}

// Factors a 5 x 5 matrix for each work-item, after adding 6 to its diagonal.
__kernel void cholesky(__global float* factors, __global const float* matrices, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  float l[5][5];
  for (int r = 0; r < 5; ++r) {
    for (int c = 0; c <= r; ++c) {
      float rest = matrices[25 * i + 5 * r + c];
      for (int k = 0; k < c; ++k) rest -= l[r][k] * l[c][k];
      factors[25 * i + 5 * r + c] = l[r][c] = r == c ? sqrt(rest + 6.0f) : rest / l[c][c];
    }
  }
}

// Shares each particle's charge among the four nodes around it. Positions have 8 bits of fraction.
__kernel void deposit(__global uint* charges, __global const uint2* positions, uint side, uint n) {
  const uint i = get_global_id(0);
  if (i >= n) return;
  const uint2 p = positions[i];
  const uint at = (p.y >> 8) * side + (p.x >> 8), s = p.x & 255, t = p.y & 255;
  atomic_add(&charges[at], (256 - s) * (256 - t));
  atomic_add(&charges[at + 1], s * (256 - t));
  atomic_add(&charges[at + side], (256 - s) * t);
  atomic_add(&charges[at + side + 1], s * t);
}

// One step of Gaussian elimination.
__kernel void eliminate(__global double* out, __global const double* a, uint pivot, uint n) {
  const uint column = get_global_id(0), row = get_global_id(1);
  if (column >= n || row >= n) return;
  double value = a[row * n + column];
  if (row > pivot && column >= pivot) value -= a[row * n + pivot] / a[pivot * n + pivot] * a[pivot * n + column];
  out[row * n + column] = value;
}
