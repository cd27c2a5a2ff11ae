#include "emulator/driver/events.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <deque>
#include <utility>

#include "emulator/driver/gpu.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr uint64_t unmarked = UINT64_MAX;
constexpr uint32_t first_other_id = 1U << 30;
constexpr uint32_t wait_forever = UINT32_MAX;
constexpr std::chrono::nanoseconds shortest_event_nap = std::chrono::microseconds(500);

bool has_slot(uint32_t type) { return type == KFD_IOC_EVENT_SIGNAL || type == KFD_IOC_EVENT_DEBUG_EVENT; }

/// The age that a signal event had when the caller last woke. It shares the start of an entry with the other types'
/// data, and is 0 if the caller does not use ages.
uint64_t last_age(const kfd_event_data& entry) {
  uint64_t age = 0;
  std::memcpy(&age, &entry, sizeof age);
  return age;
}

}  // namespace

/// One event of a wait. It lives and dies with the mutex held.
class Events::Waiter {
 public:
  Waiter(std::shared_ptr<Event> watched, uint64_t last_age)
      : event(std::move(watched)),
        uses_age_(event->type == KFD_IOC_EVENT_SIGNAL && last_age != 0),
        set_at_start_(event->signalled || (uses_age_ && last_age != event->age)),
        age_at_start_(event->age) {
    event->signalled &= !event->auto_reset;
    if (!set_at_start_) ++event->sleepers;
  }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (!set_at_start_) --event->sleepers;
  }

  bool activated() const { return set_at_start_ || event->age != age_at_start_; }
  bool orphaned() const { return event->destroyed; }

  void report(kfd_event_data& entry) const {
    if (!activated()) return;
    if (uses_age_) std::memcpy(&entry, &event->age, sizeof event->age);
    // This member is the largest of the union.
    if (!has_slot(event->type)) entry.memory_exception_data = event->data.memory_exception_data;
  }

  const std::shared_ptr<Event> event;

 private:
  bool uses_age_;
  bool set_at_start_;
  uint64_t age_at_start_;
};

void Events::use_page(std::shared_ptr<BufferPages> page) {
  const std::lock_guard lock(mutex_);
  require(!page_ && page->file_offset && page->size >= KFD_SIGNAL_EVENT_LIMIT * sizeof(uint64_t), EINVAL);
  page_ = std::move(page);
  std::fill_n(slots(), KFD_SIGNAL_EVENT_LIMIT, unmarked);
}

bool Events::uses(const BufferPages& page) {
  const std::lock_guard lock(mutex_);
  return page_.get() == &page;
}

void Events::create(kfd_ioctl_create_event_args& arguments) {
  const std::lock_guard lock(mutex_);
  const bool in_page = has_slot(arguments.event_type);
  if (in_page && !page_) refuse_unknown("a signal event without a page from the program");
  uint32_t id = in_page ? 1 : first_other_id;
  while (events_.contains(id)) ++id;
  require(!in_page || id < KFD_SIGNAL_EVENT_LIMIT, ENOSPC);
  events_[id] = std::make_shared<Event>(Event{arguments.event_type, arguments.auto_reset != 0});
  arguments.event_id = arguments.event_trigger_data = id;
  arguments.event_page_offset = in_page ? *page_->file_offset : 0;
  if (!in_page) return;
  arguments.event_slot_index = id;
  slots()[id] = unmarked;
}

void Events::destroy(kfd_ioctl_destroy_event_args& arguments) {
  const std::lock_guard lock(mutex_);
  lookup(events_, arguments.event_id, EINVAL)->destroyed = true;
  events_.erase(arguments.event_id);
  changed_.notify_all();
}

void Events::set(kfd_ioctl_set_event_args& arguments) {
  const std::lock_guard lock(mutex_);
  Event& event = *lookup(events_, arguments.event_id, EINVAL);
  require(event.type == KFD_IOC_EVENT_SIGNAL, EINVAL);
  trigger(event);
}

void Events::reset(kfd_ioctl_reset_event_args& arguments) {
  const std::lock_guard lock(mutex_);
  Event& event = *lookup(events_, arguments.event_id, EINVAL);
  require(event.type == KFD_IOC_EVENT_SIGNAL, EINVAL);
  event.signalled = false;
}

void Events::wait(kfd_ioctl_wait_events_args& arguments) {
  const auto entries = user_array<kfd_event_data>(arguments.events_ptr, arguments.num_events);
  std::unique_lock lock(mutex_);
  arguments.wait_result = KFD_IOC_WAIT_RESULT_FAIL;
  std::deque<Waiter> waiters;
  for (const kfd_event_data& entry : entries) {
    waiters.emplace_back(lookup(events_, entry.event_id, EINVAL), with_ages_ ? last_age(entry) : 0);
  }

  const auto complete = [&] {
    return arguments.wait_for_all != 0 || waiters.empty() ? std::ranges::all_of(waiters, &Waiter::activated)
                                                          : std::ranges::any_of(waiters, &Waiter::activated);
  };
  // A kernel that raises a signal, as printf does, marks the slot and then interrupts with s_sendmsg. The software GPU
  // has no such interrupt, so whoever waits looks at the slots.
  const auto over = [&] {
    for (size_t i = 0; i < entries.size(); ++i) trigger_if_marked(entries[i].event_id, *waiters[i].event);
    return complete() || std::ranges::any_of(waiters, &Waiter::orphaned);
  };
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  const auto deadline = arguments.timeout == wait_forever ? Clock::time_point::max()
                                                          : start + std::chrono::milliseconds(arguments.timeout);
  for (auto now = start; !over() && now < deadline; now = Clock::now()) {
    changed_.wait_until(lock, std::min(deadline, now + std::max(shortest_event_nap, nap_after(now - start))));
  }
  require(std::ranges::none_of(waiters, &Waiter::orphaned), EIO);
  arguments.wait_result = complete() ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  for (size_t i = 0; i < entries.size() && complete(); ++i) waiters[i].report(entries[i]);
}

void Events::interrupt() {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, event] : events_) trigger_if_marked(id, *event);
}

void Events::signal(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(id);
  if (found != events_.end() && found->second->type == KFD_IOC_EVENT_SIGNAL) trigger(*found->second);
}

void Events::broadcast(uint32_t type, const kfd_event_data& data) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, event] : events_) {
    if (event->type != type) continue;
    event->data = data;
    trigger(*event);
  }
}

void Events::trigger_if_marked(uint32_t id, Event& event) {
  if (!has_slot(event.type) || event.destroyed) return;
  const std::atomic_ref slot(slots()[id]);
  if (slot != unmarked && slot.exchange(unmarked) != unmarked) trigger(event);
}

/// Every sleeper wakes. An event that resets itself stays set only if there was none.
void Events::trigger(Event& event) {
  event.signalled = !event.auto_reset || event.sleepers == 0;
  ++event.age;
  if (event.sleepers != 0) changed_.notify_all();
}

}  // namespace gcnkit::sim
