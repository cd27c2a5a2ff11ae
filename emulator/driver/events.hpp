// KFD's events, as in Linux's kfd_events.c.
#pragma once

#include <linux/kfd_ioctl.h>

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "emulator/driver/memory.hpp"

namespace gcnkit::sim {

class Events {
 public:
  explicit Events(bool with_ages) : with_ages_(with_ages) {}

  /// The page has a slot for each signal event, in which the GPU marks it before it interrupts.
  void use_page(std::shared_ptr<BufferPages> page);
  bool uses(const BufferPages& page);

  void create(kfd_ioctl_create_event_args& arguments);
  void destroy(kfd_ioctl_destroy_event_args& arguments);
  void set(kfd_ioctl_set_event_args& arguments);
  void reset(kfd_ioctl_reset_event_args& arguments);
  void wait(kfd_ioctl_wait_events_args& arguments);

  /// Sets the events whose slots are marked.
  void interrupt();
  /// Sets a signal event, if there is one with this id.
  void signal(uint32_t id);
  /// Sets every event of a type, with `data` for those who wait.
  void broadcast(uint32_t type, const kfd_event_data& data);

 private:
  struct Event {
    uint32_t type;
    bool auto_reset;
    bool signalled = false;
    bool destroyed = false;
    uint64_t age = 1;  ///< one more than the times that it has been set
    unsigned sleepers = 0;
    kfd_event_data data{};
  };
  class Waiter;

  void trigger_if_marked(uint32_t id, Event& event);
  void trigger(Event& event);
  uint64_t* slots() const { return reinterpret_cast<uint64_t*>(page_->host); }

  bool with_ages_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<BufferPages> page_;
  std::map<uint32_t, std::shared_ptr<Event>> events_;
};

}  // namespace gcnkit::sim
