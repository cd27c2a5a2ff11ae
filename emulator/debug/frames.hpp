// A wave's open calls, of functions and of macros alike, and the tests by which it is stepped through them. The tests
// look only at the present state, so they serve in both directions of time.
#pragma once

#include <functional>
#include <vector>

#include "emulator/debug/machine.hpp"

namespace gcnkit::debug {

struct Frame {
  const Statement* statement = nullptr;
  uint32_t site = 0;
  uint32_t stack = 0;  ///< of the function that it lies in, as Machine::call() takes it
};

/// The innermost comes first. At the first instruction of a macro, a wave is both on the line of the call and inside
/// it, so `level` says how far in it counts as being.
std::vector<Frame> frames_of(const Machine& machine, const Wave& wave, unsigned level);
/// The outermost level at which the wave has just come to a new line, or else its innermost.
unsigned natural_level(const Machine& machine, const Wave& wave);

using WaveTest = std::function<bool(const Wave&)>;

/// Whether a wave has come to a new line.
WaveTest begins_line(const Machine& machine);
/// The same, but not in a function or a macro that one of the frames has called.
WaveTest begins_line_in(const Machine& machine, std::span<const Frame> frames);
/// Whether a wave is in the function of one of the frames.
WaveTest is_in_function_of(std::span<const Frame> frames);
/// Whether a wave is outside the frame, and all that it calls.
WaveTest has_left(const Machine& machine, const Frame& frame);

}  // namespace gcnkit::debug
