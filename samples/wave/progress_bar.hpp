#pragma once

#include <chrono>
#include <cstdint>

namespace wave {

/// Shows on standard error once a run has lasted a while: as a bar on a terminal, and as an occasional line in a log.
class ProgressBar {
 public:
  explicit ProgressBar(uint64_t total_steps);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(uint64_t done);

 private:
  using Clock = std::chrono::steady_clock;

  uint64_t total_;
  bool on_terminal_;
  bool shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace wave
