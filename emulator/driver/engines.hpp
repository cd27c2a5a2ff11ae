// The GPU's two kinds of engine: the command processor, which runs PM4 packets, and the copy engines, which run SDMA's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "emulator/driver/gpu.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {

[[noreturn]] inline void throw_not_simulated(const std::string& what) {
  throw Error(ErrorCode::unsupported, what + " is not simulated");
}

/// The command processor, for compute work. Its registers start unset: on hardware they hold what another program
/// left, so a dispatch that depends on one is an error here. Caches are not modelled.
class Pm4Processor {
 public:
  explicit Pm4Processor(const Work& work) : work_(work) {}

  /// Throws Error for a packet that is malformed or not simulated, and cpu::Fault.
  void run(std::span<const uint32_t> words, unsigned depth = 0);

 private:
  using Body = std::span<const uint32_t>;

  const amd::Pm4Version& version() const { return work_.gpu.model.family.pm4; }
  void execute(amd::pm4::Opcode opcode, Body body, unsigned depth);
  void set_registers(Body body);
  uint32_t get(unsigned number) const;
  void check_set(unsigned first, unsigned count = 1) const;
  cpu::Dispatch shape_of(Body body) const;
  void load_program(cpu::Dispatch& dispatch) const;
  void dispatch(Body body);
  void copy_data(Body body);

  const Work& work_;
  std::array<std::optional<uint32_t>, amd::pm4::end_of_compute_registers - amd::pm4::first_compute_register> registers_;
};

/// Runs the copy engine's packet at the front of `words`, and returns its dwords. Throws Error for one that is cut
/// short or not simulated, and cpu::Fault.
size_t run_sdma_packet(const Work& work, std::span<const uint32_t> words);

}  // namespace gcnkit::sim
