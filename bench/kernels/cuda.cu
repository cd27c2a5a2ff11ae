#include <map>

#include "bench/cuda_check.cuh"
#include "contender.hpp"
#include "opencl_in_cuda.cuh"

namespace bench {
namespace {

#include "dozen.cl"
#include "meet.cl"

#define KERNEL(name) {#name, reinterpret_cast<const void*>(name)}
const std::map<std::string, const void*> kernels{KERNEL(empty),      KERNEL(gather), KERNEL(hash),  KERNEL(histogram),
                                                 KERNEL(mandelbrot), KERNEL(meet),   KERNEL(nbody), KERNEL(options),
                                                 KERNEL(reduce),     KERNEL(scan),   KERNEL(sgemm), KERNEL(stencil),
                                                 KERNEL(transpose),  KERNEL(triad)};

class CudaLaunch : public Launch {
 public:
  explicit CudaLaunch(const Problem& problem) : problem_(problem) {
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&end_));
    buffers_.reserve(1 + problem.arguments.size());  // the arguments point into it
    add(Input{nullptr, problem.output_bytes});
    for (const auto& argument : problem_.arguments) std::visit([&](const auto& value) { add(value); }, argument);
  }

  ~CudaLaunch() override {
    for (void* buffer : buffers_) cudaFree(buffer);
    for (cudaEvent_t event : {start_, end_}) cudaEventDestroy(event);
  }

  std::optional<double> run() override {
    const void* kernel = kernels.at(problem_.kernel);
    const dim3 blocks(problem_.groups[0], problem_.groups[1]);
    const dim3 threads(problem_.group[0], problem_.group[1]);
    check(cudaEventRecord(start_));
    check(problem_.has_grid_barrier ? cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments_.data())
                                    : cudaLaunchKernel(kernel, blocks, threads, arguments_.data()));
    check(cudaEventRecord(end_));
    check(cudaEventSynchronize(end_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, end_));
    return milliseconds / 1000.0;
  }

  void write_output(std::span<const std::byte> bytes) override {
    check(cudaMemcpy(buffers_[0], bytes.data(), bytes.size(), cudaMemcpyDefault));
  }

  void read_output(std::span<std::byte> bytes) override {
    check(cudaMemcpy(bytes.data(), buffers_[0], bytes.size(), cudaMemcpyDefault));
  }

 private:
  template <class T>
  void add(const T& value) {
    arguments_.push_back(const_cast<T*>(&value));
  }

  void add(const Input& input) {
    check(cudaMalloc(&buffers_.emplace_back(), input.bytes));
    if (input.data) check(cudaMemcpy(buffers_.back(), input.data.get(), input.bytes, cudaMemcpyDefault));
    add(buffers_.back());
  }

  const Problem problem_;
  cudaEvent_t start_;
  cudaEvent_t end_;
  std::vector<void*> buffers_;
  std::vector<void*> arguments_;
};

}  // namespace

Contender cuda_contender() {
  return [](const Problem& problem) { return std::make_unique<CudaLaunch>(problem); };
}

}  // namespace bench
