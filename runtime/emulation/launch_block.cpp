#include "runtime/emulation/launch_block.hpp"

#include <algorithm>
#include <cstring>

namespace gcnkit::emulation {

detail::UserSgprs fill_launch_block(std::span<std::byte> block, const detail::Launch& launch, uint64_t address,
                                    uint64_t image_address) {
  const KernelInfo& kernel = *launch.kernel;
  const uint64_t arguments = address + sizeof(detail::DispatchPacket);
  const auto packet = detail::make_dispatch_packet(launch, image_address + kernel.descriptor_address, arguments);
  std::memcpy(block.data(), &packet, sizeof packet);
  std::ranges::copy(launch.kernarg, block.begin() + sizeof packet);
  return detail::pack_user_sgprs(kernel.descriptor.kernel_code_properties,
                                 {.dispatch_ptr = address,
                                  .kernarg_segment_ptr = arguments,
                                  .private_segment_size = kernel.descriptor.private_segment_fixed_size});
}

}  // namespace gcnkit::emulation
