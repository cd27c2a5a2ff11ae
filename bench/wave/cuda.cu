#include <cooperative_groups.h>

#include <algorithm>
#include <functional>

#include "baselines.hpp"
#include "bench/cuda_check.cuh"

namespace bench {
namespace {

__device__ void update(const float* now, float* then, const float* courant, int width, int height, int x, int y) {
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const size_t i = static_cast<size_t>(y) * width + x;
  const float around = (now[i - width] + now[i + width]) + (now[i - 1] + now[i + 1]);
  then[i] = fmaf(courant[i], fmaf(-4.0F, now[i], around), fmaf(2.0F, now[i], -then[i]));
}

__global__ void one_step(const float* now, float* then, const float* courant, int width, int height) {
  update(now, then, courant, width, height, blockIdx.x * blockDim.x + threadIdx.x,
         blockIdx.y * blockDim.y + threadIdx.y);
}

/// Rows are numbered as if the width were 2^shift, which spares a division.
__global__ void every_step(float* now, float* then, const float* courant, int width, int height, int shift, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < height << shift; i += gridDim.x * blockDim.x) {
      update(now, then, courant, width, height, i & ((1 << shift) - 1), i >> shift);
    }
    cooperative_groups::this_grid().sync();
    float* const older = now;
    now = then;
    then = older;
  }
}

double median_seconds(cudaStream_t stream, const std::function<void()>& prepare, const std::function<void()>& work) {
  cudaEvent_t start;
  cudaEvent_t end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> times(timed_runs + 1);
  for (float& milliseconds : times) {
    prepare();
    check(cudaEventRecord(start, stream));
    work();
    check(cudaEventRecord(end, stream));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
  }
  std::sort(times.begin() + 1, times.end());
  return times[1 + timed_runs / 2] / 1000.0;
}

}  // namespace

Outcome solve_with_cuda(const Field& field, unsigned steps, CudaStyle style) {
  int width = field.width;
  int height = field.height;
  const size_t bytes = field.initial.size() * sizeof(float);
  float *even, *odd, *courant, *initial;
  for (float** array : {&even, &odd, &courant, &initial}) check(cudaMalloc(array, bytes));
  check(cudaMemcpy(initial, field.initial.data(), bytes, cudaMemcpyDefault));
  check(cudaMemcpy(courant, field.courant.data(), bytes, cudaMemcpyDefault));
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  const auto reset = [&] {
    for (float* array : {even, odd}) check(cudaMemcpyAsync(array, initial, bytes, cudaMemcpyDefault, stream));
  };
  const auto launch_each_step = [&] {
    for (unsigned step = 0; step < steps; ++step) {
      one_step<<<dim3((width + 127) / 128, (height + 3) / 4), dim3(128, 4), 0, stream>>>(
          step % 2 ? odd : even, step % 2 ? even : odd, courant, width, height);
    }
  };

  Outcome outcome{1e30, field.initial};
  if (style == CudaStyle::relaunch) outcome.seconds = median_seconds(stream, reset, launch_each_step);
  if (style == CudaStyle::graph) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_each_step();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    outcome.seconds = median_seconds(stream, reset, [&] { check(cudaGraphLaunch(executable, stream)); });
  }
  if (style == CudaStyle::grid_sync) {
    int multiprocessors = 0;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    int shift = 0;
    while (1 << shift < width) ++shift;
    void* arguments[] = {&even, &odd, &courant, &width, &height, &shift, &steps};
    for (const int blocks : {std::min(64, multiprocessors), multiprocessors, 2 * multiprocessors}) {
      const auto launch = [&] { check(cudaLaunchCooperativeKernel(every_step, blocks, 1024, arguments, 0, stream)); };
      outcome.seconds = std::min(outcome.seconds, median_seconds(stream, reset, launch));
    }
  }
  check(cudaMemcpy(outcome.field.data(), steps % 2 ? odd : even, bytes, cudaMemcpyDefault));
  for (float* array : {even, odd, courant, initial}) check(cudaFree(array));
  return outcome;
}

}  // namespace bench
