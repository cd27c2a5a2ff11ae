#include <algorithm>
#include <array>

#include "bench/cuda_check.cuh"
#include "formulas.hpp"

namespace bench {
namespace {

struct Extent {
  int depth, height, width;
  int planes;  ///< that a thread marches through
};

template <int Count>
struct alignas(4 * Count) Cells {
  float values[Count];
};

/// A thread has `Wide` cells of a row, and keeps their neighbours along z in registers.
template <class Formula, int Wide>
__global__ void march(const float* __restrict__ old_u, const float* __restrict__ old_v,
                      const float* __restrict__ constant, float* __restrict__ new_u, float* __restrict__ new_v,
                      Extent size) {
  constexpr int reach = Formula::reach, rim = Formula::is_periodic ? 0 : reach;
  constexpr int reach_z = Formula::axes > 1 ? reach : 0, rim_z = Formula::axes > 1 ? rim : 0,
                rim_y = Formula::axes == 3 ? rim : 0;
  const int x = Wide * (blockIdx.x * blockDim.x + threadIdx.x), row = blockIdx.y * blockDim.y + threadIdx.y;
  const int y = Formula::axes == 3 ? row : 0, first = rim_z + (Formula::axes == 3 ? blockIdx.z : row) * size.planes;
  const int end = min(first + size.planes, size.depth - rim_z);
  if (x + Wide <= rim || x >= size.width - (Wide == 1 ? rim : 0) || y < rim_y || y >= size.height - rim_y ||
      first >= end) {
    return;
  }
  const auto wrap = [](int place, int length) {
    return !Formula::is_periodic ? place : place < 0 ? place + length : place >= length ? place - length : place;
  };
  const auto index = [&](int z, int dy, int dx) {
    return (wrap(z, size.depth) * size.height + y + dy) * size.width + wrap(x + dx, size.width);
  };
  const auto load = [&](const float* cells, int z, int dy = 0, int dx = 0) {
    return *reinterpret_cast<const Cells<Wide>*>(cells + index(z, dy, dx));
  };
  Cells<Wide> column[2 * reach_z + 1];
#pragma unroll
  for (int k = 1; k <= 2 * reach_z; ++k) column[k] = load(old_u, first + k - 1 - reach_z);
#pragma unroll(Wide == 1 ? 4 : 1)
  for (int z = first; z < end; ++z) {
#pragma unroll
    for (int k = 0; k < 2 * reach_z; ++k) column[k] = column[k + 1];
    column[2 * reach_z] = load(old_u, z + reach_z);
    Cells<Wide> results[2];
#pragma unroll
    for (int i = 0; i < Wide; ++i) {
      const auto at = [&](Array array, int dz = 0, int dy = 0, int dx = 0) {
        const int within = (i + dx) & (Wide - 1), group = i + dx - within;
        if (array == u && dy == 0 && group == 0) return column[reach_z + dz].values[within];
        return load(array == u   ? old_u
                    : array == v ? old_v
                    : array == c ? constant
                                 : new_u,
                    z + dz, dy, group)
            .values[within];
      };
      float next[2] = {};
      Formula::step(at, next);
      const bool is_kept = Wide > 1 && (x + i < rim || x + i >= size.width - rim);
      results[u].values[i] = is_kept ? at(u) : next[u];
      results[v].values[i] = next[v];
    }
    *reinterpret_cast<Cells<Wide>*>(new_u + index(z, 0, 0)) = results[u];
    if (Formula::fields == 2) *reinterpret_cast<Cells<Wide>*>(new_v + index(z, 0, 0)) = results[v];
  }
}

template <class Formula>
class PlainCuda {
 public:
  explicit PlainCuda(const Job& job) : job_(job), bytes_(job.start.size() * sizeof(float)) {
    for (float*& array : arrays_) check(cudaMalloc(&array, bytes_));
    check(cudaMemcpy(arrays_[0], job.start.data(), bytes_, cudaMemcpyDefault));
    for (int i = 1; i < 4; ++i) check(cudaMemcpy(arrays_[i], arrays_[0], bytes_, cudaMemcpyDefault));
    check(cudaMemcpy(arrays_[4], job.constant.data(), job.constant.size() * sizeof(float), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
    check(cudaStreamCreate(&stream_));
    for (cudaEvent_t& event : events_) check(cudaEventCreate(&event));
  }
  ~PlainCuda() {
    for (float* array : arrays_) cudaFree(array);
  }

  Result run() {
    std::vector<Shape> shapes;
    for (const int planes : Formula::axes == 1 ? std::vector{1} : std::vector{1, 4, 16, 64}) {
      for (const dim3 block :
           Formula::axes == 1 ? std::vector<dim3>{128, 256} : std::vector<dim3>{{32, 8}, {32, 16}, {128, 2}}) {
        shapes.push_back({planes, block, 1});
        if (Formula::has_previous && job_.width % 4 == 0) shapes.push_back({planes, block, 4});
      }
    }
    Result result{job_.start};
    time(shapes[0], job_.checked_steps);
    check(cudaMemcpy(result.checked.data(), arrays_[0], bytes_, cudaMemcpyDefault));
    std::vector<double> trials;
    for (const Shape& shape : shapes) trials.push_back(time(shape, std::max(job_.timed_steps / 32, 1U) * 2));
    const Shape best = shapes[std::min_element(trials.begin(), trials.end()) - trials.begin()];
    std::array times{time(best, job_.timed_steps), time(best, job_.timed_steps), time(best, job_.timed_steps)};
    std::sort(times.begin(), times.end());
    result.seconds = times[1];
    return result;
  }

 private:
  struct Shape {
    int planes;
    dim3 block;
    int wide;
  };

  double time(const Shape& shape, unsigned steps) {
    const auto count = [](int length, int size) { return (length + size - 1) / size; };
    const int across = count(job_.width, shape.block.x * shape.wide), along = count(job_.depth, shape.planes);
    const dim3 grid = Formula::axes == 3 ? dim3(across, count(job_.height, shape.block.y), along)
                                         : dim3(across, count(along, shape.block.y));
    auto kernel = march<Formula, 1>;
    if constexpr (Formula::has_previous) kernel = shape.wide == 1 ? kernel : march<Formula, 4>;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    for (unsigned step = 0; step < steps; ++step) {
      const int from = step % 2, to = 1 - from;
      kernel<<<grid, shape.block, 0, stream_>>>(arrays_[from], arrays_[2 + from], arrays_[4], arrays_[to],
                                                arrays_[2 + to], {job_.depth, job_.height, job_.width, shape.planes});
    }
    check(cudaStreamEndCapture(stream_, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphUpload(executable, stream_));
    check(cudaEventRecord(events_[0], stream_));
    check(cudaGraphLaunch(executable, stream_));
    check(cudaEventRecord(events_[1], stream_));
    check(cudaEventSynchronize(events_[1]));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, events_[0], events_[1]));
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
    return milliseconds / 1000.0;
  }

  const Job& job_;
  size_t bytes_;
  std::array<float*, 5> arrays_{};  ///< u twice, v twice, and the constant
  cudaStream_t stream_{};
  std::array<cudaEvent_t, 2> events_{};
};

}  // namespace

Result step_with_cuda(const Job& job) {
  Result result;
  with_formula(job.formula, [&](auto formula) { result = PlainCuda<decltype(formula)>(job).run(); });
  return result;
}

}  // namespace bench
