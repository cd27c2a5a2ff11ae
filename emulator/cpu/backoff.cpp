#include "emulator/cpu/backoff.hpp"

#include <immintrin.h>

#include <thread>

namespace gcnkit::cpu {

void Backoff::wait() {
  // The tries between waits may themselves be slow, with many waves or busy cores.
  constexpr unsigned waits_between_looks = 16;
  if (waits_ % waits_between_looks == waits_between_looks - 1) {
    const auto now = std::chrono::steady_clock::now();
    if (waits_ < waits_between_looks) began_ = now;
    if (now - began_ > std::chrono::milliseconds(20)) waits_ = spins + yields;
  }
  if (waits_ < spins) {
    _mm_pause();
  } else if (!is_long()) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    return;
  }
  ++waits_;
}

bool Backoff::is_long() const { return waits_ >= spins + yields; }

}  // namespace gcnkit::cpu
