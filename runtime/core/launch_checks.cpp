#include "runtime/core/launch_checks.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "runtime/core/grid.hpp"

namespace gcnkit::detail {
namespace {

constexpr uint64_t max_groups = uint64_t{1} << 31;

std::string spell(Dim3 size) {
  const std::array extents{size.x, size.y, size.z};
  const unsigned count = size.z != 1 ? 3 : size.y != 1 ? 2 : 1;
  return fmt::to_string(fmt::join(std::span(extents).first(count), ","));
}

uint32_t group_size_limit(const KernelInfo& kernel) {
  return kernel.max_group_size != 0 ? std::min(kernel.max_group_size, max_group_size) : max_group_size;
}

Dim3 suitable_group(const KernelInfo& kernel, Dim3 grid) {
  const auto extent = [&](uint32_t items, uint32_t most) {
    uint32_t size = std::clamp(items, 1U, std::max(most, 1U));
    while (kernel.uniform_groups && items % size != 0) --size;
    return size;
  };
  const uint32_t room = std::min(usual_group_size, group_size_limit(kernel));
  const uint32_t x = extent(grid.x, grid.y > 1 ? std::min(wave_size, room) : room);
  return {x, extent(grid.y, room / x), 1};
}

}  // namespace

Dim3 checked_group(const KernelInfo& kernel, Dim3 group, Dim3 grid) {
  if (kernel.required_group) {
    const Dim3 required{(*kernel.required_group)[0], (*kernel.required_group)[1], (*kernel.required_group)[2]};
    if (group != default_group && group != required) {
      throw Error(fmt::format("kernel '{}' is written for a workgroup of {}, not {}", kernel.name, spell(required),
                              spell(group)));
    }
    group = required;
  }
  if (group == default_group) return suitable_group(kernel, grid);
  const uint32_t limit = group_size_limit(kernel);
  if (std::max({group.x, group.y, group.z}) > limit || group.volume() == 0 || group.volume() > limit) {
    throw Error(fmt::format("a workgroup of kernel '{}' must have 1 to {} work-items, not {}", kernel.name, limit,
                            spell(group)));
  }
  return group;
}

void check_grid(const KernelInfo& kernel, Dim3 grid, Dim3 group) {
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) throw Error(fmt::format("the grid {} is empty", spell(grid)));
  const Dim3 counts = group_counts(grid, group);
  if (uint64_t{counts.x} * counts.y >= max_groups || counts.volume() >= max_groups) {
    throw Error(ErrorCode::limit,
                fmt::format("the grid {} is too large: a launch has fewer than 2^31 workgroups", spell(grid)));
  }
  if (kernel.uniform_groups && (grid.x % group.x != 0 || grid.y % group.y != 0 || grid.z % group.z != 0)) {
    throw Error(fmt::format("kernel '{}' needs a grid that is a multiple of its workgroup, and {} is not one of {}",
                            kernel.name, spell(grid), spell(group)));
  }
}

void check_lds(const CodeObject& object, const KernelInfo& kernel, uint64_t lds_bytes) {
  const Processor& processor = *object.target().processor;
  if (lds_bytes > processor.max_lds_bytes()) {
    throw Error(fmt::format("kernel '{}' needs {} bytes of LDS, but a workgroup on {} has at most {}", kernel.name,
                            lds_bytes, processor.name, processor.max_lds_bytes()));
  }
}

void check_resident(const Launch& launch, const Residency& residency) {
  const uint64_t groups = group_counts(launch.grid, launch.group).volume();
  if (groups <= residency.groups) return;
  throw Error(
      ErrorCode::not_resident,
      fmt::format("kernel '{}' has a grid barrier, so its {} workgroups must all be resident at once, but only {} fit: "
                  "{}. The largest grid that fits is {}",
                  launch.kernel->name, groups, residency.groups, residency.limit, spell(residency.largest_grid())));
}

}  // namespace gcnkit::detail
