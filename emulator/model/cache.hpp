#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "emulator/model/chips.hpp"

namespace gcnkit::timing {

/// Where a line lies in its buffer. A buffer's own address depends on what was allocated before, so no time may.
constexpr uint32_t place_in_buffer(uint64_t line) { return line & ((1U << 26) - 1); }

/// The tags of a set-associative cache that evicts the line used least recently.
class Cache {
 public:
  struct Line {
    uint64_t tag = 0;
    Cycles ready : 56 = 0;   ///< when it arrives. 0 says that it has only now been given its place.
    uint64_t dirty : 8 = 0;  ///< a bit for each short line
  };

  explicit Cache(uint64_t lines)
      : set_bits_(std::bit_width(std::max<uint64_t>(lines / least_ways, 1)) - 1),
        ways_(std::max<uint64_t>(lines >> set_bits_, 1)) {}

  /// Finds the line, or else gives it a place.
  Line& touch(uint64_t line) {
    Line* const set = set_of(line);
    const uint64_t tag = line | generation_;
    Line moving = set[0];
    for (unsigned way = 1; way < ways_ && moving.tag != tag; ++way) std::swap(moving, set[way]);
    return set[0] = moving.tag == tag ? moving : Line{tag};
  }

  Line* find(uint64_t line) {
    Line* const set = set_of(line);
    Line* const found = std::ranges::find(set, set + ways_, line | generation_, &Line::tag);
    return found != set + ways_ ? found : nullptr;
  }

  void invalidate() { generation_ += one_generation; }

 private:
  static constexpr unsigned least_ways = 16;
  static constexpr uint64_t one_generation = uint64_t{1} << 42;  ///< above the number of any line

  /// Folding the upper bits in spreads a stride that is a power of two as evenly as it does a run of lines.
  Line* set_of(uint64_t line) {
    if (lines_.empty()) lines_.resize(size_t{ways_} << set_bits_);
    uint32_t folded = 0;
    for (uint32_t rest = place_in_buffer(line); rest != 0 && set_bits_ != 0; rest >>= set_bits_) folded ^= rest;
    return &lines_[size_t{folded & ((1U << set_bits_) - 1)} * ways_];
  }

  unsigned set_bits_;
  unsigned ways_;
  uint64_t generation_ = one_generation;
  std::vector<Line> lines_;  ///< In each set, the last one used comes first.
};

}  // namespace gcnkit::timing
