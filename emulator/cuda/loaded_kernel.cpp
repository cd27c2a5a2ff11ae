// Hands a kernel's PTX to the driver, and asks what the driver has made of it.
#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <gcnkit/error.hpp>

#include "emulator/cuda/codegen.hpp"
#include "emulator/cuda/launcher.hpp"
#include "emulator/host/kernel_cache.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::cuda {
namespace {

/// The options of one of the driver's compilations, and the log of its errors.
struct Compilation {
  void check(const DriverApi& driver, CuResult result) const {
    driver.check(result, log[0] != '\0' ? fmt::format("load the kernel ({})", log.data()) : "load the kernel");
  }

  std::array<char, 4096> log{};
  std::vector<JitOption> options{JitOption::error_log, JitOption::error_log_size};
  std::vector<void*> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
};

/// The most that a thread may take if its block is to start. Each quarter of an SM has registers for its own warps.
unsigned most_registers(unsigned threads) {
  constexpr unsigned quarters = 4, granule = 8, addressable = 255;
  const unsigned warps = llvm::divideCeil(threads / warp_size, quarters);
  return std::min(registers_per_sm / quarters / (warps * warp_size) / granule * granule, addressable);
}

/// Compiles each function of the PTX by itself, and links them. As one program, segments take four times as long.
std::string link(const DriverApi& driver, const std::string& ptx, unsigned threads) {
  Compilation compilation;
  compilation.options.push_back(JitOption::max_registers);
  compilation.values.push_back(reinterpret_cast<void*>(size_t{most_registers(threads)}));
  CuLink state = nullptr;
  compilation.check(driver, driver.create_link(compilation.options.size(), compilation.options.data(),
                                               compilation.values.data(), &state));
  const std::unique_ptr<OpaqueLink, CuResult (*)(CuLink)> owner(state, driver.destroy_link);
  compilation.check(
      driver, driver.add_to_link(state, JitInput::ptx, ptx.c_str(), ptx.size() + 1, kernel_name, 0, nullptr, nullptr));
  char* image = nullptr;
  size_t size = 0;
  compilation.check(driver, driver.complete_link(state, &image, &size));
  return {image, size};
}

/// PTX, of which the driver caches what it makes, or else linked code.
std::string image_of(const NvidiaGpu& gpu, const lifter::Source& source, int capability, unsigned threads) {
  int version = 0;
  gpu.driver.check(gpu.driver.version(&version), "query the NVIDIA driver");
  const std::string key = fmt::format("cuda {} {} {} {}", version, gpu.compute_capability(), capability, source.key());
  return emulation::cached_on_disk(key, [&] {
    const std::string ptx = generate_ptx(source, capability);
    return ptx.find(segment_name) == std::string::npos ? ptx : link(gpu.driver, ptx, threads);
  });
}

std::shared_ptr<OpaqueModule> load(NvidiaGpu& gpu, const std::string& image) {
  Compilation compilation;
  CuModule module = nullptr;
  compilation.check(gpu.driver, gpu.driver.load_module(&module, image.c_str(), compilation.options.size(),
                                                       compilation.options.data(), compilation.values.data()));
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
  module = load(gpu, image_of(gpu, source, capability_to_use(gpu), threads));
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
