#include "runtime/core/abi.hpp"

#include <algorithm>
#include <cstring>

#include "asm/isa/descriptor.hpp"
#include "asm/support/bytes.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

DispatchPacket make_dispatch_packet(const Launch& launch, uint64_t kernel_object, uint64_t kernarg_address) {
  DispatchPacket packet;
  packet.setup = launch.dimensions;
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

uint64_t scratch_bytes_per_wave(const KernelInfo& kernel, uint32_t stack_bytes) {
  const uint64_t per_item =
      uint64_t{kernel.descriptor.private_segment_fixed_size} + (kernel.uses_dynamic_stack ? stack_bytes : 0);
  return align_up(align_up<uint64_t>(per_item, 4) * wave_size, scratch_granule);
}

void describe_scratch(const Processor& processor, const Scratch& scratch, UserSgprValues& values) {
  // The descriptor is ROCr's: swizzled, with each lane's dwords 64 apart and the lane added by the hardware.
  constexpr uint32_t swizzle_enable = 1U << 31, format = 0xea4fac;
  values.private_segment_buffer = {static_cast<uint32_t>(scratch.address),
                                   static_cast<uint32_t>(scratch.address >> 32) | swizzle_enable, scratch.size, format};
  values.private_segment_size = scratch.bytes_per_wave / wave_size;
  // Where FLAT_SCRATCH is no address, it holds an offset from a register that only KFD sets, and the size.
  values.flat_scratch_init =
      has(processor, Feature::absolute_flat_scratch) ? scratch.address : uint64_t{values.private_segment_size} << 32;
}

void set_queue_arguments(const KernelInfo& kernel, std::span<std::byte> kernarg, uint64_t queue_address,
                         Apertures apertures) {
  for (const ArgumentInfo& argument : kernel.arguments) {
    const auto set = [&](uint64_t value) {
      std::memcpy(&kernarg[argument.offset], &value, std::min<size_t>(argument.size, sizeof value));
    };
    if (argument.value_kind == "hidden_queue_ptr") set(queue_address);
    if (argument.value_kind == "hidden_shared_base") set(apertures.shared);
    if (argument.value_kind == "hidden_private_base") set(apertures.scratch);
  }
}

std::shared_ptr<Allocation> attach_grid_record(Backend& backend, Launch& launch) {
  // In clr's MGSyncInfo, all else is zero for a grid on one device.
  constexpr size_t record_bytes = 48, group_count_offset = 40;
  const auto& parameters = launch.kernel->arguments;
  const auto parameter = std::ranges::find(parameters, "hidden_multigrid_sync_arg", &ArgumentInfo::value_kind);
  if (!launch.cooperative || parameter == parameters.end() || parameter->size != sizeof(uint64_t)) return nullptr;
  std::shared_ptr record = backend.allocate(record_bytes);
  const auto groups = static_cast<uint32_t>(group_counts(launch.grid, launch.group).volume());
  record->write(group_count_offset, std::as_bytes(std::span(&groups, 1)));
  const uint64_t address = record->address();
  std::memcpy(&launch.kernarg[parameter->offset], &address, sizeof address);
  return record;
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

Preload::Preload(const KernelDescriptor& descriptor)
    : first_sgpr(isa::first_register(descriptor.kernel_code_properties, isa::UserSgpr{isa::user_sgpr_kinds})),
      dwords(isa::kernarg_preload::length.get(descriptor.kernarg_preload)),
      offset(4 * isa::kernarg_preload::offset.get(descriptor.kernarg_preload)) {}

void preload_arguments(const KernelDescriptor& descriptor, std::span<const std::byte> kernarg, UserSgprs& sgprs) {
  const Preload preload(descriptor);
  for (size_t n = 0; n < preload.dwords && preload.first_sgpr + n < sgprs.size(); ++n) {
    const size_t at = preload.offset + sizeof(uint32_t) * n;
    if (at + sizeof(uint32_t) <= kernarg.size()) {
      std::memcpy(&sgprs[preload.first_sgpr + n], &kernarg[at], sizeof(uint32_t));
    }
  }
}

UserSgprs pack_user_sgprs(const Launch& launch, const UserSgprValues& values) {
  if (launch.kernel->catalyst) return catalyst_user_sgprs(launch, values.kernarg_segment_ptr);
  return pack_user_sgprs(launch.kernel->descriptor.kernel_code_properties, values);
}

}  // namespace gcnkit::detail
