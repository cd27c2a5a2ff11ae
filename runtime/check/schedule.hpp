// The order in which a checked launch's waves run.
#pragma once

#include <random>

#include "runtime/check/code.hpp"
#include "runtime/cpu/observer.hpp"

namespace gcnkit::checker {

class Schedule {
 public:
  /// Each wave runs for as long as it can, in the order of the grid.
  Schedule() : Schedule(Kind::in_order, 0) {}
  /// The opposite: later waves start first, and all take turns at each access.
  static Schedule contrary() { return {Kind::contrary, 0}; }
  /// Waves start in any order, and lose their turn now and then before an access.
  static Schedule random(uint64_t seed) { return {Kind::random, seed}; }

  /// As Observer::delay.
  unsigned delay(const cpu::Observer::Position& next, const Code& code) {
    if (kind_ == Kind::in_order) return 0;
    constexpr unsigned reversed_waves = 32, longest_at_start = 16, longest_later = 4;
    const bool accesses = code.at(next.pc).queue != no_queue;
    if (kind_ == Kind::contrary) {
      const unsigned place = (next.group * next.waves_in_group + next.wave) % reversed_waves;
      return next.pc == 0 ? 2 * (reversed_waves - place) : accesses ? 1 : 0;
    }
    if (next.pc == 0) return random_() % longest_at_start;
    return accesses && random_() % 4 == 0 ? 1 + random_() % longest_later : 0;
  }

 private:
  enum class Kind : uint8_t { in_order, contrary, random };
  Schedule(Kind kind, uint64_t seed) : kind_(kind), random_(seed) {}

  Kind kind_;
  std::mt19937_64 random_;
};

}  // namespace gcnkit::checker
