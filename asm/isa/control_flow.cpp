// Code is decoded in runs, each from a branch target to where the flow leaves or meets an earlier run. Blocks are the
// pieces of those runs between targets and branches, so that an instruction is decoded only once.
#include "asm/isa/control_flow.hpp"

#include <algorithm>
#include <map>
#include <queue>

#include "asm/isa/computed_jumps.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/flow.hpp"

namespace gcnkit::isa {
namespace {

using Visitor = std::function<void(const Instruction&)>;

class Tracer {
 public:
  Tracer(const Processor& processor, std::span<const std::byte> image, const Visitor& visit)
      : processor_(processor), image_(image), visit_(visit) {}

  /// Without a linkage, a call is taken to come back.
  Outline run(uint64_t entry, const Linkage* linkage) {
    if (linkage != nullptr) jumps_.emplace(processor_, image_, *linkage);
    for (pending_.push(entry); !pending_.empty() || widen_jumps();) {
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
    bool is_computed = false;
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
      if (const auto taken = computed.step(*instruction); taken && jumps_) jumps_->take(*taken);
    }
  }

  /// False if the run ends here.
  bool follow(const Instruction& instruction, Flow flow, const CodeAddresses& computed) {
    const auto held = computed.in(instruction.src[flow == Flow::fork ? 1 : 0]);
    const bool is_relative = instruction.opcode->has(Opcode::branches);
    const bool enters_calls = jumps_.has_value();
    const bool goes_on =
        flow == Flow::branch || flow == Flow::fork || flow == Flow::join || (flow == Flow::call && !enters_calls);
    std::vector<uint64_t> targets;
    std::vector<uint64_t>& reached = flow == Flow::call && !enters_calls ? outline_.callees : targets;
    if (is_relative || held) reached.push_back(is_relative ? instruction.branch_target() : held->value);
    if (goes_on) targets.push_back(instruction.next_address());
    if (enters_calls) jumps_->note(exits_.size(), instruction, flow, targets, held);
    leave(std::move(targets));
    return goes_on;
  }

  /// Gives each computed jump the targets that have come to light. False if none is new.
  bool widen_jumps() {
    if (!jumps_) return false;
    const auto has_leader = [&](uint64_t after, uint64_t up_to) {
      const auto leader = leaders_.upper_bound(after);
      return leader != leaders_.end() && leader->first <= up_to;
    };
    for (auto& [index, candidates] : jumps_->candidates(has_leader)) {
      for (const uint64_t target : candidates) {
        if (!leaders_.contains(target)) pending_.push(target);
      }
      exits_[index].targets = std::move(candidates);
      exits_[index].is_computed = true;
    }
    return !pending_.empty();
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
      block.is_computed = exit.is_computed;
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
  std::optional<ComputedJumps> jumps_;
  Outline outline_;
};

}  // namespace

Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const Visitor& visit) {
  return Tracer(processor, image, visit).run(entry, nullptr);
}

ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                               const Linkage& linkage) {
  std::vector<Instruction> instructions;
  const Visitor keep = [&](const Instruction& instruction) { instructions.push_back(instruction); };
  Outline outline = Tracer(processor, image, keep).run(entry, &linkage);
  ControlFlow flow;
  for (Outline::Node& node : outline.nodes) {
    flow.blocks.push_back({node.address,
                           {instructions.begin() + node.first, instructions.begin() + node.end},
                           std::move(node.successors),
                           std::move(node.predecessors),
                           node.runs_astray,
                           node.is_computed});
  }
  return flow;
}

}  // namespace gcnkit::isa
