// The kernels of this folder, and enough of OpenCL C for nvcc to compile them. Ids have 32 bits, as CUDA's users have
// them.
#include <cooperative_groups.h>

#define __kernel extern "C" __global__
#define __global
#define __local __shared__

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

enum { CLK_LOCAL_MEM_FENCE };

__device__ inline uint along(uint3 v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }
__device__ inline uint get_local_id(int axis) { return along(threadIdx, axis); }
__device__ inline uint get_local_size(int axis) { return along(blockDim, axis); }
__device__ inline uint get_group_id(int axis) { return along(blockIdx, axis); }
__device__ inline uint get_num_groups(int axis) { return along(gridDim, axis); }
__device__ inline uint get_global_id(int axis) {
  return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}
__device__ inline uint get_global_size(int axis) { return get_num_groups(axis) * get_local_size(axis); }

__device__ inline void barrier(int) { __syncthreads(); }
__device__ inline void grid_sync() { cooperative_groups::this_grid().sync(); }
__device__ inline uint atomic_add(uint* counter, uint value) { return atomicAdd(counter, value); }
__device__ inline uint atomic_inc(uint* counter) { return atomicAdd(counter, 1); }
__device__ inline int atomic_min(int* least, int value) { return atomicMin(least, value); }
__device__ inline uint mul_hi(uint a, uint b) { return __umulhi(a, b); }
__device__ inline uint popcount(ulong bits) { return __popcll(bits); }
__device__ inline uint rotate(uint value, uint left) { return __funnelshift_l(value, value, left); }
__device__ inline int clamp(int value, int low, int high) { return min(max(value, low), high); }

#include "meet.cl"
#include "suite.cl"
