// The order in which a checked launch's waves run, and the dies on which its workgroups do.
#pragma once

#include <algorithm>
#include <random>

#include "emulator/check/code.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

class Schedule {
 public:
  /// Each wave runs for as long as it can, in the order of the grid.
  Schedule() : Schedule(Kind::in_order, 0) {}
  /// Later waves start first, and all take turns at each access.
  static Schedule reversed() { return {Kind::reversed, 0}; }
  /// Waves run in order, but one that reads a flag only once lets the others go first.
  static Schedule late_peeks() { return {Kind::late_peeks, 0}; }
  /// Waves start in any order, and lose their turn now and then before an access.
  static Schedule random(uint64_t seed) { return {Kind::random, seed}; }

  /// Answers Observer::die_of. Workgroups in order go to the dies in turn, but each round starts one die later, which
  /// parts those that a card usually puts together. The reversed run puts neighbours together, and leaves die 0 empty.
  /// A random one deals them to a random number of dies.
  unsigned die_of(uint32_t group, unsigned dies) const {
    if (kind_ == Kind::reversed && dies > 1) return 1 + group / 2 % (dies - 1);
    if (kind_ != Kind::random) return cpu::die_in_turn(group + group / dies, dies);
    const auto draw = [&](uint64_t number) { return std::mt19937_64(seed_ + (number << 32))(); };
    const uint64_t first = draw(0) % dies, used = std::min<uint64_t>(2 + draw(1) % dies, dies);
    return (first + draw(uint64_t{2} + group) % used) % dies;
  }

  /// Answers Observer::delay.
  unsigned delay(const cpu::Observer::Position& next, const KernelCode& code) {
    if (kind_ == Kind::in_order) return 0;
    if (kind_ == Kind::late_peeks) return code.at(next.pc).peeks ? peek_delay : 0;
    if (next.pc == 0) return kind_ == Kind::reversed ? reversed_start(next) : random_() % longest_random_start;
    // Waves that took turns at a contended word would make each other fail, at a cost of the square of their number.
    if (const CodeSite& site = code.at(next.pc); site.queue == no_queue || site.contends) return 0;
    if (kind_ == Kind::reversed) return 1;
    return random_() % accesses_a_pause == 0 ? 1 + random_() % longest_pause : 0;
  }

 private:
  enum class Kind : uint8_t { in_order, reversed, late_peeks, random };

  static constexpr unsigned peek_delay = 64;
  static constexpr unsigned longest_random_start = 16;
  static constexpr unsigned accesses_a_pause = 4;
  static constexpr unsigned longest_pause = 4;

  Schedule(Kind kind, uint64_t seed) : kind_(kind), seed_(seed), random_(seed) {}

  static unsigned reversed_start(const cpu::Observer::Position& wave) {
    constexpr unsigned reversed_waves = 32, turns_apart = 2;
    return turns_apart * (reversed_waves - (wave.group * wave.waves_in_group + wave.wave) % reversed_waves);
  }

  Kind kind_;
  uint64_t seed_;
  std::mt19937_64 random_;
};

}  // namespace gcnkit::checker
