// What one step does to one cell: a formula with its names bound, as the schedules take it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

namespace gcnkit::schedules {

inline constexpr unsigned max_axes = 3;
inline constexpr int max_reach = 8;

/// In NumPy's order of axes. Those that the arrays lack come last, and are 0.
using Offset = std::array<int, max_axes>;
/// The place of a node in Update::nodes.
using NodeId = uint32_t;

/// Every value is an fp32. A comparison or a logical operation gives 1 or 0, and any value but 0 counts as true.
enum class Operation : uint8_t {
  number,  ///< Node::value
  read,    ///< Node::field at Node::offset, before the step
  negate,
  abs,
  sqrt,
  exp,
  logical_not,
  add,
  subtract,
  multiply,
  divide,
  min,
  max,
  less,
  less_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  select,  ///< operands[0] ? operands[1] : operands[2]
  fma,     ///< operands[0] * operands[1] + operands[2], rounded once
  call,    ///< The macro Node::macro of Update::assembly, given a VGPR for the result and then one for each operand.
};

struct Node {
  Operation operation = Operation::number;
  std::vector<NodeId> operands{};  ///< earlier nodes
  float value = 0;
  unsigned field = 0;
  Offset offset{};
  std::string macro{};
  std::string name{};  ///< what the formula calls this value, if anything
};

/// A run of cells in which a profile has one value.
struct Plateau {
  uint64_t begin = 0;
  uint64_t end = 0;
  float value = 0;
};

struct Field {
  std::string name;
  /// The cell's value after the step. A field without one is constant.
  std::optional<NodeId> next{};
  /// Set for a profile: a constant field that varies along this axis alone, is stored as one line, and is read only
  /// at the cell itself.
  std::optional<unsigned> profile_axis{};
  /// Kernels may take this for granted, so the profile's values must agree with it.
  Plateau plateau{};
};

struct Update {
  /// The longest offset along each axis, in any read.
  Offset reach() const {
    Offset longest{};
    for (const Node& node : nodes) {
      for (unsigned axis = 0; axis < max_axes; ++axis) {
        longest[axis] = std::max(longest[axis], std::abs(node.offset[axis]));
      }
    }
    return longest;
  }

  std::vector<Field> fields;
  std::vector<Node> nodes;
  /// Short-form text that defines the macros that are called, and the name of its file for messages.
  std::string assembly{};
  std::string assembly_name{};
};

}  // namespace gcnkit::schedules
