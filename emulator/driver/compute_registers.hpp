// The COMPUTE_* registers, which describe a kernel to the command processor.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "emulator/driver/gpu.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {

/// They start unset: on hardware they hold what another program left, so a dispatch that depends on one is an error.
class ComputeRegisters {
 public:
  explicit ComputeRegisters(const Work& work);

  /// `first` is as SET_SH_REG numbers it.
  void set(uint32_t first, std::span<const uint32_t> values);
  /// Runs the kernel to its end, and returns how many work-items it had. Throws as SimulatedGpu::run does.
  uint64_t dispatch(std::span<const uint32_t, 3> size, uint32_t initiator) const;

 private:
  const std::optional<uint32_t>& slot(unsigned number) const {
    return values_[number - amd::pm4::first_compute_register];
  }
  uint32_t get(unsigned number) const;
  cpu::Dispatch shape_of(std::span<const uint32_t, 3> size, uint32_t initiator) const;
  void load_program(cpu::Dispatch& dispatch) const;
  void check_placement() const;
  unsigned unmasked_compute_units() const;

  const Work& work_;
  std::array<std::optional<uint32_t>, amd::pm4::end_of_compute_registers - amd::pm4::first_compute_register> values_;
};

}  // namespace gcnkit::sim
