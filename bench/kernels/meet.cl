// The grid meets `turns` times. If it is `passing`, each workgroup also takes its neighbour's number and adds 1, so a
// barrier that lets one through early gives a wrong number. `numbers` has two rows, and `turns` is even.
__kernel void meet(__global uint* numbers, uint turns, uint passing) {
  const uint group = get_group_id(0), groups = get_num_groups(0);
  const uint neighbour = (group + 1) % groups;
  const bool leads = get_local_id(0) == 0;
  uint number = group;
  for (uint turn = 0; turn < turns; ++turn) {
    __global uint* row = numbers + turn % 2 * groups;
    if (passing && leads) row[group] = number;
    grid_sync();
    number = (passing && leads ? row[neighbour] : number) + 1;
  }
  if (leads) numbers[group] = number;
}
