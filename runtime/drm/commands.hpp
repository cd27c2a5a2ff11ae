// The command buffers of jobs: PM4 for launches, and SDMA for copies.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "runtime/amd/packets.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"
#include "runtime/drm/card.hpp"

namespace gcnkit::drm {

/// The registers of a dispatch that depend on where the launch's parts lie in the GPU's memory.
struct DispatchState {
  uint64_t entry = 0;
  detail::UserSgprs user_sgprs{};
  uint32_t tmpring_size = 0;
  uint64_t scratch_address = 0;
};

/// Writes the PM4 packets of one job, for the card's launch engine.
class ComputeCommands {
 public:
  /// The job begins by dropping what the caches hold and setting the registers that no kernel changes. The driver
  /// writes the caches back after the job.
  explicit ComputeCommands(const Card& card);

  /// Does what the command processor does for an AQL packet, and waits for the kernel's end.
  void dispatch(const detail::Launch& launch, const DispatchState& state);
  /// Stores the GPU's clock, as 64 bits.
  void write_timestamp(uint64_t address);

  /// Pads the job, and hands its dwords over.
  std::vector<uint32_t> finish();

 private:
  void packet(amd::pm4::Opcode opcode, std::initializer_list<uint32_t> start, std::span<const uint32_t> rest = {});
  void set(amd::pm4::Register first, std::initializer_list<uint32_t> values);
  void take_over_graphics_ring();
  void invalidate_caches();
  void set_program(const detail::Launch& launch, const DispatchState& state);

  const Card& card_;
  const Processor& processor_;
  const amd::Pm4Version& version_;
  std::vector<uint32_t> words_;
};

std::vector<uint32_t> copy_commands(const amd::SdmaVersion& version, uint64_t destination, uint64_t source,
                                    uint64_t size);

}  // namespace gcnkit::drm
