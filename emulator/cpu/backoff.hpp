#pragma once

#include <chrono>

namespace gcnkit::cpu {

/// Waits a little longer each time: first on the core, then by giving it up, then asleep.
class Backoff {
 public:
  void wait();
  void reset() { waits_ = 0; }
  /// Whether the wait has outlasted anything that a barrier between running threads takes.
  bool is_long() const;

 private:
  static constexpr unsigned spins = 256;
  static constexpr unsigned yields = 2048;

  unsigned waits_ = 0;
  std::chrono::steady_clock::time_point began_;
};

}  // namespace gcnkit::cpu
