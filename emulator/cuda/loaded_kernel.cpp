// Hands a kernel's PTX to the driver, and asks what the driver has made of it.
#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <gcnkit/error.hpp>

#include "emulator/cuda/codegen.hpp"
#include "emulator/cuda/launcher.hpp"
#include "emulator/host/kernel_cache.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::cuda {
namespace {

std::shared_ptr<OpaqueModule> load(NvidiaGpu& gpu, const std::string& ptx) {
  std::array<char, 4096> log{};
  std::vector options{JitOption::error_log, JitOption::error_log_size};
  std::vector<void*> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  int version = 0;
  gpu.driver.check(gpu.driver.version(&version), "query the NVIDIA driver");
  if (version >= version_with_split_compile && ptx.find(segment_name) != std::string::npos && !getenv("NO_SPLIT")) {
    options.push_back(JitOption::split_compile);
    values.push_back(nullptr);  // a thread for each CPU
  }
  CuModule module = nullptr;
  const CuResult result = gpu.driver.load_module(&module, ptx.c_str(), options.size(), options.data(), values.data());
  gpu.driver.check(result, log[0] != '\0' ? fmt::format("load the kernel ({})", log.data()) : "load the kernel");
  return {module, [&gpu](CuModule old) { gpu.when_idle([&gpu, old] { gpu.driver.unload_module(old); }); }};
}

/// The GPU's compute capability, or the lower one that GCNKIT_CUDA_CAPABILITY asks for.
int capability_to_use(const NvidiaGpu& gpu) {
  const char* asked = std::getenv("GCNKIT_CUDA_CAPABILITY");
  int most = gpu.compute_capability();
  if (asked != nullptr && *asked != '\0' && llvm::StringRef(asked).getAsInteger(10, most)) {
    throw Error(fmt::format("GCNKIT_CUDA_CAPABILITY is '{}'; it must be a whole number, such as 70 for 7.0", asked));
  }
  return std::min(most, gpu.compute_capability());
}

}  // namespace

GpuKernel::GpuKernel(NvidiaGpu& gpu, const lifter::Source& source)
    : threads(detail::waves_in(source.shape.group) * warp_size), shared_bytes(source.shape.lds_bytes) {
  const DriverApi& driver = gpu.driver;
  const NvidiaGpu::Current current(gpu);
  // The driver keeps its own cache of what it makes of the PTX.
  const int capability = capability_to_use(gpu);
  module = load(gpu, emulation::cached_on_disk(fmt::format("ptx {} {}", capability, source.key()),
                                               [&] { return generate_ptx(source, capability); }));
  driver.check(driver.module_function(&function, module.get(), kernel_name), "find the kernel");
  driver.check(driver.module_global(&table, nullptr, module.get(), slot_table_name), "find the kernel's table");
  CuPointer marker = 0;
  const CuResult found = driver.module_global(&marker, nullptr, module.get(), self_contained_name);
  if (found != not_found) driver.check(found, "query the kernel");
  is_self_contained = found != not_found;
  driver.check(driver.set_function_attribute(function, FunctionAttribute::max_dynamic_shared_bytes,
                                             static_cast<int>(shared_bytes)),
               fmt::format("give a workgroup {} bytes of shared memory", shared_bytes));

  int registers = 0;
  int blocks = 0;
  driver.check(driver.function_attribute(&registers, FunctionAttribute::registers, function), "query the kernel");
  driver.check(driver.blocks_per_multiprocessor(&blocks, function, static_cast<int>(threads), shared_bytes),
               "query the kernel");
  residency = {source.shape.group, static_cast<uint32_t>(blocks),
               static_cast<uint32_t>(blocks * gpu.attribute(DeviceAttribute::multiprocessor_count)),
               fmt::format("{} threads of {} registers, with {} bytes of shared memory, allow {} workgroups an SM",
                           threads, registers, shared_bytes, blocks)};
}

}  // namespace gcnkit::cuda
