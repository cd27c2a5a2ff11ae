#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "emulator/model/chips.hpp"

namespace gcnkit::timing {

/// Multiples of the golden ratio spread over [0, 1) more evenly than random numbers do.
constexpr double spread(uint32_t number) { return static_cast<uint32_t>(number * 2654435769U) * 0x1p-32; }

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

  /// A vector L1 has four sets, by the low bits of the line. So a stride of four lines uses only a quarter of it.
  static Cache of_l1(uint64_t lines) { return {lines, 2, false}; }
  /// The others are taken to spread any stride over sets of about 16 lines.
  static Cache hashed(uint64_t lines) {
    return {lines, static_cast<unsigned>(std::bit_width(std::max<uint64_t>(lines / 16, 1)) - 1), true};
  }

  /// Finds the line, or else gives it a place. `evicted` is then set to when the line that had that place arrives.
  Line& touch(uint64_t line, Cycles* evicted = nullptr) {
    Line* const set = set_of(line);
    const uint64_t tag = line | generation_;
    Line* const place = std::find_if(set, set + ways_ - 1, [tag](const Line& each) { return each.tag == tag; });
    if (place->tag != tag && evicted != nullptr) *evicted = place->ready;
    const Line touched = place->tag == tag ? *place : Line{tag};
    std::copy_backward(set, place, place + 1);
    return *set = touched;
  }

  Line* find(uint64_t line) {
    Line* const set = set_of(line);
    Line* const found = std::ranges::find(set, set + ways_, line | generation_, &Line::tag);
    return found != set + ways_ ? found : nullptr;
  }

  void invalidate() { generation_ += one_generation; }

 private:
  static constexpr uint64_t one_generation = uint64_t{1} << 42;  ///< above the number of any line

  Cache(uint64_t lines, unsigned set_bits, bool is_hashed)
      : set_bits_(set_bits), ways_(std::max<uint64_t>(lines >> set_bits, 1)), is_hashed_(is_hashed) {}

  Line* set_of(uint64_t line) {
    if (lines_.empty()) lines_.resize(size_t{ways_} << set_bits_);
    const uint32_t place = place_in_buffer(line), sets = 1U << set_bits_;
    const uint32_t turn = is_hashed_ ? static_cast<uint32_t>(sets * spread(place >> set_bits_)) : 0;
    return &lines_[size_t{(place + turn) & (sets - 1)} * ways_];
  }

  unsigned set_bits_;
  unsigned ways_;
  bool is_hashed_;
  uint64_t generation_ = one_generation;
  std::vector<Line> lines_;  ///< In each set, the last one used comes first.
};

}  // namespace gcnkit::timing
