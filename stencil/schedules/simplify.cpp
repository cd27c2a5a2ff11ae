#include "stencil/schedules/simplify.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

namespace gcnkit::schedules {
namespace {

float flushed(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value; }

float folded(Operation operation, float a, float b, float c) {
  const auto truth = [](bool holds) { return holds ? 1.0F : 0.0F; };
  switch (operation) {
    case Operation::negate: return -a;
    case Operation::abs: return std::fabs(a);
    case Operation::sqrt: return std::sqrt(a);
    case Operation::exp: return static_cast<float>(std::exp(static_cast<double>(a)));
    case Operation::logical_not: return truth(a == 0);
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return a / b;
    case Operation::min: return std::fmin(a, b);
    case Operation::max: return std::fmax(a, b);
    case Operation::less: return truth(a < b);
    case Operation::less_equal: return truth(a <= b);
    case Operation::equal: return truth(a == b);
    case Operation::not_equal: return truth(a != b);
    case Operation::logical_and: return truth(a != 0 && b != 0);
    case Operation::logical_or: return truth(a != 0 || b != 0);
    case Operation::select: return a != 0 ? b : c;
    default: return std::fma(a, b, c);
  }
}

bool is_power_of_two(float value) {
  int exponent = 0;
  return std::fabs(std::frexp(value, &exponent)) == 0.5F;
}

class Simplifier {
 public:
  /// Adds a node whose operands have been added, and returns what stands for it.
  NodeId add(const Node& node) {
    const NodeId id = rewritten(node);
    if (nodes[id].name.empty()) nodes[id].name = node.name;
    return id;
  }

  std::vector<Node> nodes;

 private:
  bool is(NodeId id, Operation operation) const { return nodes[id].operation == operation; }
  bool is_number(NodeId id) const { return is(id, Operation::number); }
  NodeId number(float value) { return shared({.value = flushed(value)}); }
  NodeId make(Operation operation, std::vector<NodeId> operands) { return add({operation, std::move(operands)}); }

  NodeId shared(const Node& node) {
    const Key key{node.operation, node.operands, std::bit_cast<uint32_t>(node.value),
                  node.field,     node.offset,   node.macro};
    const auto [entry, is_new] = known_.try_emplace(key, nodes.size());
    if (is_new) nodes.push_back(node);
    return entry->second;
  }

  NodeId rewritten(const Node& node) {
    const std::vector<NodeId>& operands = node.operands;
    if (node.operation == Operation::number) return number(node.value);
    if (node.operation == Operation::read || node.operation == Operation::call) return shared(node);
    if (std::ranges::all_of(operands, [&](NodeId id) { return is_number(id); })) {
      const auto value = [&](size_t i) { return i < operands.size() ? nodes[operands[i]].value : 0; };
      return number(folded(node.operation, value(0), value(1), value(2)));
    }
    std::optional<NodeId> better;
    if (node.operation == Operation::select && is_number(operands[0])) {
      better = operands[nodes[operands[0]].value != 0 ? 1 : 2];
    } else if (node.operation == Operation::divide && is_number(operands[1])) {
      better = quotient_by(operands[0], nodes[operands[1]].value);
    } else if (node.operation == Operation::add || node.operation == Operation::subtract) {
      better = fused(operands[0], operands[1], node.operation == Operation::subtract);
    }
    return better ? *better : shared(node);
  }

  /// A difference of two products is fused only where that is exact, so that equal products cancel.
  std::optional<NodeId> fused(NodeId left, NodeId right, bool subtracts) {
    const auto fuses = [&](NodeId id, NodeId other) {
      const auto scales = [&](NodeId factor) { return is_number(factor) && is_power_of_two(nodes[factor].value); };
      return is(id, Operation::multiply) &&
             (!subtracts || !is(other, Operation::multiply) || std::ranges::any_of(nodes[id].operands, scales));
    };
    const auto with_sign = [&](NodeId id) { return subtracts ? make(Operation::negate, {id}) : id; };
    if (fuses(right, left)) {
      const std::vector<NodeId> factors = nodes[right].operands;
      return make(Operation::fma, {with_sign(factors[0]), factors[1], left});
    }
    if (!fuses(left, right)) return {};
    const std::vector<NodeId> factors = nodes[left].operands;
    return make(Operation::fma, {factors[0], factors[1], with_sign(right)});
  }

  /// Multiplies by the reciprocal, and corrects the product by its exact remainder, as Markstein showed.
  std::optional<NodeId> quotient_by(NodeId dividend, float divisor) {
    const float size = std::fabs(divisor);
    if (!std::isnormal(1 / size)) return {};
    if (is_power_of_two(size)) return make(Operation::multiply, {dividend, number(1 / divisor)});
    const NodeId reciprocal = number(1 / size);
    const NodeId guess = make(Operation::multiply, {dividend, reciprocal});
    const NodeId excess = make(Operation::fma, {guess, number(size), make(Operation::negate, {dividend})});
    const NodeId corrected = make(Operation::fma, {make(Operation::negate, {excess}), reciprocal, guess});
    const NodeId infinity = number(std::numeric_limits<float>::infinity());
    const NodeId is_finite = make(Operation::less, {make(Operation::abs, {excess}), infinity});
    const NodeId quotient = make(Operation::select, {is_finite, corrected, guess});
    return divisor < 0 ? make(Operation::negate, {quotient}) : quotient;
  }

  using Key = std::tuple<Operation, std::vector<NodeId>, uint32_t, unsigned, Offset, std::string>;
  std::map<Key, NodeId> known_;
};

/// Keeps the nodes that the fields need, with each node's deepest operand first.
void put_in_order(Update& update) {
  const std::vector<Node> nodes = std::move(update.nodes);
  update.nodes.clear();
  std::vector<unsigned> heights(nodes.size());
  for (NodeId id = 0; id < nodes.size(); ++id) {
    for (const NodeId operand : nodes[id].operands) heights[id] = std::max(heights[id], heights[operand] + 1);
  }
  std::vector<std::optional<NodeId>> places(nodes.size());
  for (Field& field : update.fields) {
    if (!field.next) continue;
    for (std::vector<NodeId> path{*field.next}; !places[*field.next];) {
      Node node = nodes[path.back()];
      std::optional<NodeId> deepest;
      for (const NodeId operand : node.operands) {
        if (!places[operand] && (!deepest || heights[operand] > heights[*deepest])) deepest = operand;
      }
      if (deepest) {
        path.push_back(*deepest);
        continue;
      }
      for (NodeId& operand : node.operands) operand = *places[operand];
      places[path.back()] = update.nodes.size();
      update.nodes.push_back(std::move(node));
      path.pop_back();
    }
    field.next = places[*field.next];
  }
}

}  // namespace

Update simplified(const Update& update) {
  Simplifier simplifier;
  std::vector<NodeId> standing_for;
  for (Node node : update.nodes) {
    for (NodeId& operand : node.operands) operand = standing_for[operand];
    standing_for.push_back(simplifier.add(node));
  }
  Update result = update;
  result.nodes = std::move(simplifier.nodes);
  for (Field& field : result.fields) {
    if (field.next) field.next = standing_for[*field.next];
  }
  put_in_order(result);
  return result;
}

}  // namespace gcnkit::schedules
