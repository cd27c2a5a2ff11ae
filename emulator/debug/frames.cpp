#include "emulator/debug/frames.hpp"

#include <set>
#include <utility>

namespace gcnkit::debug {

std::vector<Frame> frames_of(const Machine& machine, const Wave& wave, unsigned level) {
  constexpr size_t most_frames = 1024;
  std::vector<Frame> frames;
  if (!wave.has_begun()) return frames;
  for (Machine::Call at{wave.now.site, wave.now.stack}; at.site != none && frames.size() < most_frames;
       at = machine.call(at.caller)) {
    const Statement* statement = &machine.source.statement_at(at.site, std::exchange(level, none));
    for (;; statement = &machine.source.statement(statement->parent)) {
      frames.push_back({statement, at.site, at.caller});
      if (statement->parent == none) break;
    }
  }
  return frames;
}

unsigned natural_level(const Machine& machine, const Wave& wave) {
  const bool is_about_to_run = &wave == machine.current();
  const Statement* entered = is_about_to_run ? machine.source.entered(wave.now.previous, wave.now.site) : nullptr;
  return entered != nullptr ? entered->level : none;
}

WaveTest begins_line(const Machine& machine) {
  return [&source = machine.source](const Wave& wave) {
    return source.entered(wave.now.previous, wave.now.site) != nullptr;
  };
}

WaveTest begins_line_in(const Machine& machine, std::span<const Frame> frames) {
  std::set<std::pair<uint32_t, uint32_t>> bodies;
  for (const Frame& frame : frames) bodies.emplace(frame.stack, frame.statement->parent);
  return [&source = machine.source, bodies](const Wave& wave) {
    const Statement* entered = source.entered(wave.now.previous, wave.now.site);
    return entered != nullptr && bodies.contains({wave.now.stack, entered->parent});
  };
}

WaveTest is_in_function_of(std::span<const Frame> frames) {
  std::set<uint32_t> stacks;
  for (const Frame& frame : frames) stacks.insert(frame.stack);
  return [stacks](const Wave& wave) { return stacks.contains(wave.now.stack); };
}

// A machine is made anew when the launch runs again, in the same place and with the same numbers for its stacks.
WaveTest has_left(const Machine& machine, const Frame& frame) {
  return [&machine, frame](const Wave& wave) {
    Machine::Call at{wave.now.site, wave.now.stack};
    while (at.caller != frame.stack && at.site != none) at = machine.call(at.caller);
    if (at.site == none) return true;
    return frame.statement->parent != none && !machine.source.statement(frame.statement->parent).holds(at.site);
  };
}

}  // namespace gcnkit::debug
