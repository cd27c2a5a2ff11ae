constant int small[] = {1, 2, 3}, large[] = {100, 200, 300};
constant int* constant tables[] = {small, large};

kernel __attribute__((reqd_work_group_size(64, 2, 1))) void pick(global int* out, local int* scratch, int which) {
  out[0] = tables[which][out[1]];
}

kernel void clear(global int* out) { *out = 0; }
