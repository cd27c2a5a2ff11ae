#include "emulator/cuda/driver.hpp"

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/core/shared_library.hpp"

namespace gcnkit::cuda {
namespace {

DriverApi load() {
  const detail::SharedLibrary library({"libcuda.so.1"}, "install the NVIDIA driver");
  const auto bind = [&]<class F>(F*& function, const char* name) { function = library.require<F>(name); };
  DriverApi driver{};
  bind(driver.init, "cuInit");
  bind(driver.error_string, "cuGetErrorString");
  bind(driver.device_count, "cuDeviceGetCount");
  bind(driver.device_get, "cuDeviceGet");
  bind(driver.device_name, "cuDeviceGetName");
  bind(driver.device_memory, "cuDeviceTotalMem_v2");
  bind(driver.device_attribute, "cuDeviceGetAttribute");
  bind(driver.retain_context, "cuDevicePrimaryCtxRetain");
  bind(driver.release_context, "cuDevicePrimaryCtxRelease_v2");
  bind(driver.push_context, "cuCtxPushCurrent_v2");
  bind(driver.pop_context, "cuCtxPopCurrent_v2");
  bind(driver.create_stream, "cuStreamCreate");
  bind(driver.destroy_stream, "cuStreamDestroy_v2");
  bind(driver.synchronise, "cuStreamSynchronize");
  bind(driver.create_event, "cuEventCreate");
  bind(driver.destroy_event, "cuEventDestroy_v2");
  bind(driver.record, "cuEventRecord");
  bind(driver.query, "cuEventQuery");
  bind(driver.elapsed, "cuEventElapsedTime");
  bind(driver.allocate, "cuMemAlloc_v2");
  bind(driver.free, "cuMemFree_v2");
  bind(driver.allocate_host, "cuMemHostAlloc");
  bind(driver.free_host, "cuMemFreeHost");
  bind(driver.fill, "cuMemsetD8Async");
  bind(driver.copy_in, "cuMemcpyHtoDAsync_v2");
  bind(driver.copy_out, "cuMemcpyDtoHAsync_v2");
  bind(driver.load_module, "cuModuleLoadDataEx");
  bind(driver.unload_module, "cuModuleUnload");
  bind(driver.module_function, "cuModuleGetFunction");
  bind(driver.module_global, "cuModuleGetGlobal_v2");
  bind(driver.function_attribute, "cuFuncGetAttribute");
  bind(driver.set_function_attribute, "cuFuncSetAttribute");
  bind(driver.blocks_per_multiprocessor, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  bind(driver.launch, "cuLaunchKernel");
  bind(driver.launch_cooperative, "cuLaunchCooperativeKernel");
  driver.check(driver.init(0), "start the NVIDIA driver");
  return driver;
}

}  // namespace

const DriverApi& DriverApi::get() {
  static const DriverApi driver = load();
  return driver;
}

void DriverApi::check(CuResult result, std::string_view doing) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_string(result, &text);
  const ErrorCode code = result == out_of_memory ? ErrorCode::out_of_memory
                         : result == invalid_ptx ? ErrorCode::compiler
                                                 : ErrorCode::driver;
  throw Error(code,
              fmt::format("cannot {}: {} (CUDA error {})", doing, text != nullptr ? text : "unknown error", result));
}

}  // namespace gcnkit::cuda
