#include "emulator/driver/aql.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "asm/isa/features.hpp"
#include "asm/support/bytes.hpp"
#include "emulator/driver/pm4.hpp"
#include "emulator/driver/system.hpp"
#include "runtime/amd/launching.hpp"

namespace gcnkit::sim {
namespace {

using Cause = cpu::Fault::Cause;
using detail::DispatchPacket;

// What the firmware stores in queue_inactive_signal to ask ROCr for scratch, and to give it back.
constexpr int64_t needs_scratch = 0x1;
constexpr int64_t scratch_is_free = 0x200;

/// An error has a code in each of the two ways by which it can reach ROCr.
struct QueueErrorCodes {
  int64_t in_signal;
  QueueException exception;
};

constexpr QueueErrorCodes bad_dimensions{0x2, QueueException::dimensions_invalid};
constexpr QueueErrorCodes too_much_lds{0x4, QueueException::group_segment_size_invalid};
constexpr QueueErrorCodes no_code{0x8, QueueException::code_invalid};
constexpr QueueErrorCodes bad_format{0x20, QueueException::packet_unsupported};
constexpr QueueErrorCodes group_too_large{0x40, QueueException::workgroup_size_invalid};
constexpr QueueErrorCodes bad_vendor_format{0x100, QueueException::vendor_packet_unsupported};
constexpr QueueErrorCodes illegal_instruction{0x40000000, QueueException::wave_illegal_instruction};
constexpr QueueErrorCodes wave_trap{0x80000000, QueueException::wave_abort};

class PacketError : public Error {
 public:
  PacketError(QueueErrorCodes codes, const std::string& message) : Error(message), codes(codes) {}

  QueueErrorCodes codes;
};

void demand(bool condition, QueueErrorCodes codes, const char* message) {
  if (!condition) throw PacketError(codes, message);
}

constexpr isa::BitField packet_type{0, 8};
constexpr isa::BitField vendor_format{16, 8};
constexpr uint32_t pm4_indirect_buffer_format = 1;
constexpr uint32_t barrier_value_format = 2;
constexpr isa::BitField setup_dimensions{0, 2};
constexpr unsigned barrier_signals = 5;
constexpr size_t completion_signal_qword = 7;

uint64_t qword(std::span<const uint32_t> words, size_t index) {
  return amd::join_halves(words[2 * index], words[2 * index + 1]);
}

int64_t value_of(const amd_signal_t& signal) { return __atomic_load_n(&signal.value, __ATOMIC_ACQUIRE); }

bool meets(int64_t value, uint32_t condition, int64_t reference) {
  switch (condition) {
    case HSA_SIGNAL_CONDITION_EQ: return value == reference;
    case HSA_SIGNAL_CONDITION_NE: return value != reference;
    case HSA_SIGNAL_CONDITION_LT: return value < reference;
    case HSA_SIGNAL_CONDITION_GTE: return value >= reference;
    default: throw PacketError(bad_vendor_format, "a barrier-value packet has a condition that does not exist");
  }
}

cpu::Dispatch shape_of(const DispatchPacket& packet, const Processor& processor) {
  const auto& [x, y, z] = packet.workgroup_size;
  cpu::Dispatch dispatch{.grid = {packet.grid_size[0], packet.grid_size[1], packet.grid_size[2]},
                         .group = {x, y, z},
                         .lds_bytes = packet.group_segment_size};
  demand(setup_dimensions.get(packet.setup) != 0 && dispatch.group.volume() != 0, bad_dimensions,
         "a dispatch has no dimensions");
  demand(dispatch.group.volume() <= max_group_size, group_too_large, "a dispatch's workgroup is too large");
  demand(dispatch.lds_bytes <= processor.max_lds_bytes(), too_much_lds, "a dispatch asks for too much LDS");
  demand(packet.kernel_object != 0, no_code, "a dispatch has no kernel");
  demand(packet.kernel_object % amd::descriptor_alignment == 0, no_code, "a kernel's descriptor is misaligned");
  return dispatch;
}

}  // namespace

AqlProcessor::AqlProcessor(const Work& work, uint64_t read_index_address, SendException send_exception)
    : work_(work),
      send_exception_(std::move(send_exception)),
      queue_address_(read_index_address - offsetof(amd_queue_t, read_dispatch_id)),
      queue_(work.memory.at<amd_queue_t>(queue_address_)) {}

bool AqlProcessor::is_published(uint64_t address) const {
  return packet_type.get(__atomic_load_n(&work_.memory.at<const uint32_t>(address), __ATOMIC_ACQUIRE)) !=
         HSA_PACKET_TYPE_INVALID;
}

bool AqlProcessor::process(uint64_t address) try {
  const uint64_t start = SimulatedGpu::clock();
  const uint64_t completion = execute(address);
  __atomic_store_n(&work_.memory.at<uint16_t>(address), HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
  __atomic_add_fetch(&queue_.read_dispatch_id, 1, __ATOMIC_RELEASE);
  if (completion != 0) complete(work_.memory.at<amd_signal_t>(completion), start);
  return true;
} catch (const Error& error) {
  const auto* fault = dynamic_cast<const cpu::Fault*>(&error);
  if (fault != nullptr && (fault->cause == Cause::memory || fault->cause == Cause::stopped)) throw;
  if (queue_.queue_inactive_signal.handle == 0) throw;  // a runtime that has none would wait for ever
  log(error.what());
  report(error);
  return false;
}

/// The firmware reports a bad packet in both ways. A wave's error goes through ROCr's trap handler, which uses the
/// signal only if it cannot have exceptions. Hardware would hang on a deadlock, or on GWS that the queue does not own,
/// but a trap serves the program better.
void AqlProcessor::report(const Error& error) {
  if (const auto* packet_error = dynamic_cast<const PacketError*>(&error)) {
    tell_runtime(packet_error->codes.in_signal);
    send_exception_(packet_error->codes.exception);
    return;
  }
  const auto* fault = dynamic_cast<const cpu::Fault*>(&error);
  const QueueErrorCodes codes =
      fault != nullptr && fault->cause != Cause::instruction ? wave_trap : illegal_instruction;
  if (!send_exception_(codes.exception)) tell_runtime(codes.in_signal);
}

void AqlProcessor::complete(amd_signal_t& signal, uint64_t start) {
  if ((queue_.queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0) {
    signal.start_ts = start;
    signal.end_ts = SimulatedGpu::clock();
  }
  // The program may destroy the signal as soon as its value changes, so what follows must not need it.
  const uint64_t mailbox = signal.event_mailbox_ptr;
  const uint32_t event = signal.event_id;
  __atomic_sub_fetch(&signal.value, 1, __ATOMIC_RELEASE);
  raise_event(mailbox, event);
}

/// Returns the address of the packet's completion signal, or 0.
uint64_t AqlProcessor::execute(uint64_t address) {
  const Words words(work_.memory.array<const uint32_t>(address, Words::extent));
  switch (const uint32_t type = packet_type.get(words[0])) {
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC: return run_vendor_packet(words);
    case HSA_PACKET_TYPE_KERNEL_DISPATCH: dispatch(address); break;
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR: wait_for_signals(words, type == HSA_PACKET_TYPE_BARRIER_AND); break;
    default: throw PacketError(bad_format, fmt::format("AQL packet type {} is not simulated", type));
  }
  return qword(words, completion_signal_qword);
}

uint64_t AqlProcessor::run_vendor_packet(Words words) {
  if (!work_.gpu.model.family.kfd.vendor_packets) {
    Pm4Processor(work_).run(words);  // the slot holds bare PM4
    return 0;
  }
  switch (const uint32_t format = vendor_format.get(words[0])) {
    case pm4_indirect_buffer_format: Pm4Processor(work_).run(words.subspan(1, 4)); break;
    case barrier_value_format: wait_for_value(words); break;
    default: throw PacketError(bad_vendor_format, fmt::format("AMD's AQL packet format {} is not simulated", format));
  }
  return qword(words, completion_signal_qword);
}

/// Each signal has to be seen at zero once, not all at the same time.
void AqlProcessor::wait_for_signals(Words words, bool all) {
  std::vector<const amd_signal_t*> pending;
  for (unsigned i = 1; i <= barrier_signals; ++i) {
    if (qword(words, i) != 0) pending.push_back(&work_.memory.at<const amd_signal_t>(qword(words, i)));
  }
  work_.wait_until([&] {
    const size_t done = std::erase_if(pending, [](const amd_signal_t* signal) { return value_of(*signal) == 0; });
    return all ? pending.empty() : done != 0;
  });
}

/// The packet is ROCr's hsa_amd_barrier_value_packet_t.
void AqlProcessor::wait_for_value(Words words) {
  const uint64_t handle = qword(words, 1);
  const auto reference = static_cast<int64_t>(qword(words, 2));
  const auto mask = static_cast<int64_t>(qword(words, 3));
  const uint32_t condition = words[8];
  if (handle == 0) return;
  const auto& signal = work_.memory.at<const amd_signal_t>(handle);
  work_.wait_until([&] { return meets(value_of(signal) & mask, condition, reference); });
}

/// The older amd_kernel_code_t, which ROCr's own kernels have, keeps these fields where a descriptor does.
void AqlProcessor::dispatch(uint64_t address) {
  const DispatchPacket packet = work_.memory.at<const DispatchPacket>(address);
  const Processor& processor = work_.gpu.model.processor();
  cpu::Dispatch dispatch = shape_of(packet, processor);
  if (dispatch.grid.volume() == 0) return;
  const KernelDescriptor descriptor = work_.memory.at<const KernelDescriptor>(packet.kernel_object);
  uint64_t entry = packet.kernel_object + descriptor.kernel_code_entry_byte_offset;
  demand(entry % (1 << amd::pm4::pgm_address_shift) == 0, no_code, "a kernel's code is misaligned");
  obtain_scratch(packet.private_segment_size);

  dispatch.user_sgprs = detail::pack_user_sgprs(descriptor.kernel_code_properties, user_sgpr_values(address, packet));
  if (const detail::Preload preload(descriptor); preload.dwords != 0 && has(processor, Feature::kernarg_preload)) {
    const auto kernarg =
        work_.memory.array<const std::byte>(packet.kernarg_address, preload.offset + 4 * preload.dwords);
    detail::preload_arguments(descriptor, kernarg, dispatch.user_sgprs);
    entry += isa::kernarg_preload::prologue_bytes;
  }
  dispatch.scratch_address = queue_.scratch_backing_memory_location;
  dispatch.program.rsrc1 = descriptor.compute_pgm_rsrc1;
  dispatch.program.rsrc2 = descriptor.compute_pgm_rsrc2;
  if (has(processor, Feature::rsrc3)) dispatch.program.rsrc3 = descriptor.compute_pgm_rsrc3;
  try {
    work_.gpu.run(work_, entry, dispatch, packet.private_segment_size != 0 ? queue_.compute_tmpring_size : 0,
                  work_.gpu.model.dies());
  } catch (const cpu::Fault& fault) {
    // The wave traps, besides the fault that the driver hears of.
    if (fault.cause == Cause::memory) send_exception_(QueueException::wave_memory_violation);
    throw;
  }
  surrender_scratch();
}

detail::UserSgprValues AqlProcessor::user_sgpr_values(uint64_t address, const DispatchPacket& packet) const {
  const uint32_t private_bytes = align_up(packet.private_segment_size, sizeof(uint32_t));
  const uint64_t scratch = queue_.scratch_backing_memory_location;
  const bool by_offset = !has(work_.gpu.model.processor(), Feature::absolute_flat_scratch);
  detail::UserSgprValues values{
      .dispatch_ptr = address,
      .queue_ptr = queue_address_,
      .kernarg_segment_ptr = packet.kernarg_address,
      .dispatch_id = read_index(),
      .flat_scratch_init = by_offset ? amd::join_halves(amd::low_half(scratch), private_bytes) : scratch,
      .private_segment_size = private_bytes};
  std::ranges::copy(queue_.scratch_resource_descriptor, values.private_segment_buffer.begin());
  return values;
}

void AqlProcessor::obtain_scratch(uint32_t bytes) {
  while (bytes > queue_.scratch_wave64_lane_byte_size) {
    const auto& signal = work_.memory.at<const amd_signal_t>(queue_.queue_inactive_signal.handle);
    tell_runtime(needs_scratch);
    work_.wait_until([&] { return value_of(signal) == 0; });
  }
}

/// ROCr lends a large scratch area for one dispatch only.
void AqlProcessor::surrender_scratch() {
  const auto is_lent = [&] {
    return (__atomic_load_n(&queue_.queue_properties, __ATOMIC_ACQUIRE) & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0;
  };
  if (!is_lent()) return;
  tell_runtime(scratch_is_free);
  work_.wait_until([&] { return !is_lent(); });
}

void AqlProcessor::tell_runtime(int64_t code) {
  auto& signal = work_.memory.at<amd_signal_t>(queue_.queue_inactive_signal.handle);
  __atomic_store_n(&signal.value, code, __ATOMIC_RELEASE);
  raise_event(signal.event_mailbox_ptr, signal.event_id);
}

void AqlProcessor::raise_event(uint64_t mailbox, uint32_t event) {
  if (mailbox == 0) return;
  __atomic_store_n(&work_.memory.at<uint64_t>(mailbox), event, __ATOMIC_RELEASE);
  work_.interrupt();
}

}  // namespace gcnkit::sim
