// What a compiler's output may rest on: constants, calls, pointers to functions, scratch, LDS and indexed registers.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

__attribute__((noinline)) uint scramble(uint x) { return x * primes[x % 8] + 1; }
__attribute__((noinline)) uint halve(uint x) { return x / 2; }

kernel void calls(global uint* out, global const uint* in, uint n) {
  const uint i = __builtin_amdgcn_workitem_id_x();
  out[i] = scramble(in[i]) + scramble(n);
}

kernel void pointers(global uint* out, global const uint* in, uint n) {
  const uint i = __builtin_amdgcn_workitem_id_x();
  out[i] = (n % 2 == 0 ? scramble : halve)(in[i]);
}

kernel void indexes(global uint* out, global const uint* in, uint n) {
  const uint i = __builtin_amdgcn_workitem_id_x();
  uint16 row = ((global const uint16*)in)[i % 4];
  row[n % 16] += i;
  volatile uint spilt[40];
  for (uint k = 0; k < 40; ++k) spilt[k] = in[k] + i;
  out[i] = row[(n + 16 * i) % 16] + row[3] + spilt[(i + n) % 40];
}

__attribute__((reqd_work_group_size(64, 1, 1))) kernel void reverses(global uint* out, global const uint* in, uint n) {
  local uint shared[64];
  const uint i = __builtin_amdgcn_workitem_id_x();
  shared[i] = in[i] + n + __builtin_amdgcn_workgroup_id_y() + __builtin_amdgcn_grid_size_x();
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  out[i] = shared[63 - i];
}
