// Vector clocks. A wave numbers its operations queue by queue, and a clock says how far each wave is known to have got.
// Issuing an operation and finishing it are different things to know: a barrier passes on both, but only s_waitcnt
// turns the one into the other.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "emulator/check/code.hpp"

namespace gcnkit::checker {

inline constexpr unsigned most_waves_in_group = max_group_size / wave_size;

struct WaveId {
  uint32_t group() const { return bits / most_waves_in_group; }
  uint32_t in_group() const { return bits % most_waves_in_group; }
  bool operator==(const WaveId&) const = default;

  uint32_t bits = 0;
};

/// One wave's.
struct Times {
  bool operator==(const Times&) const = default;

  std::array<uint32_t, no_queue> issued{};
  std::array<uint32_t, no_queue> finished{};
  /// Its workgroup has invalidated what the loads up to here fetched.
  std::array<uint32_t, cache_count> dropped{};
};

using GroupTimes = std::vector<Times>;

/// The times of any number of workgroups. It is an immutable tree, so that copies and joins share what they agree on:
/// after a global barrier, thousands of waves hold one clock between them.
class Knowledge {
 public:
  Knowledge() = default;
  Knowledge(uint32_t group, const GroupTimes& times);

  /// Null if nothing is known of it.
  const GroupTimes* find(uint32_t group) const;
  const Times& of(WaveId wave) const;
  void join(const Knowledge& other) { root_ = join(root_, other.root_); }
  bool operator==(const Knowledge&) const = default;  ///< by identity

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  static Tree join(const Tree& ours, const Tree& theirs);

  Tree root_;
};

/// What one wave knows. Its own workgroup's times change often, and are kept apart.
struct Clock {
  const Times& of(WaveId wave) const { return wave.group() == group ? own_group[wave.in_group()] : others.of(wave); }
  /// All of it, to hand to another wave.
  Knowledge release() const;
  void acquire(const Knowledge& knowledge);
  /// `sibling` is of the same workgroup.
  void join(const Clock& sibling);

  uint32_t group = 0;
  GroupTimes own_group{};
  Knowledge others{};
};

}  // namespace gcnkit::checker
