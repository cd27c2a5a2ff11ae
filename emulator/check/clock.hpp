// Vector clocks, which say whether one access happens before another in every run, and not only in this one.
//
// A wave numbers its memory operations, and its clock says how far it knows each wave to have got. Knowledge passes
// only where the hardware gives order: at s_barrier, through a GWS barrier or semaphore, and through an atomic or a
// flag (signals.hpp). There the one side releases its clock, and the other takes the maximum of the two, entry by
// entry. By induction, a wave's entry for another is at least t exactly if a chain of such steps leads from that wave's
// operation t to here. So an earlier access need keep only its wave and its number, a Stamp (FastTrack's epoch), and
// one comparison says whether it is ordered before the present one. The lanes of a wave run in step and share a clock.
//
// GCN differs from a CPU in that a barrier orders no memory. An operation issues, and finishes some time later; only
// its own wave can wait for that, with s_waitcnt. So each entry is a Times, with two numbers for each queue. Issuing
// raises the wave's own `issued`, and a wait raises its `finished`. A barrier passes on both, but cannot turn the one
// into the other. An access that is known to have issued, but not to have finished, is thus a missing wait, and one
// that is not even known to have issued is a missing barrier. A third number says which of a wave's loads can have left
// nothing in a cache (caches.hpp), and a fourth which of its stores have left their die (l2_caches.hpp).
//
// Plain vector clocks would cost the square of the number of waves at each global barrier, and a launch has thousands.
// Two things avoid that. A wave keeps the times of its own workgroup, which change often, in a small array. The rest
// are an immutable tree, whose copies and joins share every subtree that they agree on. After a global barrier all
// waves point to one tree, and joining a tree with itself takes one comparison.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "emulator/check/code.hpp"

namespace gcnkit::checker {

inline constexpr unsigned most_waves_in_group = max_group_size / wave_size;

struct WaveId {
  static WaveId of(uint32_t group, unsigned wave) { return {group * most_waves_in_group + wave}; }

  uint32_t group() const { return bits / most_waves_in_group; }
  uint32_t in_group() const { return bits % most_waves_in_group; }
  bool operator==(const WaveId&) const = default;

  uint32_t bits = 0;
};

/// How far one wave has got, by queue.
struct Times {
  bool operator==(const Times&) const = default;

  std::array<uint32_t, no_queue> issued{};
  std::array<uint32_t, no_queue> finished{};
  /// Its workgroup has invalidated what the loads up to here fetched.
  std::array<uint32_t, cache_count> dropped{};
  /// A buffer_wbl2 on its die follows the vector stores up to the first, and one that has finished up to the second.
  uint32_t writing_back = 0, written_back = 0;
};

using GroupTimes = std::vector<Times>;

/// The times of any number of workgroups.
class VectorClock {
 public:
  VectorClock() = default;
  VectorClock(uint32_t group, const GroupTimes& times);

  /// A workgroup's times, or null if nothing is known of it.
  const GroupTimes* find(uint32_t group) const;
  const Times& of(WaveId wave) const;
  void join(const VectorClock& other) { root_ = join(root_, other.root_); }
  bool operator==(const VectorClock&) const = default;  ///< by identity

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  static Tree join(const Tree& ours, const Tree& theirs);

  Tree root_;
};

/// What one wave knows. Its own workgroup's times change often, and are kept apart.
struct WaveClock {
  const Times& of(WaveId wave) const { return wave.group() == group ? own_group[wave.in_group()] : others.of(wave); }
  /// Returns all that the wave knows, to hand to another.
  VectorClock release() const;
  void acquire(const VectorClock& knowledge);
  /// `sibling` is of the same workgroup.
  void join(const WaveClock& sibling);

  uint32_t group = 0;
  GroupTimes own_group{};
  VectorClock others{};
};

}  // namespace gcnkit::checker
