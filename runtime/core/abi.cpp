#include "runtime/core/abi.hpp"

#include <cstring>

#include "asm/isa/descriptor.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

DispatchPacket make_dispatch_packet(const Launch& launch, uint64_t kernel_object, uint64_t kernarg_address) {
  DispatchPacket packet;
  packet.setup = dimensions_of(launch.grid);
  for (unsigned axis = 0; axis < 3; ++axis) {
    packet.workgroup_size[axis] = launch.group[axis];
    packet.grid_size[axis] = launch.grid[axis];
  }
  packet.private_segment_size = launch.kernel->descriptor.private_segment_fixed_size;
  packet.group_segment_size = launch.lds_bytes;
  packet.kernel_object = kernel_object;
  packet.kernarg_address = kernarg_address;
  return packet;
}

UserSgprs pack_user_sgprs(uint16_t kernel_code_properties, const UserSgprValues& values) {
  UserSgprs sgprs{};
  const auto place = [&](isa::UserSgpr kind, const auto& value) {
    if (!isa::enabled(kernel_code_properties, kind)) return;
    std::memcpy(&sgprs[isa::first_register(kernel_code_properties, kind)], &value, sizeof value);
  };
  place(isa::UserSgpr::private_segment_buffer, values.private_segment_buffer);
  place(isa::UserSgpr::dispatch_ptr, values.dispatch_ptr);
  place(isa::UserSgpr::queue_ptr, values.queue_ptr);
  place(isa::UserSgpr::kernarg_segment_ptr, values.kernarg_segment_ptr);
  place(isa::UserSgpr::dispatch_id, values.dispatch_id);
  place(isa::UserSgpr::flat_scratch_init, values.flat_scratch_init);
  place(isa::UserSgpr::private_segment_size, values.private_segment_size);
  return sgprs;
}

}  // namespace gcnkit::detail
