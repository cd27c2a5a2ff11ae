// A sparse matrix times a vector. Every row has the same number of entries, and they are stored by column (ELLPACK).
__kernel void gather(__global float* y, __global const float* entries, __global const uint* columns,
                     __global const float* x, uint per_row, uint rows) {
  const uint row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0.0f;
  for (uint k = 0; k < per_row; ++k) sum += entries[k * rows + row] * x[columns[k * rows + row]];
  y[row] = sum;
}
