// Code is decoded in runs, each from a branch target to where the flow leaves or meets an earlier run. Blocks are the
// pieces of those runs between targets and branches, so that an instruction is decoded only once.
#include "asm/isa/control_flow.hpp"

#include <algorithm>
#include <map>
#include <queue>

#include "asm/isa/decode.hpp"
#include "asm/isa/flow.hpp"

namespace gcnkit::isa {
namespace {

using Visitor = std::function<void(const Instruction&)>;

/// Follows the addresses that s_getpc_b64, s_add_u32 and s_addc_u32 build, as for a call or a far branch.
class CodeAddresses {
 public:
  std::optional<uint64_t> in(const Operand& pair) const {
    const auto found = pair.kind == Operand::Kind::sgpr ? known_.find(pair.index) : known_.end();
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  }

  void step(const Instruction& instruction) {
    const Operand& result = instruction.mask_dst ? instruction.mask_dst : instruction.dst;
    if (result.kind != Operand::Kind::sgpr || (known_.empty() && instruction.encoding != Encoding::sop1)) return;
    const bool adds_constant = instruction.src[0].kind == Operand::Kind::sgpr &&
                               instruction.src[0].index == result.index &&
                               instruction.src[1].kind == Operand::Kind::constant;
    if (instruction.name() == "s_getpc_b64") {
      known_[result.index] = instruction.next_address();
    } else if (adds_constant && instruction.name() == "s_add_u32" && known_.contains(result.index)) {
      known_[result.index] += instruction.src[1].bits;
    } else if (adds_constant && instruction.name() == "s_addc_u32" && known_.contains(result.index - 1)) {
      known_[result.index - 1] += instruction.src[1].bits << 32;
    } else {
      known_.erase(known_.lower_bound(result.index - 1), known_.lower_bound(result.index + result.dwords));
    }
  }

 private:
  std::map<int, uint64_t> known_;
};

class Tracer {
 public:
  Tracer(const Processor& processor, std::span<const std::byte> image, const Visitor& visit)
      : processor_(processor), image_(image), visit_(visit) {}

  Outline run(uint64_t entry) {
    for (pending_.push(entry); !pending_.empty();) {
      const uint64_t address = pending_.top();
      pending_.pop();
      if (!leaders_.contains(address)) reach(address);
    }
    order_blocks(cut_blocks(), entry);
    return std::move(outline_);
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
    CodeAddresses computed;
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
      const Flow flow = flow_of(*instruction);
      is_open = flow == Flow::next;
      if (!is_open && !follow(*instruction, flow, computed)) return;
      computed.step(*instruction);
    }
  }

  /// False if the run ends here.
  bool follow(const Instruction& instruction, Flow flow, const CodeAddresses& computed) {
    const auto target =
        instruction.opcode->has(Opcode::branches) ? instruction.branch_target() : computed.in(instruction.src[0]);
    std::vector<uint64_t> targets;
    if (target) (flow == Flow::call ? outline_.callees : targets).push_back(*target);
    const bool goes_on = flow == Flow::branch || flow == Flow::call;
    if (goes_on) targets.push_back(instruction.next_address());
    leave(std::move(targets));
    return goes_on;
  }

  /// One block for each leader, by address.
  std::vector<Outline::Node> cut_blocks() {
    std::vector<unsigned> starts;
    for (const auto& [address, first] : leaders_) {
      blocks_at_.push_back(address);
      starts.push_back(first);
    }
    std::ranges::sort(starts);
    std::vector<Outline::Node> blocks;
    for (const auto& [address, first] : leaders_) {
      Outline::Node& block = blocks.emplace_back(Outline::Node{.address = address, .runs_astray = first == nowhere});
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
      for (const uint64_t target : exit.targets) block.successors.push_back(block_at(target));
    }
    return blocks;
  }

  unsigned block_at(uint64_t address) const {
    return std::ranges::lower_bound(blocks_at_, address) - blocks_at_.begin();
  }

  /// The higher address is followed first, so that the reversed order is close to the order in memory.
  static std::vector<unsigned> post_order(const std::vector<Outline::Node>& blocks, unsigned entry) {
    std::vector<unsigned> order;
    std::vector<bool> seen(blocks.size());
    for (std::vector<std::pair<unsigned, bool>> stack{{entry, false}}; !stack.empty();) {
      const auto [block, is_finished] = stack.back();
      stack.pop_back();
      if (is_finished) order.push_back(block);
      if (seen[block]) continue;
      seen[block] = true;
      stack.emplace_back(block, true);
      const size_t first_successor = stack.size();
      for (const unsigned successor : blocks[block].successors) stack.emplace_back(successor, false);
      std::sort(stack.begin() + first_successor, stack.end());
    }
    return order;
  }

  void order_blocks(std::vector<Outline::Node> blocks, uint64_t entry) {
    std::vector<unsigned> order = post_order(blocks, block_at(entry));
    std::ranges::reverse(order);
    std::vector<unsigned> places(blocks.size());
    for (const unsigned block : order) {
      places[block] = outline_.nodes.size();
      outline_.nodes.push_back(std::move(blocks[block]));
    }
    for (unsigned index = 0; index < outline_.nodes.size(); ++index) {
      for (unsigned& successor : outline_.nodes[index].successors) {
        successor = places[successor];
        outline_.nodes[successor].predecessors.push_back(index);
      }
    }
  }

  const Processor& processor_;
  std::span<const std::byte> image_;
  const Visitor& visit_;
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> pending_;
  std::vector<uint64_t> addresses_;  ///< of each instruction
  std::map<uint64_t, Run> runs_;
  std::map<uint64_t, unsigned> leaders_;  ///< the first instruction of each block
  std::vector<Exit> exits_;
  std::vector<uint64_t> blocks_at_;
  Outline outline_;
};

}  // namespace

Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const Visitor& visit) {
  return Tracer(processor, image, visit).run(entry);
}

ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry) {
  std::vector<Instruction> instructions;
  Outline outline = trace_outline(processor, image, entry,
                                  [&](const Instruction& instruction) { instructions.push_back(instruction); });
  ControlFlow flow;
  for (Outline::Node& node : outline.nodes) {
    flow.blocks.push_back({node.address,
                           {instructions.begin() + node.first, instructions.begin() + node.end},
                           std::move(node.successors),
                           std::move(node.predecessors),
                           node.runs_astray});
  }
  return flow;
}

}  // namespace gcnkit::isa
