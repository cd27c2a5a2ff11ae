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
