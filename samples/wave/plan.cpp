#include "plan.hpp"

#include <fmt/format.h>

namespace wave {

Plan Plan::choose(const gcnkit::DeviceInfo& device, uint32_t width, uint32_t height, Method method) {
  const uint64_t cells = uint64_t{width} * height;
  if (device.kind == gcnkit::DeviceKind::cpu) {
    if (method == Method::plain || cells < 2048 * 2048) return {.waves = 1, .groups = device.parallel_groups};
    return {.kernel = Kernel::tiles, .depth = 8, .cells = 16, .waves = 8, .groups = device.parallel_groups};
  }
  if (method == Method::plain) return {.waves = 16};
  if (cells < 512 * 512) return {.kernel = Kernel::tiles, .depth = 12, .cells = 6, .waves = 8};
  return {.kernel = Kernel::tiles, .depth = 8, .cells = 12, .waves = 8};
}

std::string Plan::description() const {
  if (kernel == Kernel::plain) return "wave_plain, a barrier a step";
  if (kernel == Kernel::bands) return fmt::format("wave_bands, blocks of {}, {} steps a pass", 64 * cells, depth);
  if (kernel == Kernel::strips) return fmt::format("wave_strips, strips of {}, {} steps a barrier", 64 * cells, depth);
  return fmt::format("wave_tiles, tiles of 64x{}, {} steps a barrier", cells * waves, depth);
}

}  // namespace wave
