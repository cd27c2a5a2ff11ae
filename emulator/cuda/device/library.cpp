// The part of the `cuda` device that runs on the GPU beside a kernel: GWS, stopping, and the rarer atomics. clang
// compiles it to bitcode, which is linked into every kernel. A whole warp calls each exported function together.
// Nothing here traps, since that would kill the CUDA context: a warp that must end says why, and exits.
#include "emulator/cuda/device/warp.hpp"

#define EXPORT extern "C"
#define COLD_EXIT __attribute__((noreturn, noinline, cold))

using namespace gcnkit::cuda;
using namespace gcnkit::emulation;

/// What a wave lets the others of its workgroup see, and its progress through a probe.
struct WaveStatus {
  uint32_t at_barrier;  ///< its pc with the lowest bit set, or 0
  uint32_t idle_at;     ///< likewise, if its last poll was idle
  uint32_t waiting_since;
  uint32_t probe_seen;
  uint32_t owes_answer;
};

struct GroupStatus {
  WaveStatus waves[16];
  uint32_t probe_answered;
  uint32_t scratch_slot;
  uint32_t scratch_users;
};

extern "C" {
__attribute__((address_space(4), loader_uninitialized)) BufferSlot gcn_slots[slot_count];
__attribute__((address_space(3), loader_uninitialized)) volatile GroupStatus gcn_status;
/// Whether the kernel may wait for another wave, so that its waves are counted. The compiler fills it in.
extern const bool gcn_may_wait;
/// The number of the thread's first or second lane. The compiler defines it.
uint32_t gcn_lane(uint32_t part);
}

namespace {

using Atomics = WarpAtomics;

/// These take about a millisecond. A wait that lasts longer starts to answer probes.
constexpr unsigned quick_retries = 2048;

unsigned wave_in_group() { return __nvvm_read_ptx_sreg_tid_x() / warp_size; }
unsigned waves_in_group() { return __nvvm_read_ptx_sreg_ntid_x() / warp_size; }
uint32_t group_number() {
  const uint32_t row =
      __nvvm_read_ptx_sreg_ctaid_z() * __nvvm_read_ptx_sreg_nctaid_y() + __nvvm_read_ptx_sreg_ctaid_y();
  return row * __nvvm_read_ptx_sreg_nctaid_x() + __nvvm_read_ptx_sreg_ctaid_x();
}
volatile GroupStatus& group_status() { return (volatile GroupStatus&)gcn_status; }
volatile WaveStatus& own_status() { return group_status().waves[wave_in_group()]; }
bool told_to_stop(const Workspace& workspace) { return Atomics::peek(workspace.control.stop) != 0; }
void synchronise() { __nvvm_bar_warp_sync(whole_warp); }
void meet_group() { asm volatile("barrier.sync 0;" : : : "memory"); }

Control::Census& census(Workspace& workspace) {
  return workspace.control.census[group_number() % Control::census_shards];
}

WaveRecord record_of(int32_t pc, Activity activity, uint32_t resource = 0, unsigned wave = wave_in_group()) {
  return {group_number(), pc, static_cast<uint8_t>(wave), activity, static_cast<uint8_t>(resource)};
}

void file_record(Workspace& workspace, WaveRecord record) {
  const uint32_t index = Atomics::fetch_add(workspace.control.record_count, 1);
  if (index < Workspace::most_records) workspace.records[index] = record;
}

/// Ends a wave that was told to stop. That frees the waves at s_barrier, so it reports them first. The host keeps the
/// first record of each wave.
COLD_EXIT void leave(Workspace& workspace, int32_t pc, Activity activity, uint32_t resource) {
  file_record(workspace, record_of(pc, activity, resource));
#pragma nounroll
  for (unsigned wave = 0; gcn_may_wait && wave < waves_in_group(); ++wave) {
    const uint32_t at = Atomics::peek(group_status().waves[wave].at_barrier);
    if (at != 0) file_record(workspace, record_of(static_cast<int32_t>(at - 1), Activity::s_barrier, 0, wave));
  }
  __nvvm_exit();
}

/// `reports` is true in one thread.
[[noreturn]] void fail(Workspace& workspace, const FaultRecord& fault, bool reports) {
  Control& control = workspace.control;
  if (Atomics::exchange(control.faulted, 1) == 0 && reports) control.fault = fault;
  static_cast<volatile uint32_t&>(control.stop) = 1;
  *workspace.alarm = 1;
  __nvvm_exit();
}

/// A wave calls this when it has failed to get past a wait. It answers the probes that launcher.cpp describes.
void note_stall(Control& control, bool first_of_this_wait) {
  volatile WaveStatus& status = own_status();
  const uint32_t probe = Atomics::peek(control.probe);
  const uint32_t seen = Atomics::peek(status.probe_seen);
  bool owes_answer = false;
  if (first_of_this_wait) {
    status.waiting_since = probe;
  } else if (Atomics::peek(status.owes_answer) != 0) {
    const unsigned other = thread_in_warp() % 16;
    const bool at_barrier = group_status().waves[other].at_barrier != 0;
    const bool blocked = thread_in_warp() < waves_in_group() && at_barrier;
    const uint32_t others = __builtin_popcount(__nvvm_vote_ballot_sync(whole_warp, blocked));
    const bool first_of_group = Atomics::exchange(group_status().probe_answered, seen) != seen;
    Atomics::add(control.stuck[seen % Control::probes_kept], 1 + (first_of_group ? others : 0));
  } else {
    owes_answer = (probe != seen) & (probe - Atomics::peek(status.waiting_since) >= 2);
  }
  status.probe_seen = first_of_this_wait || owes_answer ? probe : seen;
  status.owes_answer = owes_answer ? 1 : 0;
  synchronise();
}

bool is_wild(uint64_t address, uint32_t bytes, uint32_t home) {
  const uint64_t number = address >> slot_bits;
  const auto& slot = gcn_slots[number < slot_count ? number : 0];
  const uint64_t offset = offset_in_buffer(address, slot.backing);
  const bool has_strayed = (home != 0) & (home >> (slot_bits - 32) != number);
  return (bytes != 0) & (has_strayed | (offset >= slot.size) | (offset + bytes > slot.size));
}

template <class T>
T update(T* word, bool enabled, Operation operation, T data, T expected) {
  T old = 0;
  while (any_thread(enabled)) {
    const T guess = old;
    old = compare_swap_if(enabled, word, guess, atomic_result(operation, guess, data, expected));
    enabled = old != guess;
  }
  return old;
}

}  // namespace

EXPORT uint32_t gcn_group_number() { return group_number(); }

EXPORT void gcn_begin(Workspace& workspace) {
  if (!gcn_may_wait) return;
  own_status().at_barrier = 0;
  own_status().idle_at = 0;
  group_status().probe_answered = 0;
  if (broadcast(wave_in_group()) == 0) Atomics::add(census(workspace).begun, waves_in_group());
}

EXPORT void gcn_end(Workspace& workspace) {
  if (gcn_may_wait) Atomics::add(census(workspace).ended, 1);
}

/// A grid may have more workgroups than there is scratch for, so each then borrows a slot while it runs.
EXPORT uint32_t gcn_take_scratch(Workspace& workspace, uint32_t slots) {
  if (slots == 0) return group_number();
  if (broadcast(wave_in_group()) == 0) {
    uint32_t slot = group_number() % slots;
    while (!Atomics::compare_swap(workspace.scratch_taken[slot], 0U, 1U)) {
      // A wave that has been stopped returns no slot. Sharing one spoils the results, so the host must hear of it.
      if (told_to_stop(workspace)) {
        file_record(workspace, record_of(0, Activity::running));
        break;
      }
      slot = (slot + 1) % slots;
    }
    Atomics::fence();
    group_status().scratch_slot = slot;
    group_status().scratch_users = waves_in_group();
  }
  meet_group();
  return Atomics::peek(group_status().scratch_slot);
}

EXPORT void gcn_return_scratch(Workspace& workspace, uint32_t slots) {
  if (slots == 0) return;
  Atomics::fence();
  synchronise();
  if (Atomics::fetch_add(group_status().scratch_users, -1U) == 1) {
    Atomics::exchange(workspace.scratch_taken[group_status().scratch_slot], 0);
  }
}

/// The waves may be at different instructions, as on GCN.
EXPORT void gcn_barrier(int32_t pc) {
  if (gcn_may_wait) own_status().at_barrier = pc | 1;
  meet_group();
  if (gcn_may_wait) own_status().at_barrier = 0;
}

EXPORT void gcn_gws(Workspace& workspace, int32_t pc, GwsOperation operation, uint32_t resource, uint32_t value) {
  Gws<Atomics> gws(workspace.control.gws[resource]);
  GwsWait wait{operation, value};
  if (!gws.begin(wait)) {
#pragma nounroll
    for (uint64_t tries = 0; !gws.retry(wait); ++tries) {
      if (__builtin_expect(tries < quick_retries, 1) != 0) continue;
      if (told_to_stop(workspace)) {
        leave(workspace, pc, operation == GwsOperation::barrier ? Activity::gws_barrier : Activity::gws_semaphore,
              resource);
      }
      note_stall(workspace.control, tries == quick_retries);
      asm volatile("nanosleep.u32 500;");
    }
  }
  if (operation == GwsOperation::sema_p) Atomics::fence();
}

EXPORT bool gcn_is_told_to_stop(Workspace& workspace) { return told_to_stop(workspace); }
EXPORT void gcn_stop(Workspace& workspace, int32_t pc) { leave(workspace, pc, Activity::running, 0); }

/// Polls after a turn that was not idle, in a wave that is to go on.
EXPORT int32_t gcn_poll() {
  if (gcn_may_wait) own_status().idle_at = 0;
  synchronise();  // This keeps ptxas from moving a load out of the loop.
  return turns_between_polls;
}

/// An idle wave polls again after one turn. If that turn is idle too, and in the same loop, nothing at all has
/// happened.
EXPORT int32_t gcn_poll_idle(Workspace& workspace, int32_t pc) {
  if (told_to_stop(workspace)) leave(workspace, pc, Activity::spinning, 0);
  note_stall(workspace.control, Atomics::peek(own_status().idle_at) != static_cast<uint32_t>(pc | 1));
  own_status().idle_at = pc | 1;
  return 1;
}

EXPORT COLD_EXIT void gcn_trap(Workspace& workspace, int32_t pc, Trap trap) {
  fail(workspace, {record_of(pc, Activity::running), trap}, thread_in_warp() == 0);
}

/// An access has `bytes` in each of the thread's two lanes, and none where it sits out. `home` is the high half of an
/// address in the slot that it must keep to, or 0. The lowest lane that is at fault is reported.
EXPORT __attribute__((noinline, cold)) void gcn_leave_if_wild(Workspace& workspace, int32_t pc, uint64_t kind_bits,
                                                              uint32_t home, uint64_t address, uint64_t other_address,
                                                              uint32_t bytes, uint32_t other_bytes) {
  const auto kind = __builtin_bit_cast(AccessKind, kind_bits);
  const bool is_first = is_wild(address & kind.address_mask(), bytes, home);
  const bool is_second = is_wild(other_address & kind.address_mask(), other_bytes, home);
  if (!any_thread(is_first | is_second)) return;
  const uint32_t lane = (is_first | is_second) ? gcn_lane(is_first ? 0 : 1) : 2 * warp_size;
  uint32_t lowest = 0;
#pragma nounroll
  while (!any_thread(lane == lowest)) ++lowest;
  fail(workspace,
       {record_of(pc, Activity::running), Trap::memory, static_cast<uint8_t>(lane), kind,
        is_first ? address : other_address},
       lane == lowest);
}

EXPORT uint64_t gcn_atomic_32(uint32_t* word, bool enabled, Operation operation, uint64_t data, uint64_t expected) {
  return update<uint32_t>(word, enabled, operation, data, expected);
}

EXPORT uint64_t gcn_atomic_64(uint64_t* word, bool enabled, Operation operation, uint64_t data, uint64_t expected) {
  return update(word, enabled, operation, data, expected);
}
