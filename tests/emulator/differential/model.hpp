// A gfx9 wave in plain C++. It shares no code with the lifter, and does not decode: each piece of a program is written
// twice, as text and as a function on this state.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gcnkit::test {

inline constexpr unsigned lanes = 64;

struct Wave {
  uint64_t pair(unsigned first) const { return sgprs[first] | uint64_t{sgprs[first + 1]} << 32; }
  void set_pair(unsigned first, uint64_t value) {
    sgprs[first] = value;
    sgprs[first + 1] = value >> 32;
  }
  void each_active(const std::function<void(unsigned lane)>& visit) const {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      if ((exec >> lane & 1) != 0) visit(lane);
    }
  }

  std::array<std::array<uint32_t, lanes>, 24> vgprs{};
  std::array<uint32_t, 40> sgprs{};
  uint64_t exec = ~uint64_t{0};
  unsigned denormals = 0;  ///< the field of MODE: inputs and results of fp32, then of fp16 and fp64
  std::vector<uint8_t> memory;
  std::vector<uint8_t> lds;

  /// The lanes of the last result whose bits no manual fixes, such as those of a NaN.
  uint64_t unsettled = 0;
  /// The program has done something else that has no one outcome, such as two stores to one byte at once.
  bool is_ambiguous = false;
};

/// Instructions, and their meaning.
struct Step {
  std::string text;
  std::function<void(Wave&)> run = [](Wave&) {};
};

inline Step operator+(const Step& first, const Step& second) {
  return {first.text + second.text, [first = first.run, second = second.run](Wave& wave) {
            first(wave);
            wave.is_ambiguous |= wave.unsettled != 0;
            second(wave);
          }};
}

}  // namespace gcnkit::test
