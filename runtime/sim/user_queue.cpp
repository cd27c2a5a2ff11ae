#include "runtime/sim/user_queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/sim/aql.hpp"
#include "runtime/sim/sdma.hpp"

namespace gcnkit::sim {
namespace {

/// A silent AQL doorbell holds all ones, since the first packet is rung with 0.
template <class Word>
bool take_ring(std::byte* doorbell) {
  constexpr Word silent = ~Word{0};
  const std::atomic_ref word(*reinterpret_cast<Word*>(doorbell));
  return word != silent && word.exchange(silent) != silent;
}

}  // namespace

UserQueue::UserQueue(Gpu& gpu, const AddressSpace& memory, const kfd_ioctl_create_queue_args& settings,
                     std::byte* doorbell, Hooks hooks)
    : settings_(settings),
      doorbell_(doorbell),
      on_fault_(std::move(hooks.on_fault)),
      work_{.gpu = gpu,
            .memory = memory,
            .stop = stop_,
            .kernel_time_limit = gpu.model.time_to_injection(),
            .trap_handler = true,
            .interrupt = std::move(hooks.interrupt)} {
  std::memset(doorbell, is_aql() ? 0xff : 0, gpu.model.doorbell_bytes());
  thread_ = std::thread([this] { serve(); });
}

UserQueue::~UserQueue() {
  evict();
  thread_.join();
}

uint64_t UserQueue::doorbell() const {
  return has_wide_doorbell() ? __atomic_load_n(reinterpret_cast<uint64_t*>(doorbell_), __ATOMIC_ACQUIRE)
                             : __atomic_load_n(reinterpret_cast<uint32_t*>(doorbell_), __ATOMIC_ACQUIRE);
}

/// Whether it has been rung since the last call. The value is of no use: threads may ring out of order, and while
/// hardware sees every store, a poll sees only the last.
bool UserQueue::answer_doorbell() {
  return has_wide_doorbell() ? take_ring<uint64_t>(doorbell_) : take_ring<uint32_t>(doorbell_);
}

void UserQueue::serve() {
  try {
    is_aql() ? serve_aql() : serve_sdma();
  } catch (const std::exception& error) {
    if (!stop_.cancelled()) on_fault_(error);
  }
}

void UserQueue::serve_aql() {
  AqlProcessor processor(work_, settings_.read_pointer_address);
  const auto& write_index = work_.memory.at<const uint64_t>(settings_.write_pointer_address);
  uint64_t rung = 0;
  while (!stop_.cancelled()) {
    const uint64_t address =
        settings_.ring_base_address + processor.read_index() * sizeof(detail::DispatchPacket) % settings_.ring_size;
    work_.wait_until([&] {
      if (answer_doorbell()) rung = __atomic_load_n(&write_index, __ATOMIC_ACQUIRE);
      return active && processor.read_index() < rung && processor.is_published(address);
    });
    work_.gws_count = gws_count;
    if (!processor.process(address)) return;
  }
}

/// The pointers count bytes. From gfx9 they never wrap.
void UserQueue::serve_sdma() {
  const uint64_t size = settings_.ring_size;
  auto& read_pointer = work_.memory.at<uint64_t>(settings_.read_pointer_address);
  for (uint64_t read = 0; !stop_.cancelled();) {
    work_.wait_until([&] { return active && (doorbell() - read) % size != 0; });
    const uint64_t ready = std::min((doorbell() - read) % size, size - read % size);
    if (ready < sizeof(uint32_t)) throw Error("an SDMA doorbell was rung in the middle of a dword");
    const auto words =
        work_.memory.array<const uint32_t>(settings_.ring_base_address + read % size, ready / sizeof(uint32_t));
    read += sizeof(uint32_t) * run_sdma_packet(work_, words);
    __atomic_store_n(&read_pointer, has_wide_doorbell() ? read : read % size, __ATOMIC_RELEASE);
  }
}

}  // namespace gcnkit::sim
