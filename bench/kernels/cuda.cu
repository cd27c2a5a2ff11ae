#include "bench/cuda_check.cuh"
#include "contender.hpp"

extern const std::string_view suite_fatbin;

namespace bench {
namespace {

class CudaLaunch : public Launch {
 public:
  CudaLaunch(cudaKernel_t kernel, const Problem& problem) : kernel_(kernel), problem_(problem) {
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&end_));
    buffers_.reserve(1 + problem.arguments.size());  // the arguments point into it
    add(Input{nullptr, problem.output.bytes});
    for (const auto& argument : problem_.arguments) std::visit([&](const auto& value) { add(value); }, argument);
  }

  ~CudaLaunch() override {
    for (void* buffer : buffers_) cudaFree(buffer);
    for (cudaEvent_t event : {start_, end_}) cudaEventDestroy(event);
  }

  std::optional<double> run() override {
    const dim3 blocks(problem_.grid.groups[0], problem_.grid.groups[1]);
    const dim3 threads(problem_.grid.group[0], problem_.grid.group[1]);
    check(cudaEventRecord(start_));
    check(problem_.has_grid_barrier ? cudaLaunchCooperativeKernel(kernel_, blocks, threads, arguments_.data())
                                    : cudaLaunchKernel(kernel_, blocks, threads, arguments_.data()));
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

  const void* kernel_;
  const Problem problem_;
  cudaEvent_t start_;
  cudaEvent_t end_;
  std::vector<void*> buffers_;
  std::vector<void*> arguments_;
};

}  // namespace

Contender cuda_contender() {
  cudaLibrary_t library = nullptr;
  const std::vector image(suite_fatbin.begin(), suite_fatbin.end());  // a copy, to align it
  check(cudaLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  return [library](const std::string& name, const Problem& problem) {
    cudaKernel_t kernel = nullptr;
    check(cudaLibraryGetKernel(&kernel, library, name.c_str()));
    return std::make_unique<CudaLaunch>(kernel, problem);
  };
}

}  // namespace bench
