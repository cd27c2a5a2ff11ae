// Boolean formulas as reduced, ordered binary decision diagrams (BDDs). A node tests one variable, and leads to the
// formulas that are left when it is set and when it is clear. Every path tests the variables in one order, and no node
// is made twice, so two formulas that always agree are the same node: comparing their numbers decides equivalence.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instruction.h>

namespace gcnkit::lifter {

using Bdd = uint32_t;

class BddTable {
 public:
  static constexpr Bdd never = 0, always = 1;

  /// Later variables lie nearer the root, so that a formula shares those that it was made from.
  Bdd new_variable() { return node(++variables_, always, never); }

  /// If-then-else, of which AND, OR, XOR and NOT are all special cases.
  Bdd ite(Bdd condition, Bdd if_true, Bdd if_false) {
    if (condition == always || if_true == if_false) return if_true;
    if (condition == never || is_exhausted()) return if_false;
    if (const auto known = computed_.find({condition, if_true, if_false}); known != computed_.end()) {
      return known->second;
    }
    const uint32_t top = std::max({nodes_[condition].variable, nodes_[if_true].variable, nodes_[if_false].variable});
    const auto where = [&](Bdd Node::* side) {
      const auto part = [&](Bdd whole) { return nodes_[whole].variable == top ? nodes_[whole].*side : whole; };
      return ite(part(condition), part(if_true), part(if_false));
    };
    const Bdd set = where(&Node::set);
    const Bdd result = node(top, set, where(&Node::clear));
    computed_[{condition, if_true, if_false}] = result;
    return result;
  }

  Bdd negate(Bdd formula) { return ite(formula, never, always); }

  /// The formula of an instruction that is logic. `operand(n)` gives that of an operand.
  template <class Operand>
  std::optional<Bdd> of_logic(unsigned opcode, Operand operand) {
    switch (opcode) {
      case llvm::Instruction::And: return ite(operand(0), operand(1), never);
      case llvm::Instruction::Or: return ite(operand(0), always, operand(1));
      case llvm::Instruction::Xor: return ite(operand(0), negate(operand(1)), operand(1));
      case llvm::Instruction::Select: return ite(operand(0), operand(1), operand(2));
      default: return std::nullopt;
    }
  }

  /// Whether that has been proved.
  bool implies(Bdd premise, Bdd conclusion) { return ite(conclusion, never, premise) == never && !is_exhausted(); }

  /// The formulas have grown too large, and those made since are wrong.
  bool is_exhausted() const { return computed_.size() > most_steps; }

 private:
  static constexpr size_t most_steps = 200'000;
  using Triple = std::tuple<uint32_t, uint32_t, uint32_t>;

  struct Node {
    uint32_t variable;
    Bdd set;
    Bdd clear;
  };

  Bdd node(uint32_t variable, Bdd set, Bdd clear) {
    if (set == clear) return set;
    const auto [entry, is_new] = unique_.try_emplace({variable, set, clear}, nodes_.size());
    if (is_new) nodes_.push_back({variable, set, clear});
    return entry->second;
  }

  uint32_t variables_ = 0;
  std::vector<Node> nodes_{2};
  llvm::DenseMap<Triple, Bdd> unique_;
  llvm::DenseMap<Triple, Bdd> computed_;
};

}  // namespace gcnkit::lifter
