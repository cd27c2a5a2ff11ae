// The firmware that reads a queue of AQL (Architected Queuing Language) packets. It talks to ROCr through the
// amd_queue_t around the queue's read index.
#pragma once

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <cstdint>
#include <functional>
#include <span>

#include "emulator/driver/gpu.hpp"
#include "emulator/driver/kfd_abi.hpp"

namespace gcnkit::sim {

class AqlProcessor {
 public:
  /// Has the driver tell the program of an exception. The result is false if the program has not asked for that.
  using SendException = std::function<bool(QueueException)>;

  /// Throws cpu::Fault.
  AqlProcessor(const Work& work, uint64_t read_index_address, SendException send_exception);

  /// Runs the packet at `address`, frees its slot and completes its signal. After an error that is the queue's own, it
  /// tells ROCr and returns false. Throws cpu::Fault for a memory fault or a stop.
  bool process(uint64_t address);

  uint64_t read_index() const { return queue_.read_dispatch_id; }
  /// Whether the producer has finished writing the packet at `address`.
  bool is_published(uint64_t address) const;

 private:
  using Words = std::span<const uint32_t, 16>;

  uint64_t execute(uint64_t address);
  void complete(amd_signal_t& signal, uint64_t start);
  uint64_t run_vendor_packet(Words words);
  void wait_for_signals(Words words, bool all);
  void wait_for_value(Words words);
  void dispatch(uint64_t address);
  detail::UserSgprValues user_sgpr_values(uint64_t address, const detail::DispatchPacket& packet) const;
  void obtain_scratch(uint32_t bytes);
  void surrender_scratch();
  void report(const Error& error);
  void tell_runtime(int64_t code);
  void raise_event(uint64_t mailbox, uint32_t event);

  const Work& work_;
  SendException send_exception_;
  uint64_t queue_address_;
  amd_queue_t& queue_;
};

}  // namespace gcnkit::sim
