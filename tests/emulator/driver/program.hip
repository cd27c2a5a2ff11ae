// An ordinary HIP program, which knows nothing of gcnkit. Its argument is a code object with the kernel `axpy`.
#include <hip/hip_runtime.h>
// This one needs the one above.
#include <hip/hip_cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define CHECK(call)                                               \
  if (const hipError_t status = (call); status != hipSuccess) {   \
    std::printf("%s: %s\n", #call, hipGetErrorString(status));    \
    std::exit(1);                                                 \
  }

constexpr int group_size = 128;
constexpr int groups = 6;
constexpr int size = groups * group_size;

__global__ void sum_groups(const float* values, float* total) {
  __shared__ float partial[group_size];
  partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int half = group_size / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

// An array that is indexed by data has to live in scratch.
__global__ void look_up(float* values) {
  float table[300];
  for (int i = 0; i < 300; ++i) table[i] = values[i] * threadIdx.x;
  __syncthreads();
  values[threadIdx.x] = table[static_cast<int>(values[threadIdx.x + 1])];
}

struct Shape {
  __device__ virtual float area(float side) const { return side; }
};
struct Square : Shape {
  __device__ float area(float side) const override { return side * side; }
};

// The function's address comes from a table in memory.
__global__ void measure(float* values) {
  const Shape line;
  const Square square;
  const Shape* volatile shape = threadIdx.x == 3 ? &square : &line;
  values[threadIdx.x] = shape->area(values[threadIdx.x]);
}

__global__ void rotate(float* values, int rounds) {
  const auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < rounds; ++round) {
    const float next = values[(grid.thread_rank() + group_size) % size];
    grid.sync();
    values[grid.thread_rank()] = next;
    grid.sync();
  }
}

float read(const float* address) {
  float value = 0;
  CHECK(hipMemcpy(&value, address, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

int main(int, char** argv) {
  std::vector<float> counting(size);
  std::iota(counting.begin(), counting.end(), 0.0F);
  float* values = nullptr;
  float* total = nullptr;
  CHECK(hipMalloc(&values, size * sizeof(float)));
  CHECK(hipMalloc(&total, sizeof(float)));
  const auto refill = [&] { CHECK(hipMemcpy(values, counting.data(), size * sizeof(float), hipMemcpyHostToDevice)); };

  refill();
  CHECK(hipMemset(total, 0, sizeof(float)));
  sum_groups<<<groups, group_size>>>(values, total);
  std::printf("sum %g\n", read(total));

  look_up<<<1, 64>>>(values);
  std::printf("scratch %g\n", read(values + 10));

  refill();
  measure<<<1, 64>>>(values);
  std::printf("virtual %g %g\n", read(values + 7), read(values + 3));

  refill();
  int rounds = 4;
  void* rotate_arguments[] = {&values, &rounds};
  CHECK(hipLaunchCooperativeKernel(rotate, groups, group_size, rotate_arguments, 0, nullptr));
  CHECK(hipDeviceSynchronize());
  std::printf("rotated %g\n", read(values + 1));

  refill();
  hipModule_t module = nullptr;
  hipFunction_t axpy = nullptr;
  CHECK(hipModuleLoad(&module, argv[1]));
  CHECK(hipModuleGetFunction(&axpy, module, "axpy"));
  float factor = 2;
  void* axpy_arguments[] = {&factor, &values, &values};
  CHECK(hipModuleLaunchKernel(axpy, groups, 1, 1, group_size, 1, 1, 0, nullptr, axpy_arguments, nullptr));
  std::printf("module %g\n", read(values + size - 1));
}
