#include "runtime/amd/launching.hpp"

#include <fstream>

#include <fmt/core.h>

#include "runtime/amd/packets.hpp"

namespace gcnkit::amd {

void complete_description(DeviceInfo& info) {
  // A kernel that holds most of the VGPRs leaves no room for a desktop's shaders until it ends.
  constexpr Seconds frame{1.0 / 60};
  if (has(*info.target.processor, Feature::graphics)) info.time_slice = frame;
  unsigned threads = 0;
  info.runs_on_host = !(std::ifstream(host_threads_file) >> threads).fail();
  info.parallel_groups = info.runs_on_host ? detail::host_threads(threads) : info.compute_units;
}

void check_scratch(const KernelInfo& kernel) {
  if (scratch_bytes_per_wave(kernel) / pm4::tmpring_granule > pm4::tmpring_wave_size.get(UINT32_MAX)) {
    throw Error(fmt::format("kernel '{}' needs more scratch than a wave can have", kernel.name));
  }
}

uint64_t scratch_bytes_per_wave(const KernelInfo& kernel) {
  constexpr uint32_t stack_bytes = 4096;  // small, since every wave slot of the chip needs it
  return detail::scratch_bytes_per_wave(kernel, stack_bytes);
}

detail::DispatchPacket dispatch_packet(const detail::Launch& launch, uint64_t kernel_object, uint64_t kernarg_address) {
  detail::DispatchPacket packet = detail::make_dispatch_packet(launch, kernel_object, kernarg_address);
  packet.private_segment_size = scratch_bytes_per_wave(*launch.kernel) / wave_size;
  return packet;
}

void rethrow_as_failure_of(const KernelInfo& kernel) {
  try {
    throw;
  } catch (const KernelError&) {
    throw;
  } catch (const Error& error) {
    throw KernelError(fmt::format("kernel '{}' failed: {}", kernel.name, error.what()));
  }
}

}  // namespace gcnkit::amd
