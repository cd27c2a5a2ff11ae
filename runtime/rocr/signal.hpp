#pragma once

#include <functional>

#include "runtime/rocr/library.hpp"

namespace gcnkit::rocr {

/// Tells when one piece of work has ended.
class Signal {
 public:
  Signal();
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  /// The handle for the next piece of work.
  hsa_signal_t arm() const;
  hsa_signal_t handle() const { return handle_; }

  /// Calls `poll` regularly, which ends the wait by throwing. Throws Error if the work failed.
  void wait(const std::function<void()>& poll) const;

 private:
  hsa_signal_t handle_{};
};

/// The rate of ROCr's timestamps and timeouts.
double ticks_per_second();

}  // namespace gcnkit::rocr
