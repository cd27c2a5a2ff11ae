// Steady heat on a plate whose edges are held fixed, by Jacobi's method. One launch runs until no cell changes by more
// than `tolerance`. For a stencil of your own, change `update`.

static float update(global const float* field, uint cell, uint width) {
  return 0.25f * ((field[cell - width] + field[cell + width]) + (field[cell - 1] + field[cell + 1]));
}

// `now` and `next` start equal, and change places at each sweep. `changes` is three zeros.
kernel __attribute__((reqd_work_group_size(64, 4, 1))) void jacobi(global float* now, global float* next,
                                                                   global uint* changes, global uint* sweeps_done,
                                                                   uint width, uint height, uint most_sweeps,
                                                                   float tolerance) {
  local uint group_change;
  const bool leads_group = get_local_id(0) == 0 && get_local_id(1) == 0;
  const bool leads_grid = get_global_id(0) == 0 && get_global_id(1) == 0;
  uint sweep = 0;
  while (sweep < most_sweeps) {
    if (leads_group) group_change = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // The grid is only as large as the device holds at once, so each work-item has many cells.
    float change = 0;
    for (uint y = 1 + get_global_id(1); y < height - 1; y += get_global_size(1)) {
      for (uint x = 1 + get_global_id(0); x < width - 1; x += get_global_size(0)) {
        const uint cell = y * width + x;
        const float value = update(now, cell, width);
        change = fmax(change, fabs(value - now[cell]));
        next[cell] = value;
      }
    }

    // Floats that are not negative sort as their bits do.
    atomic_max(&group_change, as_uint(change));
    barrier(CLK_LOCAL_MEM_FENCE);
    // Three maxima take turns. While this sweep's fills, a slow wave may still be reading the last one's, so it is the
    // third that can be cleared.
    global uint* largest = changes + sweep % 3;
    if (leads_group) atomic_max(largest, group_change);
    if (leads_grid) changes[(sweep + 1) % 3] = 0;
    grid_sync();

    ++sweep;
    global float* const newest = next;
    next = now;
    now = newest;
    // All read the same value, so all leave together. One that left alone would hang the rest at the barrier.
    if (as_float(*largest) <= tolerance) break;
  }
  if (leads_grid) *sweeps_done = sweep;
}
