// The command processor, which runs PM4 packets. Each has ended before the next is read, and caches are not modelled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "emulator/driver/compute_registers.hpp"

namespace gcnkit::sim {

class Pm4Processor {
 public:
  using Words = std::span<const uint32_t>;

  explicit Pm4Processor(const Work& work) : work_(work), registers_(work) {}

  // Both throw Error for a packet that is malformed or not simulated, and cpu::Fault.
  void run(Words words);
  /// Runs the packet at the front, and returns its dwords with those that it skips.
  size_t run_packet(Words words);

 private:
  const amd::Pm4Version& version() const { return work_.gpu.model.family.pm4; }
  size_t execute(amd::pm4::Opcode opcode, Words body);
  void follow_indirect_buffer(Words body);
  size_t skipped_by_condition(Words body) const;
  void set_predication(Words body);
  void wait(Words body) const;
  void dispatch(std::span<const uint32_t, 3> size, uint32_t initiator);
  void dispatch_indirect(Words body);
  void store(uint32_t control, uint64_t address, Words values);
  void copy_data(Words body);
  void move_bytes(uint32_t control, uint64_t source, uint64_t destination, uint32_t command) const;
  void write_event(Words body);
  void release(uint32_t control, uint64_t address, uint64_t value) const;

  const Work& work_;
  ComputeRegisters registers_;
  unsigned depth_ = 0;            ///< of indirect buffers
  std::optional<Words> chained_;  ///< the buffer that takes the place of the current one
  std::optional<uint64_t> indirect_base_;
  bool skips_predicated_ = false;
  bool counts_invocations_ = true;
  uint64_t invocations_ = 0;
};

}  // namespace gcnkit::sim
