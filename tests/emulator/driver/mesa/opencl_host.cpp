// Usage: opencl_host SOURCE
//
// It takes the first GPU of the first platform, and the kernel `run`. The buffer is the program's own memory.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "tests/emulator/driver/mesa/host.hpp"

int main(int count, char** arguments) {
  using namespace gcnkit::test;
  demand(count == 2, "a source is needed");
  cl_platform_id platform = nullptr;
  cl_device_id gpu = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  demand(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &gpu, nullptr) == CL_SUCCESS, "there is no GPU");
  cl_context context = clCreateContext(nullptr, 1, &gpu, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, gpu, 0, nullptr);

  const std::string source = contents_of(arguments[1]);
  const char* text = source.c_str();
  cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  const cl_int built = clBuildProgram(program, 1, &gpu, "", nullptr, nullptr);
  std::array<char, 1000> log{};
  clGetProgramBuildInfo(program, gpu, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr);
  demand(built == CL_SUCCESS, log.data());

  alignas(4096) static Values values;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof values, &values, nullptr);
  cl_kernel kernel = clCreateKernel(program, "run", nullptr);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer));
  const size_t global = item_count, local = group_size;
  demand(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr) == CL_SUCCESS,
         "launch");
  Values results;
  demand(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof results, &results, 0, nullptr, nullptr) == CL_SUCCESS,
         "read");
  results.print();
}
