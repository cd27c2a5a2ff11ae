// Boolean formulas as reduced, ordered decision diagrams: two that always agree are the same number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include <llvm/ADT/DenseMap.h>

namespace gcnkit::lifter {

using Formula = uint32_t;

class Formulas {
 public:
  static constexpr Formula never = 0, always = 1;

  /// Later variables lie nearer the root, so that a formula shares those that it was made from.
  Formula new_variable() { return node(++variables_, always, never); }

  Formula choose(Formula condition, Formula if_true, Formula if_false) {
    if (condition == always || if_true == if_false) return if_true;
    if (condition == never || is_exhausted()) return if_false;
    if (const auto known = chosen_.find({condition, if_true, if_false}); known != chosen_.end()) return known->second;
    const uint32_t top = std::max({nodes_[condition].variable, nodes_[if_true].variable, nodes_[if_false].variable});
    const auto where = [&](Formula Node::* side) {
      const auto part = [&](Formula whole) { return nodes_[whole].variable == top ? nodes_[whole].*side : whole; };
      return choose(part(condition), part(if_true), part(if_false));
    };
    const Formula set = where(&Node::set);
    const Formula result = node(top, set, where(&Node::clear));
    chosen_[{condition, if_true, if_false}] = result;
    return result;
  }

  Formula negate(Formula formula) { return choose(formula, never, always); }

  /// The formulas have grown too large, and those made since are wrong.
  bool is_exhausted() const { return chosen_.size() > most_steps; }

 private:
  static constexpr size_t most_steps = 200'000;
  using Triple = std::tuple<uint32_t, uint32_t, uint32_t>;

  struct Node {
    uint32_t variable;
    Formula set;
    Formula clear;
  };

  Formula node(uint32_t variable, Formula set, Formula clear) {
    if (set == clear) return set;
    const auto [entry, is_new] = numbers_.try_emplace({variable, set, clear}, nodes_.size());
    if (is_new) nodes_.push_back({variable, set, clear});
    return entry->second;
  }

  uint32_t variables_ = 0;
  std::vector<Node> nodes_{2};
  llvm::DenseMap<Triple, Formula> numbers_;
  llvm::DenseMap<Triple, Formula> chosen_;
};

}  // namespace gcnkit::lifter
