// The `rocr` device: an AMD GPU through ROCr and the KFD driver.
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "runtime/amd/launching.hpp"
#include "runtime/core/occupancy.hpp"
#include "runtime/core/registry.hpp"
#include "runtime/rocr/agent.hpp"
#include "runtime/rocr/executable.hpp"
#include "runtime/rocr/health.hpp"
#include "runtime/rocr/memory.hpp"
#include "runtime/rocr/queue.hpp"

namespace gcnkit::rocr {
namespace {

using detail::Launch;

/// What all Devices on one GPU share. The process has one set of GWS resources there, so their launches take turns.
class Gpu {
 public:
  explicit Gpu(Agent found) : agent(std::move(found)), copier(agent) { watch(agent.gpu); }

  static std::shared_ptr<Gpu> open(Agent agent) {
    static std::mutex mutex;
    static std::map<uint64_t, std::weak_ptr<Gpu>> open_gpus;
    const std::lock_guard lock(mutex);
    std::weak_ptr<Gpu>& known = open_gpus[agent.gpu.handle];
    std::shared_ptr<Gpu> gpu = known.lock();
    if (!gpu) known = gpu = std::make_shared<Gpu>(std::move(agent));
    return gpu;
  }

  /// Gets all that the driver may refuse. Throws Error.
  AqlQueue& equip_for(const Launch& launch) {
    check_not_lost(agent.gpu);
    const std::lock_guard lock(equipping_);
    if (!launch.gws_init.empty() && !gws_initialiser_) {
      gws_code_ = amd::assemble_gws_initialiser(agent.info.target);
      gws_initialiser_.emplace(agent, *gws_code_);
    }
    std::optional<AqlQueue>& queue = queues_[launch.cooperative ? 1 : 0];
    return queue ? *queue : queue.emplace(agent, launch.cooperative);
  }

  Seconds run(const Launch& launch, uint64_t kernel_object, const detail::Stop& stop) {
    const auto poll = [&] {
      if (stop.requested()) throw KernelError(fmt::format("kernel '{}' {}", launch.kernel->name, stop.reason()));
    };
    std::unique_lock turn(running_, std::defer_lock);
    while (!turn.try_lock_for(amd::wait_slice)) poll();
    try {
      AqlQueue& queue = equip_for(launch);
      for (const GwsInit init : launch.gws_init) {
        queue.run(amd::gws_initialisation(*gws_code_, init), gws_initialiser_->kernel_object(gws_code_->kernel()),
                  poll);
      }
      return queue.run(launch, kernel_object, poll);
    } catch (const Error& error) {
      const std::lock_guard lock(equipping_);
      queues_[launch.cooperative ? 1 : 0].reset();
      if (dynamic_cast<const KernelError*>(&error) != nullptr) throw;
      throw KernelError(fmt::format("kernel '{}' failed: {}", launch.kernel->name, error.what()));
    }
  }

  const Agent agent;
  Copier copier;

 private:
  std::timed_mutex running_;
  std::mutex equipping_;
  std::optional<CodeObject> gws_code_;
  std::optional<Executable> gws_initialiser_;
  std::array<std::optional<AqlQueue>, 2> queues_;  // the ordinary one, then the cooperative one
};

class Code : public detail::LoadedCode {
 public:
  Code(Gpu& gpu, const CodeObject& code) : gpu_(gpu), executable_(gpu.agent, code) {}

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    return detail::gcn_residency(*gpu_.agent.info.target.processor, gpu_.agent.cooperative_compute_units,
                                 kernel.descriptor.compute_pgm_rsrc1, group, lds_bytes, /*trap_handler=*/true);
  }

  detail::Runner prepare(Launch launch) override {
    gpu_.equip_for(launch);
    const uint64_t kernel_object = executable_.kernel_object(*launch.kernel);
    return [&gpu = gpu_, kernel_object, launch = std::move(launch)](const detail::Stop& stop) {
      return gpu.run(launch, kernel_object, stop);
    };
  }

 private:
  Gpu& gpu_;
  Executable executable_;
};

class RocrBackend : public detail::Backend {
 public:
  explicit RocrBackend(const DeviceOptions& options) : gpu_(Gpu::open(find_agent(options.target))) {
    check_not_lost(gpu_->agent.gpu);
  }

  const DeviceInfo& info() const override { return gpu_->agent.info; }

  std::unique_ptr<detail::Allocation> allocate(size_t size) override {
    return allocate_buffer(gpu_->agent, gpu_->copier, size);
  }

  std::unique_ptr<detail::LoadedCode> load(const CodeObject& code) override {
    return std::make_unique<Code>(*gpu_, code);
  }

 private:
  std::shared_ptr<Gpu> gpu_;
};

}  // namespace
}  // namespace gcnkit::rocr

std::unique_ptr<gcnkit::detail::Backend> gcnkit::detail::open_rocr(const DeviceOptions& options) {
  return std::make_unique<rocr::RocrBackend>(options);
}
