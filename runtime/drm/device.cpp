// The `drm` device: an AMD GPU through libdrm and the amdgpu driver's render node, with no ROCm.
//
// A render node takes jobs: buffers of packets that one of the GPU's engines runs from start to end. So this device
// does what ROCr and the firmware would do for a launch. card.cpp finds the GPU, launcher.cpp lays a launch out in
// memory, commands.cpp writes the packets that start it, and ring.cpp submits them and finds out how they ended.
#include <memory>
#include <utility>

#include "runtime/core/backend.hpp"
#include "runtime/core/occupancy.hpp"
#include "runtime/drm/card.hpp"
#include "runtime/drm/launcher.hpp"
#include "runtime/drm/ring.hpp"

namespace gcnkit::drm {
namespace {

class DrmCode : public detail::LoadedCode {
 public:
  DrmCode(const Card& card, SdmaCopier& copier, JobLauncher& launcher, const CodeObject& code)
      : card_(card), launcher_(launcher), image_(card, copier, code) {}

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    return detail::assured_residency(card_.processor(), card_.info.compute_units, kernel.descriptor.compute_pgm_rsrc1,
                                     group, lds_bytes, /*trap_handler=*/false);
  }

  /// A job cannot be stopped, so it either runs on to its end or loses the GPU.
  void clear_after_failure(const SymbolInfo& /*variable*/) override {}

  detail::Runner prepare(detail::Launch launch) override {
    launcher_.equip_for(launch);
    return [this, launch = std::move(launch)](const detail::Stop& stop) { return launcher_.run(launch, image_, stop); };
  }

 private:
  const Card& card_;
  JobLauncher& launcher_;
  CodeImage image_;
};

class DrmBackend : public detail::Backend {
 public:
  explicit DrmBackend(const DeviceOptions& options)
      : card_(open_card(options)), copier_(card_), launcher_(card_, copier_) {}

  const DeviceInfo& info() const override { return card_.info; }

  std::unique_ptr<detail::Allocation> allocate(size_t size) override {
    return std::make_unique<amd::DeviceBuffer<GpuMemory>>(copier_, GpuMemory(card_, GpuMemory::Place::device, size));
  }

  std::unique_ptr<detail::LoadedCode> load(const CodeObject& code) override {
    return std::make_unique<DrmCode>(card_, copier_, launcher_, code);
  }

 private:
  Card card_;
  SdmaCopier copier_;
  JobLauncher launcher_;
};

}  // namespace
}  // namespace gcnkit::drm

unsigned gcnkit::detail::count_drm() { return drm::render_nodes().size(); }

std::unique_ptr<gcnkit::detail::Backend> gcnkit::detail::open_drm(const DeviceOptions& options) {
  return std::make_unique<drm::DrmBackend>(options);
}
