#include "emulator/driver/user_queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "emulator/driver/engines.hpp"
#include "emulator/driver/pm4.hpp"

namespace gcnkit::sim {
namespace {

/// A silent AQL doorbell holds all ones, since the first packet is rung with 0.
template <class Word>
bool test_and_silence(std::byte* doorbell) {
  constexpr Word silent = ~Word{0};
  const std::atomic_ref word(*reinterpret_cast<Word*>(doorbell));
  return word != silent && word.exchange(silent) != silent;
}

}  // namespace

UserQueue::UserQueue(SimulatedGpu& gpu, const PageTable& memory, const kfd_ioctl_create_queue_args& settings,
                     std::optional<unsigned> sdma_engine, std::byte* doorbell, Hooks hooks)
    : sdma_engine(sdma_engine),
      settings_(settings),
      doorbell_(doorbell),
      hooks_(std::move(hooks)),
      work_{.gpu = gpu,
            .memory = memory,
            .stop = stop_,
            .kernel_time_limit = gpu.model.time_to_injection(),
            .in_user_queue = true,
            .interrupt = hooks_.interrupt} {
  std::memset(doorbell, settings.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? 0xff : 0, gpu.model.doorbell_bytes());
  thread_ = std::thread([this] { serve(); });
}

UserQueue::~UserQueue() {
  evict();
  thread_.join();
}

uint64_t UserQueue::doorbell() const {
  return work_.gpu.model.has_wide_doorbells()
             ? __atomic_load_n(reinterpret_cast<uint64_t*>(doorbell_), __ATOMIC_ACQUIRE)
             : __atomic_load_n(reinterpret_cast<uint32_t*>(doorbell_), __ATOMIC_ACQUIRE);
}

/// Whether it has been rung since the last call. The value is of no use: threads may ring out of order, and while
/// hardware sees every store, a poll sees only the last.
bool UserQueue::answer_doorbell() {
  return work_.gpu.model.has_wide_doorbells() ? test_and_silence<uint64_t>(doorbell_)
                                              : test_and_silence<uint32_t>(doorbell_);
}

void UserQueue::serve() {
  try {
    if (settings_.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) return serve_aql();
    if (sdma_engine) return serve_words(1, std::bind_front(run_sdma_packet, std::cref(work_)));
    Pm4Processor processor(work_);
    serve_words(sizeof(uint32_t), std::bind_front(&Pm4Processor::run_packet, &processor));
  } catch (const std::exception& error) {
    if (!stop_.cancelled()) hooks_.on_fault(error);
  }
}

void UserQueue::take_settings() {
  work_.gws_count = gws_count;
  work_.compute_units = compute_units;
}

void UserQueue::serve_aql() {
  AqlProcessor processor(work_, settings_.read_pointer_address, hooks_.send_exception);
  const auto& write_index = work_.memory.at<const uint64_t>(settings_.write_pointer_address);
  uint64_t rung = 0;
  while (!stop_.cancelled()) {
    const uint64_t address =
        settings_.ring_base_address + processor.read_index() * sizeof(detail::DispatchPacket) % settings_.ring_size;
    work_.wait_until([&] {
      if (answer_doorbell()) rung = __atomic_load_n(&write_index, __ATOMIC_ACQUIRE);
      return active && processor.read_index() < rung && processor.is_published(address);
    });
    take_settings();
    if (!processor.process(address)) return;
  }
}

/// The pointers of a ring of SDMA packets count bytes, and those of PM4 dwords. With wide doorbells they never wrap.
void UserQueue::serve_words(unsigned pointer_unit, const std::function<size_t(std::span<const uint32_t>)>& run_packet) {
  const uint64_t size = settings_.ring_size;
  auto& read_pointer = work_.memory.at<uint64_t>(settings_.read_pointer_address);
  for (uint64_t read = 0; !stop_.cancelled();) {
    const auto unread = [&] { return (doorbell() * pointer_unit - read) % size; };
    work_.wait_until([&] { return active && unread() != 0; });
    take_settings();
    const std::vector<uint32_t> submitted = read_ring(read % size, unread());
    for (std::span words = submitted; !words.empty() && !stop_.cancelled();) {
      const size_t taken = run_packet(words);
      words = words.subspan(taken);
      read += taken * sizeof(uint32_t);
      const uint64_t position = work_.gpu.model.has_wide_doorbells() ? read : read % size;
      __atomic_store_n(&read_pointer, position / pointer_unit, __ATOMIC_RELEASE);
    }
  }
}

/// A packet may wrap round the ring's end, so this gives a copy.
std::vector<uint32_t> UserQueue::read_ring(uint64_t position, uint64_t bytes) const {
  if (bytes % sizeof(uint32_t) != 0) throw Error("an SDMA doorbell was rung in the middle of a dword");
  const auto ring =
      work_.memory.array<const uint32_t>(settings_.ring_base_address, settings_.ring_size / sizeof(uint32_t));
  std::vector<uint32_t> words(bytes / sizeof(uint32_t));
  for (size_t i = 0; i < words.size(); ++i) words[i] = ring[(position / sizeof(uint32_t) + i) % ring.size()];
  return words;
}

}  // namespace gcnkit::sim
