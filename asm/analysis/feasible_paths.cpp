// Unfolds the graph, so that warnings rest only on paths that a wave could take.
//
// The walk carries what a path knows: the addresses that it will jump to, and how its tests came out. Each block
// gets a copy for each different set of facts. Facts that no later jump or test can use are dropped at once, so copies
// arise only between a call and its return, or between two tests of one register. A block that has many copies drops
// more, which only lets in paths that the plain graph has too.
#include <bitset>
#include <limits>
#include <map>
#include <numeric>

#include "asm/analysis/routine.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/scalar_values.hpp"

namespace gcnkit::analysis {
namespace {

/// The scalar registers whose values may yet decide where a wave goes.
struct Deciders {
  using Set = std::bitset<first_spare_number>;

  static Set of(const auto& ranges) {
    Set set;
    for (const Range each : ranges) {
      for (unsigned i = each.first; i < each.end && i < set.size(); ++i) set[i] = true;
    }
    return set;
  }

  void step_back(const Step& step) {
    const Set written = of(step.writes);
    const bool feeds_jump = (of_jumps & written).any();
    of_jumps &= ~written;
    of_tests &= ~written;
    if (step.is(is::salu) && (feeds_jump || step.is(is::call))) of_jumps |= of(step.reads);
    if (step.is(is::salu) && step.writes[0].empty()) of_tests |= of(step.reads);
  }

  Deciders& operator|=(const Deciders& other) { return *this = {of_jumps | other.of_jumps, of_tests | other.of_tests}; }
  bool operator==(const Deciders&) const = default;

  Set of_jumps, of_tests;
};

/// A scalar comparison or, without an opcode, a branch's own test of SCC or VCC.
struct Condition {
  bool is_with_constant() const {
    return opcode != nullptr && opcode->has(Trait::compares) && operands[0] == range(operands[0].first) &&
           operands[1].empty();
  }
  bool is_spoilt_by(const Step& step) const { return step.writes_to(operands[0]) || step.writes_to(operands[1]); }
  auto operator<=>(const Condition&) const = default;

  const isa::Opcode* opcode = nullptr;
  std::array<Range, 2> operands{};
  uint64_t constant = 0;
};

struct PathFacts {
  /// Returns false if that contradicts what is known.
  bool learn(const Condition& test, bool outcome) {
    if (outcomes.try_emplace(test, outcome).first->second != outcome) return false;
    if (!test.is_with_constant()) return true;
    // If any number passes all the tests of this register, one next to a constant or to a wrap-around does.
    std::vector<std::pair<Condition, bool>> kin;
    std::vector<uint32_t> edges{0, std::numeric_limits<int32_t>::max()};
    for (const auto& each : outcomes) {
      if (each.first.operands != test.operands || !each.first.is_with_constant()) continue;
      kin.emplace_back(each);
      edges.push_back(each.first.constant);
    }
    const auto passes = [&](uint32_t number) {
      return std::ranges::all_of(kin, [&](const auto& each) {
        return isa::compare(*each.first.opcode, number, each.first.constant) == each.second;
      });
    };
    return std::ranges::any_of(edges, [&](uint32_t at) { return passes(at - 1) || passes(at) || passes(at + 1); });
  }

  size_t size() const { return values.size() + outcomes.size(); }
  auto operator<=>(const PathFacts&) const = default;

  isa::ScalarValues values;
  std::map<Condition, bool> outcomes;
};

class Unfolder {
 public:
  Unfolder(Routine& routine, std::span<const std::byte> code)
      : routine_(routine), code_(code), memory_(routine.budget) {
    deciders_ = propagate_backwards<Deciders>(routine, [&](const Node& node, Deciders& live) {
      for (unsigned i = node.end; i-- > node.first;) live.step_back(routine.steps[i]);
    });
  }

  std::optional<std::vector<Node>> run() {
    copy_of(0, {});
    for (size_t index = 0, steps = 0; index < copies_.size(); ++index) {
      const Node& original = routine_.nodes[copies_[index].original];
      const size_t known = copies_[index].facts->size();
      steps += (steps_per_copy + original.end - original.first) * (1 + known / facts_per_step);
      if (steps > most_steps) return std::nullopt;
      memory_.add(bytes_per_copy + bytes_per_fact * known);
      walk(index, original, *copies_[index].facts);
    }
    return in_order();
  }

 private:
  struct Copy {
    unsigned original;
    const PathFacts* facts;
    std::vector<unsigned> successors{};
    bool knows_target = false;
  };

  static constexpr size_t most_copies_with_tests = 128, most_copies = 512;
  static constexpr size_t steps_per_copy = 32, facts_per_step = 8, most_steps = 1 << 22;
  static constexpr size_t bytes_per_copy = 1024, bytes_per_fact = 96;
  static constexpr isa::Opcode equality{
      .mnemonic = "s_cmp_eq_u32", .name = "s_cmp_eq_u32", .traits = {Trait::compares, Trait::holds_if_equal}};

  unsigned copy_of(unsigned original, PathFacts facts) {
    const Deciders& live = deciders_[original];
    std::map<PathFacts, unsigned>& known = copies_of_[original];
    facts.values.keep([&](unsigned number) { return live.of_jumps[number] && known.size() < most_copies; });
    std::erase_if(facts.outcomes, [&](const auto& each) {
      return (Deciders::of(each.first.operands) & ~live.of_tests).any() || known.size() >= most_copies_with_tests;
    });
    const auto [place, is_new] = known.try_emplace(std::move(facts), copies_.size());
    if (is_new) copies_.push_back({original, &place->first});
    return place->second;
  }

  void walk(unsigned index, const Node& node, PathFacts facts) {
    std::optional<Condition> in_scc;
    isa::ScalarValues::Choices targets;
    std::optional<isa::Instruction> last;
    for (const Step& step : routine_.steps_of(node)) {
      last.reset();
      if (!step.is(is::salu | is::writes_sgpr)) continue;
      last = isa::decode(routine_.processor(), code_.subspan(step.place), step.place);
      if (step.is(is::call)) targets = facts.values.in(last->src[0]);
      facts.values.step(*last, escaped_);
      std::erase_if(facts.outcomes, [&](const auto& each) { return each.first.is_spoilt_by(step); });
      if (in_scc && (in_scc->is_spoilt_by(step) || step.writes_to(range(scc_number)))) in_scc.reset();
      if (last->opcode->has(Trait::writes_scc) && !last->dst) {
        in_scc = {last->opcode, {step.reads[0], step.reads[1]}, last->src[step.reads[0].empty() ? 0 : 1].bits};
        if (step.reads[0].empty() && step.reads[1].empty()) in_scc.reset();
      } else if (step.has(Trait::scalar_move) && last->dst.dwords == 1 &&
                 last->src[0].kind == isa::Operand::Kind::constant) {
        facts.learn({&equality, {step.writes[0], {}}, last->src[0].bits}, true);
      }
    }
    if (last && last->opcode->flow == isa::Flow::branch) return branch(index, node, *last, facts, in_scc);
    const auto is_address = [](const auto& each) { return each.kind == isa::ScalarValues::Value::Kind::address; };
    const bool knows_target = node.is_computed && !targets.empty() && std::ranges::all_of(targets, is_address);
    copies_[index].knows_target = knows_target;
    for (const unsigned next : node.successors) {
      const auto is_next = [&](const auto& each) { return each.bits == routine_.nodes[next].address; };
      if (!knows_target || std::ranges::any_of(targets, is_next)) link(index, next, facts);
    }
  }

  void branch(unsigned index, const Node& node, const isa::Instruction& instruction, const PathFacts& facts,
              const std::optional<Condition>& in_scc) {
    const Range flag = routine_.steps[node.end - 1].reads[Step::implied];
    for (const bool is_taken : {true, false}) {
      PathFacts after = facts;
      const bool is_set = is_taken == instruction.has(Trait::taken_if_set);
      if (!flag.empty() && !after.learn({.operands = {flag, {}}}, is_set)) continue;
      if (flag == range(scc_number) && in_scc && !after.learn(*in_scc, is_set)) continue;
      link(index, node.successors[is_taken ? 0 : 1], std::move(after));
    }
  }

  void link(unsigned from, unsigned original, PathFacts facts) {
    const unsigned to = copy_of(original, std::move(facts));
    copies_[from].successors.push_back(to);
  }

  /// Puts the copies in the order of their originals, in which states settle quickly.
  std::vector<Node> in_order() const {
    std::vector<unsigned> order(copies_.size()), places(copies_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](unsigned each) { return copies_[each].original; });
    for (unsigned place = 0; place < order.size(); ++place) places[order[place]] = place;
    std::vector<Node> nodes(order.size());
    for (unsigned place = 0; place < order.size(); ++place) {
      const Copy& copy = copies_[order[place]];
      const Node& original = routine_.nodes[copy.original];
      nodes[place].first = original.first;
      nodes[place].end = original.end;
      nodes[place].exit = original.exit;
      nodes[place].is_open = original.is_open && !copy.knows_target;
      for (const unsigned successor : copy.successors) {
        nodes[place].successors.push_back(places[successor]);
        nodes[places[successor]].predecessors.push_back(place);
      }
    }
    return nodes;
  }

  Routine& routine_;
  std::span<const std::byte> code_;
  Claim memory_;
  std::vector<Deciders> deciders_;  ///< before each block
  std::map<unsigned, std::map<PathFacts, unsigned>> copies_of_;
  std::vector<Copy> copies_;
  isa::ScalarValues::Escaped escaped_;
};

}  // namespace

std::optional<std::vector<Node>> feasible_paths(Routine& routine, std::span<const std::byte> code) {
  return Unfolder(routine, code).run();
}

}  // namespace gcnkit::analysis
