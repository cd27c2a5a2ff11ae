#include "emulator/host/launch_block.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace gcnkit::emulation {

detail::UserSgprs fill_launch_block(std::span<std::byte> block, const detail::Launch& launch,
                                    const Processor& processor, const LaunchAddresses& addresses) {
  constexpr size_t queue_offset = sizeof(detail::DispatchPacket), apertures_offset = queue_offset + 64;
  const KernelInfo& kernel = *launch.kernel;
  detail::UserSgprValues values{.dispatch_ptr = addresses.block,
                                .queue_ptr = addresses.block + queue_offset,
                                .kernarg_segment_ptr = addresses.block + arguments_offset};
  detail::describe_scratch(processor, addresses.scratch, values);
  const auto packet =
      detail::make_dispatch_packet(launch, addresses.image + kernel.descriptor_address, values.kernarg_segment_ptr);
  const detail::Apertures apertures = detail::apertures_of(processor);
  std::memcpy(block.data(), &packet, sizeof packet);
  std::memcpy(&block[apertures_offset], &apertures, sizeof apertures);
  std::ranges::copy(launch.kernarg, block.begin() + arguments_offset);
  detail::set_queue_arguments(kernel, block.subspan(arguments_offset), values.queue_ptr, apertures);
  detail::UserSgprs sgprs = detail::pack_user_sgprs(launch, values);
  detail::preload_arguments(kernel.descriptor, block.subspan(arguments_offset), sgprs);
  return sgprs;
}

detail::Scratch plan_scratch(const detail::Launch& launch, uint32_t& groups) {
  constexpr uint32_t stack_bytes = 16384;
  const uint64_t per_wave = detail::scratch_bytes_per_wave(*launch.kernel, stack_bytes);
  if (per_wave == 0) return {};
  const uint64_t per_group = per_wave * detail::waves_in(launch.group);
  const uint64_t in_grid = detail::group_counts(launch.grid, launch.group).volume();
  groups = std::min({uint64_t{groups}, in_grid, UINT32_MAX / per_group});
  if (groups < (launch.cooperative ? in_grid : 1)) {
    throw Error(ErrorCode::limit,
                fmt::format("kernel '{}' needs more than 4 GiB of scratch at once", launch.kernel->name));
  }
  return {.size = static_cast<uint32_t>(groups * per_group), .bytes_per_wave = static_cast<uint32_t>(per_wave)};
}

}  // namespace gcnkit::emulation
