#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdlib>
#include <source_location>
#include <stdexcept>

#include <fmt/format.h>

#include "contender.hpp"
#include "runtime/core/shared_library.hpp"

extern const std::string_view suite_source;

namespace bench {
namespace {

void check_status(cl_int status, std::source_location place = std::source_location::current()) {
  if (status == CL_SUCCESS) return;
  throw std::runtime_error(fmt::format("{}:{}: OpenCL error {}", place.file_name(), place.line(), status));
}

/// Lives until the process ends.
struct Pocl {
  gcnkit::detail::SharedLibrary library{{"libOpenCL.so.1"}, "install pocl-opencl-icd"};
  GCNKIT_IMPORT(clGetPlatformIDs);
  GCNKIT_IMPORT(clGetPlatformInfo);
  GCNKIT_IMPORT(clGetDeviceIDs);
  GCNKIT_IMPORT(clGetDeviceInfo);
  GCNKIT_IMPORT(clCreateContext);
  GCNKIT_IMPORT(clCreateCommandQueue);
  GCNKIT_IMPORT(clCreateProgramWithSource);
  GCNKIT_IMPORT(clBuildProgram);
  GCNKIT_IMPORT(clCreateKernel);
  GCNKIT_IMPORT(clReleaseKernel);
  GCNKIT_IMPORT(clCreateBuffer);
  GCNKIT_IMPORT(clReleaseMemObject);
  GCNKIT_IMPORT(clSetKernelArg);
  GCNKIT_IMPORT(clEnqueueNDRangeKernel);
  GCNKIT_IMPORT(clEnqueueWriteBuffer);
  GCNKIT_IMPORT(clEnqueueReadBuffer);
  GCNKIT_IMPORT(clFinish);
  cl_context context;
  cl_command_queue queue;
  cl_program program;

  explicit Pocl(unsigned threads) {
    cl_device_id device = nullptr;
    check_status(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    cl_uint units = 0;
    check_status(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, nullptr));
    if (units != threads) throw std::runtime_error(fmt::format("PoCL took {} threads, not {}", units, threads));
    cl_int status = 0;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check_status(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    check_status(status);
    const char* text = suite_source.data();
    const size_t length = suite_source.size();
    program = clCreateProgramWithSource(context, 1, &text, &length, &status);
    check_status(status);
    check_status(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }

  cl_platform_id platform() const {
    std::array<cl_platform_id, 16> platforms{};
    clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);  // fails if there are none
    for (cl_platform_id candidate : platforms) {
      std::array<char, 256> name{};
      if (candidate != nullptr) clGetPlatformInfo(candidate, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
      if (std::string_view(name.data()) == "Portable Computing Language") return candidate;
    }
    throw gcnkit::Error("it is not among the OpenCL platforms; install pocl-opencl-icd");
  }
};

class PoclLaunch : public Launch {
 public:
  PoclLaunch(const Pocl& cl, const std::string& kernel, const Problem& problem)
      : cl_(cl),
        group_{problem.grid.group[0], problem.grid.group[1]},
        grid_{group_[0] * problem.grid.groups[0], group_[1] * problem.grid.groups[1]} {
    cl_int status = 0;
    kernel_ = cl.clCreateKernel(cl.program, kernel.c_str(), &status);
    check_status(status);
    add(Input{nullptr, problem.output.bytes});
    for (const auto& argument : problem.arguments) std::visit([&](const auto& value) { add(value); }, argument);
  }

  ~PoclLaunch() override {
    cl_.clReleaseKernel(kernel_);
    for (cl_mem buffer : buffers_) cl_.clReleaseMemObject(buffer);
  }

  std::optional<double> run() override {
    check_status(
        cl_.clEnqueueNDRangeKernel(cl_.queue, kernel_, 2, nullptr, grid_.data(), group_.data(), 0, nullptr, nullptr));
    check_status(cl_.clFinish(cl_.queue));
    return std::nullopt;
  }

  void write_output(std::span<const std::byte> bytes) override {
    check_status(
        cl_.clEnqueueWriteBuffer(cl_.queue, buffers_[0], CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr));
  }

  void read_output(std::span<std::byte> bytes) override {
    check_status(
        cl_.clEnqueueReadBuffer(cl_.queue, buffers_[0], CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr));
  }

 private:
  template <class T>
  void add(const T& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression, bugprone-multi-level-implicit-pointer-conversion): for a cl_mem
    check_status(cl_.clSetKernelArg(kernel_, arguments_++, sizeof value, &value));
  }

  void add(const Input& input) {
    cl_int status = 0;
    buffers_.push_back(cl_.clCreateBuffer(cl_.context, input.data ? CL_MEM_COPY_HOST_PTR : 0, input.bytes,
                                          const_cast<void*>(input.data.get()), &status));
    check_status(status);
    add(buffers_.back());
  }

  const Pocl& cl_;
  std::array<size_t, 2> group_;
  std::array<size_t, 2> grid_;
  cl_kernel kernel_;
  cl_uint arguments_ = 0;
  std::vector<cl_mem> buffers_;
};

}  // namespace

Contender pocl_contender(unsigned threads) {
  setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(threads).c_str(), 1);
  return [cl = std::make_shared<Pocl>(threads)](const std::string& kernel, const Problem& problem) {
    return std::make_unique<PoclLaunch>(*cl, kernel, problem);
  };
}

}  // namespace bench
