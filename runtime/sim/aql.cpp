#include "runtime/sim/aql.hpp"

#include <algorithm>
#include <cstddef>

#include <fmt/core.h>

#include "asm/support/bytes.hpp"
#include "runtime/amd/launching.hpp"
#include "runtime/sim/pm4.hpp"
#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

using Cause = cpu::Fault::Cause;
using detail::DispatchPacket;

/// What the firmware stores in queue_inactive_signal, as ROCr's AqlQueue::DynamicScratchHandler reads it.
enum Code : int64_t {
  needs_scratch = 0x1,
  bad_dimensions = 0x2,
  too_much_lds = 0x4,
  no_code = 0x8,
  bad_format = 0x20,
  group_too_large = 0x40,
  bad_vendor_format = 0x100,
  scratch_is_free = 0x200,
  illegal_instruction = 0x40000000,
  trap = 0x80000000,
};

class PacketError : public Error {
 public:
  PacketError(Code code, const std::string& message) : Error(message), code(code) {}

  Code code;
};

void demand(bool condition, Code code, const char* message) {
  if (!condition) throw PacketError(code, message);
}

/// Hardware would hang on a deadlock, or on GWS that the queue does not own. An error serves the program better.
Code code_for(const Error& error) {
  if (const auto* packet_error = dynamic_cast<const PacketError*>(&error)) return packet_error->code;
  const auto* fault = dynamic_cast<const cpu::Fault*>(&error);
  return fault != nullptr && fault->cause != Cause::instruction ? trap : illegal_instruction;
}

constexpr isa::BitField packet_type{0, 8};
constexpr isa::BitField vendor_format{16, 8};
constexpr uint32_t pm4_indirect_buffer_format = 1;
constexpr isa::BitField setup_dimensions{0, 2};
constexpr unsigned barrier_signals = 5;
constexpr size_t completion_signal_qword = 7;

uint64_t qword(std::span<const uint32_t> words, size_t index) {
  return amd::join_halves(words[2 * index], words[2 * index + 1]);
}

int64_t value_of(const amd_signal_t& signal) { return __atomic_load_n(&signal.value, __ATOMIC_ACQUIRE); }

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

AqlProcessor::AqlProcessor(const Work& work, uint64_t read_index_address)
    : work_(work),
      queue_address_(read_index_address - offsetof(amd_queue_t, read_dispatch_id)),
      queue_(work.memory.at<amd_queue_t>(queue_address_)) {}

bool AqlProcessor::is_published(uint64_t address) const {
  return packet_type.get(__atomic_load_n(&work_.memory.at<const uint32_t>(address), __ATOMIC_ACQUIRE)) !=
         HSA_PACKET_TYPE_INVALID;
}

bool AqlProcessor::process(uint64_t address) try {
  const uint64_t start = Gpu::clock();
  const uint64_t completion = execute(address);
  __atomic_store_n(&work_.memory.at<uint16_t>(address), HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
  __atomic_add_fetch(&queue_.read_dispatch_id, 1, __ATOMIC_RELEASE);
  if (completion != 0) complete(work_.memory.at<amd_signal_t>(completion), start);
  return true;
} catch (const Error& error) {
  const auto* fault = dynamic_cast<const cpu::Fault*>(&error);
  if (fault != nullptr && (fault->cause == Cause::memory || fault->cause == Cause::stopped)) throw;
  log(error.what());
  tell_runtime(code_for(error));
  return false;
}

void AqlProcessor::complete(amd_signal_t& signal, uint64_t start) {
  if ((queue_.queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0) {
    signal.start_ts = start;
    signal.end_ts = Gpu::clock();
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
  if (work_.gpu.model.processor().generation <= 8) {
    Pm4Processor(work_).run(words);  // the slot holds bare PM4
    return 0;
  }
  if (const uint32_t format = vendor_format.get(words[0]); format != pm4_indirect_buffer_format) {
    throw PacketError(bad_vendor_format, fmt::format("AMD's AQL packet format {} is not simulated", format));
  }
  Pm4Processor(work_).run(words.subspan(1, 4));
  return qword(words, completion_signal_qword);
}

void AqlProcessor::wait_for_signals(Words words, bool all) {
  work_.wait_until([&] {
    unsigned given = 0;
    unsigned done = 0;
    for (unsigned i = 1; i <= barrier_signals; ++i) {
      if (qword(words, i) == 0) continue;
      ++given;
      done += value_of(work_.memory.at<const amd_signal_t>(qword(words, i))) == 0 ? 1 : 0;
    }
    return all ? done == given : done != 0;
  });
}

/// The older amd_kernel_code_t, which ROCr's own kernels have, keeps these fields where a descriptor does.
void AqlProcessor::dispatch(uint64_t address) {
  const DispatchPacket packet = work_.memory.at<const DispatchPacket>(address);
  cpu::Dispatch dispatch = shape_of(packet, work_.gpu.model.processor());
  if (dispatch.grid.volume() == 0) return;
  const KernelDescriptor descriptor = work_.memory.at<const KernelDescriptor>(packet.kernel_object);
  const uint64_t entry = packet.kernel_object + descriptor.kernel_code_entry_byte_offset;
  demand(entry % (1 << amd::pm4::pgm_address_shift) == 0, no_code, "a kernel's code is misaligned");
  obtain_scratch(packet.private_segment_size);

  dispatch.user_sgprs = detail::pack_user_sgprs(descriptor.kernel_code_properties, user_sgpr_values(address, packet));
  dispatch.program.rsrc1 = descriptor.compute_pgm_rsrc1;
  dispatch.program.rsrc2 = descriptor.compute_pgm_rsrc2;
  if (work_.gpu.model.processor().unified_vgprs) dispatch.program.rsrc3 = descriptor.compute_pgm_rsrc3;
  work_.gpu.run(work_, entry, dispatch, packet.private_segment_size != 0 ? queue_.compute_tmpring_size : 0);
  work_.stop.start(std::nullopt);
  surrender_scratch();
}

detail::UserSgprValues AqlProcessor::user_sgpr_values(uint64_t address, const DispatchPacket& packet) const {
  const uint32_t private_bytes = align_up(packet.private_segment_size, sizeof(uint32_t));
  const uint64_t scratch = queue_.scratch_backing_memory_location;
  const bool by_offset = work_.gpu.model.processor().generation < 9;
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
  const auto& signal = work_.memory.at<const amd_signal_t>(queue_.queue_inactive_signal.handle);
  while (bytes > queue_.scratch_wave64_lane_byte_size) {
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
