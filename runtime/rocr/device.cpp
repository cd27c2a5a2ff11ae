// The `rocr` device: an AMD GPU through ROCr and the KFD driver.
//
// ROCr is AMD's HSA runtime. It loads code and manages scratch, and a launch is one packet that this process writes to
// a queue which the GPU's firmware reads. Most of this folder is about failure: by itself ROCr aborts the process, or
// waits for ever, when a kernel faults. So every wait here is short, and in between it asks health.cpp and the queue
// for news.
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "runtime/core/backend.hpp"
#include "runtime/core/occupancy.hpp"
#include "runtime/rocr/agent.hpp"
#include "runtime/rocr/launcher.hpp"
#include "runtime/rocr/memory.hpp"

namespace gcnkit::rocr {
namespace {

/// What all Devices on one GPU share.
struct SharedGpu {
  explicit SharedGpu(Agent found) : agent(std::move(found)) { watch(agent.gpu); }

  const Agent agent;
  AsyncCopier copier{agent};
  QueueLauncher launcher{agent};
};

std::shared_ptr<SharedGpu> share_gpu(Agent agent) {
  static std::mutex mutex;
  static std::map<uint64_t, std::weak_ptr<SharedGpu>> open_gpus;
  const std::lock_guard lock(mutex);
  std::weak_ptr<SharedGpu>& known = open_gpus[agent.gpu.handle];
  std::shared_ptr<SharedGpu> gpu = known.lock();
  if (!gpu) known = gpu = std::make_shared<SharedGpu>(std::move(agent));
  return gpu;
}

class RocrCode : public detail::LoadedCode {
 public:
  RocrCode(SharedGpu& gpu, const CodeObject& code) : gpu_(gpu), code_(code), executable_(gpu.agent, code) {}

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    const DeviceInfo& info = gpu_.agent.info;
    Residency residency = detail::hsa_residency(*info.target.processor, info.compute_units,
                                                kernel.descriptor.compute_pgm_rsrc1, group, lds_bytes);
    // The launcher deals workgroups to the shader engines without regard to a mask, so no count of CUs is safe.
    if (gpu_.agent.unmasked_compute_units < info.compute_units && residency.groups > 1) {
      residency.groups = 1;
      residency.limit =
          fmt::format("HSA_CU_MASK leaves {} of the {} CUs, and under a mask only one workgroup is sure to run",
                      gpu_.agent.unmasked_compute_units, info.compute_units);
    }
    return residency;
  }

  void clear_after_failure(const SymbolInfo& variable) override {
    const KernelInfo& any = code_.kernels().front();
    gpu_.copier.clear(executable_.kernel_object(any) - any.descriptor_address + variable.address, variable.size);
  }

  detail::Runner prepare(detail::Launch launch) override {
    gpu_.launcher.equip_for(launch);
    const uint64_t kernel_object = executable_.kernel_object(*launch.kernel);
    return [&launcher = gpu_.launcher, kernel_object, launch = std::move(launch)](const detail::Stop& stop) {
      return launcher.run(launch, kernel_object, stop);
    };
  }

 private:
  SharedGpu& gpu_;
  const CodeObject& code_;
  Executable executable_;
};

class RocrBackend : public detail::Backend {
 public:
  explicit RocrBackend(const DeviceOptions& options) : gpu_(share_gpu(find_agent(options))) {
    check_not_lost(gpu_->agent.gpu);
  }

  const DeviceInfo& info() const override { return gpu_->agent.info; }

  std::unique_ptr<detail::Allocation> allocate(size_t size) override {
    PoolMemory memory(gpu_->agent, gpu_->agent.device_pool, size);
    gpu_->copier.clear(memory.address(), size);
    return std::make_unique<amd::DeviceBuffer<PoolMemory>>(gpu_->copier, std::move(memory));
  }

  std::unique_ptr<detail::LoadedCode> load(const CodeObject& code) override {
    return std::make_unique<RocrCode>(*gpu_, code);
  }

 private:
  std::shared_ptr<SharedGpu> gpu_;
};

}  // namespace
}  // namespace gcnkit::rocr

unsigned gcnkit::detail::count_rocr() { return rocr::gpu_agents().size(); }

std::unique_ptr<gcnkit::detail::Backend> gcnkit::detail::open_rocr(const DeviceOptions& options) {
  return std::make_unique<rocr::RocrBackend>(options);
}
