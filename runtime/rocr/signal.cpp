#include "runtime/rocr/signal.hpp"

#include "runtime/amd/launching.hpp"

namespace gcnkit::rocr {

Signal::Signal() { hsa().check(hsa().hsa_signal_create(0, 0, nullptr, &handle_), "create a signal"); }

Signal::~Signal() { hsa().hsa_signal_destroy(handle_); }

hsa_signal_t Signal::arm() const {
  hsa().hsa_signal_store_screlease(handle_, 1);
  return handle_;
}

void Signal::wait(const std::function<void()>& poll) const {
  // ROCr spins for 0.2 ms, sleeps for the whole milliseconds that are left, and spins for the rest.
  constexpr Seconds first_spin{0.25e-3};
  const auto slice = static_cast<uint64_t>((first_spin + amd::wait_slice).count() * ticks_per_second());
  while (true) {
    const hsa_signal_value_t value =
        hsa().hsa_signal_wait_scacquire(handle_, HSA_SIGNAL_CONDITION_LT, 1, slice, HSA_WAIT_STATE_BLOCKED);
    if (value == 0) return;
    if (value < 0) throw Error("ROCr reports that work on the GPU failed");
    poll();
  }
}

double ticks_per_second() {
  uint64_t frequency = 0;
  hsa().check(hsa().hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency), "read the clock's rate");
  return static_cast<double>(frequency);
}

}  // namespace gcnkit::rocr
