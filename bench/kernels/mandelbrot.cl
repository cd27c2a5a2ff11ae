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
