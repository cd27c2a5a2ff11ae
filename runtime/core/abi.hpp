// What a kernel is handed when it starts: its arguments in the kernarg segment, a dispatch packet, and the user SGPRs
// that point to both. On AMD hardware under ROCr, the command processor fills the SGPRs. Every other device does that
// work with the functions here.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include <gcnkit/code_object.hpp>
#include <gcnkit/launch.hpp>

#include "asm/isa/features.hpp"
#include "asm/support/bytes.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::detail {

/// HSA's hsa_kernel_dispatch_packet_t.
struct DispatchPacket {
  uint16_t header = 0;
  uint16_t setup = 0;
  std::array<uint16_t, 3> workgroup_size{};
  uint16_t reserved0 = 0;
  std::array<uint32_t, 3> grid_size{};
  uint32_t private_segment_size = 0;
  uint32_t group_segment_size = 0;
  uint64_t kernel_object = 0;
  uint64_t kernarg_address = 0;
  uint64_t reserved2 = 0;
  uint64_t completion_signal = 0;
};
static_assert(sizeof(DispatchPacket) == 64);

class Allocation;
class Backend;
struct Launch;

DispatchPacket make_dispatch_packet(const Launch& launch, uint64_t kernel_object, uint64_t kernarg_address);

/// Where flat addresses stand for LDS and for scratch: the upper halves of the two bases.
struct Apertures {
  uint32_t shared = 0;
  uint32_t scratch = 0;
};

/// The apertures that Linux sets for a render node, in gmc_v7_0.c to gmc_v9_0.c. `cpu` and `cuda` have the same.
constexpr Apertures apertures_of(const Processor& processor) {
  return {0x20000000, has(processor, Feature::aperture_registers) ? 0x10000000U : 0x20000001U};
}

/// Every value that a descriptor can ask for in its user SGPRs.
struct UserSgprValues {
  std::array<uint32_t, 4> private_segment_buffer{};
  uint64_t dispatch_ptr = 0;
  uint64_t queue_ptr = 0;
  uint64_t kernarg_segment_ptr = 0;
  uint64_t dispatch_id = 0;
  uint64_t flat_scratch_init = 0;
  uint32_t private_segment_size = 0;
};

/// A wave's scratch is a multiple of this, which is the unit of COMPUTE_TMPRING_SIZE.
inline constexpr uint32_t scratch_granule = 1024;

/// The scratch of one wave. `stack_bytes` is a work-item's room for a stack whose depth the compiler could not tell.
uint64_t scratch_bytes_per_wave(const KernelInfo& kernel, uint32_t stack_bytes);

/// The memory that holds the scratch of all the waves that are resident at once.
struct Scratch {
  uint64_t address = 0;
  uint32_t size = 0;
  uint32_t bytes_per_wave = 0;
};
void describe_scratch(const Processor& processor, const Scratch& scratch, UserSgprValues& values);

/// Checks the arguments against the kernel's metadata and fills in the launch's kernarg segment, hidden arguments
/// included, and its LDS size. The launch has its kernel, grid and group already. Throws Error.
void pack_arguments(Launch& launch, std::span<const Argument> arguments, uint32_t extra_lds_bytes);
/// pack_arguments calls this for a kernel that follows the Catalyst ABI.
void pack_catalyst_arguments(Launch& launch, std::span<const Argument> arguments, uint32_t extra_lds_bytes);

/// Fills in the hidden arguments that only the device knows.
void set_queue_arguments(const KernelInfo& kernel, std::span<std::byte> kernarg, uint64_t queue_address,
                         Apertures apertures);

/// Gives a cooperative launch the record that HIP's cooperative groups find through a hidden argument. The result is
/// null if the kernel needs none.
std::shared_ptr<Allocation> attach_grid_record(Backend& backend, Launch& launch);

using UserSgprs = std::array<uint32_t, 16>;
UserSgprs pack_user_sgprs(uint16_t kernel_code_properties, const UserSgprValues& values);
/// This form is for a launch of gcnkit's own, whose kernel may follow the Catalyst ABI instead.
UserSgprs pack_user_sgprs(const Launch& launch, const UserSgprValues& values);
/// The dwords of the kernarg segment that a kernel wants in its user SGPRs. If there are any, it starts after the
/// prologue that would load them.
struct Preload {
  explicit Preload(const KernelDescriptor& descriptor);

  unsigned first_sgpr;
  unsigned dwords;
  uint32_t offset;  ///< in bytes
};
void preload_arguments(const KernelDescriptor& descriptor, std::span<const std::byte> kernarg, UserSgprs& sgprs);

/// The user SGPRs of a Catalyst launch whose kernarg segment lies at `address`.
UserSgprs catalyst_user_sgprs(const Launch& launch, uint64_t address);

/// The segment has room for a wide scalar load that runs past the last argument, as compilers and people both write.
inline uint32_t kernarg_segment_size(const KernelInfo& kernel) { return align_up(kernel.kernarg_size, 64) + 64; }

}  // namespace gcnkit::detail
