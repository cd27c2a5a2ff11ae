// The `drm` device: an AMD GPU through libdrm and the amdgpu driver's render node, with no ROCm.
#include <memory>
#include <utility>

#include "runtime/core/backend.hpp"
#include "runtime/core/occupancy.hpp"
#include "runtime/drm/card.hpp"
#include "runtime/drm/copier.hpp"
#include "runtime/drm/launcher.hpp"

namespace gcnkit::drm {
namespace {

class Code : public detail::LoadedCode {
 public:
  Code(const Card& card, Copier& copier, Launcher& launcher, const CodeObject& code)
      : card_(card), launcher_(launcher), image_(card, copier, code) {}

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    return detail::assured_residency(card_.processor(), card_.info.compute_units, kernel.descriptor.compute_pgm_rsrc1,
                                     group, lds_bytes, /*trap_handler=*/false);
  }

  detail::Runner prepare(detail::Launch launch) override {
    launcher_.equip_for(launch);
    return [this, launch = std::move(launch)](const detail::Stop& stop) { return launcher_.run(launch, image_, stop); };
  }

 private:
  const Card& card_;
  Launcher& launcher_;
  Image image_;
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
    return std::make_unique<Code>(card_, copier_, launcher_, code);
  }

 private:
  Card card_;
  Copier copier_;
  Launcher launcher_;
};

}  // namespace
}  // namespace gcnkit::drm

unsigned gcnkit::detail::count_drm() { return drm::render_nodes().size(); }

std::unique_ptr<gcnkit::detail::Backend> gcnkit::detail::open_drm(const DeviceOptions& options) {
  return std::make_unique<drm::DrmBackend>(options);
}
