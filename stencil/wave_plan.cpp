// Which wave kernel suits a device and a field. The thresholds come from measurements with gcnkit-bench-wave.
#include <gcnkit/wave.hpp>

#include <algorithm>

#include <fmt/format.h>

namespace gcnkit::wave {
namespace {

/// From the shortest tile to the tallest.
constexpr Plan tilings[] = {
    {.kernel = Plan::Kernel::tiles, .depth = 12, .cells = 6, .waves = 8},
    {.kernel = Plan::Kernel::tiles, .depth = 12, .cells = 10, .waves = 8},
    {.kernel = Plan::Kernel::tiles, .depth = 8, .cells = 12, .waves = 8},
};

uint64_t count_tiles(const Plan& plan, uint32_t width, uint32_t height) {
  return uint64_t{divide_up(width, wave_size - 2 * plan.depth)} *
         divide_up(height, plan.cells * plan.waves - 2 * plan.depth);
}

/// A thread's band is at least twice as tall as a pass is deep, and a block's rows fit in a megabyte of cache.
Plan for_cpu(unsigned threads, uint32_t width, uint32_t height, Method method) {
  const uint64_t share = uint64_t{width} * height / threads;
  // With a share between these sizes, a barrier is cheap beside a step, and the cache holds the whole share.
  const bool bands_gain_nothing = share >= 16 * 1024 && share <= 64 * 1024;
  if (method == Method::plain || bands_gain_nothing) return {.waves = 1, .groups = threads, .in_runs = true};
  return {.kernel = Plan::Kernel::bands,
          .depth = std::clamp(height / threads / 2, 1U, 16U),
          .cells = 64,
          .waves = 1,
          .groups = threads};
}

/// Tiles win while each compute unit has at most one. Strips waste less on margins, but take a while to fill.
Plan for_gpu(const Device& device, uint32_t width, uint32_t height, Method method) {
  if (method == Method::plain) return {.waves = 16};
  const unsigned units = device.info().parallel_groups;
  const Plan* tiling =
      std::ranges::find_if(tilings, [&](const Plan& plan) { return count_tiles(plan, width, height) <= units; });
  if (tiling != std::end(tilings)) return *tiling;
  if (!device.target().processor->has_dpp()) return *std::rbegin(tilings);
  constexpr uint64_t cells_for_deep_strips = 12'000;
  return {.kernel = Plan::Kernel::strips,
          .depth = uint64_t{width} * height < units * cells_for_deep_strips ? 8U : 12U,
          .cells = 2,
          .waves = 8};
}

}  // namespace

Plan Plan::choose(const Device& device, uint32_t width, uint32_t height, Method method) {
  // The tuned kernels pad their rows and overlap their edges, which is too much for the narrowest and the largest
  // fields.
  constexpr uint64_t most_padding = 32, most_margin = 96;
  if (width < most_padding || (width + most_padding) * (height + most_margin) * sizeof(float) > UINT32_MAX) {
    method = Method::plain;
  }
  const DeviceInfo& info = device.info();
  return info.runs_on_host ? for_cpu(info.parallel_groups, width, height, method)
                           : for_gpu(device, width, height, method);
}

std::string Plan::description() const {
  switch (kernel) {
    case Plan::Kernel::tiles:
      return fmt::format("wave_tiles, tiles of 64x{}, {} steps a barrier", cells * waves, depth);
    case Plan::Kernel::strips: return fmt::format("wave_strips, strips of {}, {} steps a barrier", 64 * cells, depth);
    case Plan::Kernel::bands: return fmt::format("wave_bands, {} steps to two barriers", depth);
    case Plan::Kernel::plain: break;
  }
  return "wave_plain, a barrier a step";
}

}  // namespace gcnkit::wave
