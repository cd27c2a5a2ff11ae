// The rules for waits and wait states, along the paths that waves really take. A static analysis must allow for every
// path, and programs know more about their branches than it can.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "asm/analysis/analysis.hpp"
#include "asm/analysis/step.hpp"

namespace gcnkit::analysis {

class PathCheck {
 public:
  /// What matters of a wave's past. It is all zeros at the entry.
  using Position = std::array<uint32_t, 2>;

  /// `steps` are those of the kernel and its functions, with each basic block in one piece.
  PathCheck(const Target& target, Options options, std::vector<Step> steps);
  ~PathCheck();

  /// A wave runs the basic block of the steps from `first` up to `end`.
  void advance(Position& position, unsigned first, unsigned end);
  /// By address, and of each kind only the first for an instruction.
  std::vector<Finding> findings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gcnkit::analysis
