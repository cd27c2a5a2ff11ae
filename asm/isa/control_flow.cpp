// Code is decoded in runs, each from a branch target to where the flow leaves or meets an earlier run. Blocks are the
// pieces of those runs between targets and branches, so that an instruction is decoded only once.
#include "asm/isa/control_flow.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <ranges>

#include <gcnkit/code_object.hpp>

#include "asm/isa/decode.hpp"
#include "asm/isa/stated_jumps.hpp"
#include "asm/support/assert.hpp"

namespace gcnkit::isa {
namespace {

using Node = Outline::Node;
using Visitor = std::function<void(const Instruction&)>;

/// Renumbers the nodes that can be reached from `entry`, and lists their predecessors. The later successor is followed
/// first, so that the new order stays close to the old one.
std::vector<Node> in_reverse_post_order(std::vector<Node> nodes, unsigned entry) {
  std::vector<unsigned> post_order, places(nodes.size());
  std::vector<bool> seen(nodes.size());
  for (std::vector<std::pair<unsigned, bool>> stack{{entry, false}}; !stack.empty();) {
    const auto [index, is_finished] = stack.back();
    stack.pop_back();
    if (is_finished) post_order.push_back(index);
    if (seen[index]) continue;
    seen[index] = true;
    stack.emplace_back(index, true);
    const size_t first_successor = stack.size();
    for (const unsigned successor : nodes[index].successors) stack.emplace_back(successor, false);
    std::sort(stack.begin() + first_successor, stack.end());
  }
  std::vector<Node> ordered;
  for (const unsigned index : std::views::reverse(post_order)) {
    places[index] = ordered.size();
    ordered.emplace_back(std::move(nodes[index])).predecessors.clear();
  }
  for (unsigned index = 0; index < ordered.size(); ++index) {
    Node& node = ordered[index];
    if (node.after_call) {
      node.after_call = seen[*node.after_call] ? std::optional(places[*node.after_call]) : std::nullopt;
    }
    for (unsigned& successor : node.successors) ordered[successor = places[successor]].predecessors.push_back(index);
  }
  return ordered;
}

class FlowTracer {
 public:
  FlowTracer(const Processor& processor, std::span<const std::byte> image, uint64_t entry, const Visitor& visit,
             const Linkage& linkage, Budget& budget, const StatedJumps& stated)
      : processor_(processor), image_(image), entry_(entry), visit_(visit), linkage_(linkage), budget_(budget) {
    for (const auto& [address, targets] : stated) stated_[address].known = targets;
  }

  Outline run() {
    for (pending_.push(entry_); !pending_.empty();) {
      const uint64_t address = pending_.top();
      pending_.pop();
      if (!leaders_.contains(address)) reach(address);
    }
    std::vector<Node> blocks = cut_blocks();
    return {in_reverse_post_order(std::move(blocks), block_at(entry_))};
  }

 private:
  static constexpr unsigned nowhere = -1;

  struct Run {
    unsigned first, end;
  };
  /// Where the flow goes after an instruction that ends a block.
  struct Exit {
    unsigned after;
    std::vector<uint64_t> targets;
    bool runs_astray = false;
    const JumpTargets* computed = nullptr;
    Flow flow = Flow::next;
    uint64_t next_address = 0;
  };

  std::optional<Instruction> decode_at(uint64_t address) const {
    return address < image_.size() ? decode(processor_, image_.subspan(address), address) : std::nullopt;
  }

  void reach(uint64_t address) {
    if (auto run = runs_.upper_bound(address); run != runs_.begin()) {
      const auto end = addresses_.begin() + (--run)->second.end;
      const auto found = std::lower_bound(addresses_.begin() + run->second.first, end, address);
      if (found != end && *found == address) {
        leaders_[address] = found - addresses_.begin();
        return;
      }
    }
    const unsigned first = addresses_.size();
    read_run(address);
    leaders_[address] = addresses_.size() == first ? nowhere : first;
    if (addresses_.size() != first) runs_[address] = {first, static_cast<unsigned>(addresses_.size())};
  }

  void leave(std::vector<uint64_t> targets) {
    for (const uint64_t target : targets) pending_.push(target);
    exits_.push_back({static_cast<unsigned>(addresses_.size() - 1), std::move(targets)});
  }

  void read_run(uint64_t address) {
    const auto next_run = runs_.upper_bound(address);
    for (bool is_open = false;;) {
      if (next_run != runs_.end() && address == next_run->first) return is_open ? leave({address}) : void();
      const auto instruction = decode_at(address);
      if (!instruction) {
        if (is_open) exits_.push_back({static_cast<unsigned>(addresses_.size() - 1), {}, true});
        return;
      }
      addresses_.push_back(address);
      visit_(*instruction);
      address = instruction->next_address();
      const Flow flow = instruction->opcode->flow;
      is_open = flow == Flow::next;
      if (!is_open && !follow(*instruction, flow)) return;
    }
  }

  const JumpTargets& targets_of(uint64_t jump) {
    if (const auto stated = stated_.find(jump); stated != stated_.end()) return stated->second;
    if (!jumps_) jumps_ = find_jump_targets(processor_, image_, entry_, linkage_, budget_);
    return (*jumps_)[jump];
  }

  /// Returns false if the run ends here.
  bool follow(const Instruction& instruction, Flow flow) {
    if (flow == Flow::branch) {
      leave({instruction.branch_target(), instruction.next_address()});
    } else if (flow == Flow::end) {
      leave({});
    } else if (flow != Flow::fork && instruction.has(Trait::branches)) {
      leave({instruction.branch_target()});
    } else {
      const JumpTargets& computed = targets_of(instruction.address);
      std::vector<uint64_t> targets(computed.known.begin(), computed.known.end());
      targets.insert(targets.end(), computed.guessed.begin(), computed.guessed.end());
      leave(std::move(targets));
      exits_.back().computed = &computed;
    }
    exits_.back().flow = flow;
    exits_.back().next_address = instruction.next_address();
    return flow == Flow::branch;
  }

  /// Makes one block for each leader, in the order of their addresses.
  std::vector<Node> cut_blocks() {
    std::vector<unsigned> starts;
    for (const auto& [address, first] : leaders_) {
      blocks_at_.push_back(address);
      starts.push_back(first);
    }
    std::ranges::sort(starts);
    std::vector<Node> blocks;
    for (const auto& [address, first] : leaders_) {
      Node& block = blocks.emplace_back(Node{.address = address, .runs_astray = first == nowhere});
      if (first == nowhere) continue;
      const Exit& exit = *std::ranges::lower_bound(exits_, first, {}, &Exit::after);
      const auto next_start = std::ranges::upper_bound(starts, first);
      block.first = first;
      block.end = std::min(exit.after + 1, next_start == starts.end() ? nowhere : *next_start);
      if (block.end <= exit.after) {
        block.successors.push_back(block_at(addresses_[block.end]));
        continue;
      }
      block.runs_astray = exit.runs_astray;
      block.exit = exit.flow;
      if (exit.flow == Flow::call && leaders_.contains(exit.next_address)) {
        block.after_call = block_at(exit.next_address);
      }
      if (exit.computed != nullptr) {
        block.is_computed = true;
        block.is_open = exit.computed->is_open;
        block.guesses = exit.computed->guessed.size();
      }
      for (const uint64_t target : exit.targets) block.successors.push_back(block_at(target));
    }
    return blocks;
  }

  unsigned block_at(uint64_t address) const {
    const auto found = std::ranges::lower_bound(blocks_at_, address);
    GCNKIT_ASSERT(found != blocks_at_.end() && *found == address);
    return found - blocks_at_.begin();
  }

  const Processor& processor_;
  std::span<const std::byte> image_;
  uint64_t entry_;
  const Visitor& visit_;
  const Linkage& linkage_;
  Budget& budget_;
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> pending_;
  std::vector<uint64_t> addresses_;  ///< of each instruction
  std::map<uint64_t, Run> runs_;
  std::map<uint64_t, unsigned> leaders_;  ///< the first instruction of each block
  std::vector<Exit> exits_;
  std::vector<uint64_t> blocks_at_;
  std::map<uint64_t, JumpTargets> stated_;
  std::optional<std::map<uint64_t, JumpTargets>> jumps_;  ///< sought when the first is met
};

}  // namespace

Linkage linkage_of(const CodeObject& object, uint64_t entry) {
  const auto is_code = [&object](uint64_t address) {
    return std::ranges::any_of(object.sections(), [&](const SectionInfo& section) {
      return section.executable && address - section.address < section.size;
    });
  };
  // A table of offsets leaves no relocations, so any label may be a target, unless it lies in another kernel.
  const auto pointers = [&object, entry] {
    std::set<uint64_t> other_kernels;
    for (const KernelInfo& kernel : object.kernels()) other_kernels.insert(kernel.entry_address);
    other_kernels.erase(entry);
    std::vector<uint64_t> addresses;
    for (const RelocationInfo& relocation : object.relocations()) addresses.push_back(relocation.address);
    std::map<uint64_t, uint64_t> starts_by_end;
    for (const SymbolInfo& symbol : object.symbols()) {
      if (symbol.kind == SymbolInfo::Kind::label) addresses.push_back(symbol.address);
      if (other_kernels.contains(symbol.address)) starts_by_end[symbol.address + symbol.size] = symbol.address;
    }
    std::erase_if(addresses, [&](uint64_t address) {
      const auto kernel = starts_by_end.upper_bound(address);
      return kernel != starts_by_end.end() && kernel->second <= address;
    });
    return addresses;
  };
  return {is_code, pointers};
}

Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const Visitor& visit, const Linkage& linkage, Budget* budget) {
  Budget own_budget;
  return trace_outline(processor, image, entry, visit, linkage, budget != nullptr ? *budget : own_budget, {});
}

Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const Visitor& visit, const Linkage& linkage, Budget& budget, const StatedJumps& stated) {
  return FlowTracer(processor, image, entry, visit, linkage, budget, stated).run();
}

void step_over_calls(Outline& outline) {
  std::vector<unsigned> callees;
  std::vector<bool> follows_call(outline.nodes.size());
  for (Node& node : outline.nodes) {
    node.guesses = 0;
    if (node.exit != Flow::call) continue;
    if (node.after_call) std::erase(node.successors, *node.after_call);
    callees.insert(callees.end(), node.successors.begin(), node.successors.end());
    if (!node.after_call) continue;
    follows_call[*node.after_call] = true;
    node.successors.push_back(*node.after_call);
  }
  // A jump that the kernel can reach without a call is no return, wherever it goes.
  const std::vector<bool> is_own = outline.reachable({0}, [](const Node& node) {
    return std::span(node.successors).last(node.exit != Flow::call ? node.successors.size() : node.after_call ? 1 : 0);
  });
  for (unsigned index = 0; Node& node : outline.nodes) {
    if (is_own[index++] || node.exit != Flow::leave) continue;
    node.returns = std::erase_if(node.successors, [&](unsigned next) { return follows_call[next]; }) != 0;
  }
  const std::vector<bool> in_callee =
      outline.reachable(std::move(callees), [](const Node& node) { return std::span(node.successors); });
  for (unsigned index = 0; Node& node : outline.nodes) node.in_callee = in_callee[index++];
  outline.nodes = in_reverse_post_order(std::move(outline.nodes), 0);
}

ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                               const Linkage& linkage) {
  std::vector<Instruction> instructions;
  const Visitor keep = [&](const Instruction& instruction) { instructions.push_back(instruction); };
  Outline outline = trace_outline(processor, image, entry, keep, linkage);
  ControlFlow flow;
  for (Node& node : outline.nodes) {
    std::vector<Instruction> own(instructions.begin() + node.first, instructions.begin() + node.end);
    flow.blocks.push_back({std::move(node), std::move(own)});
  }
  return flow;
}

}  // namespace gcnkit::isa
