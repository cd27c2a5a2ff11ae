#include "asm/isa/control_flow.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "asm/isa/decode.hpp"
#include "asm/isa/flow.hpp"

namespace gcnkit::isa {
namespace {

class Tracer {
 public:
  Tracer(const Processor& processor, std::span<const std::byte> image) : processor_(processor), image_(image) {}

  ControlFlow run(uint64_t entry) {
    find_leaders(entry);
    ControlFlow flow;
    for (const uint64_t address : post_order(entry)) flow.blocks.push_back(std::move(blocks_.at(address)));
    std::ranges::reverse(flow.blocks);
    std::unordered_map<uint64_t, unsigned> indices;
    for (const Block& block : flow.blocks) indices.emplace(block.address, indices.size());
    for (unsigned index = 0; index < flow.blocks.size(); ++index) {
      for (const uint64_t target : targets_of(flow.blocks[index])) {
        flow.blocks[index].successors.push_back(indices.at(target));
        flow.blocks[indices.at(target)].predecessors.push_back(index);
      }
    }
    return flow;
  }

 private:
  std::optional<Instruction> decode_at(uint64_t address) const {
    return address < image_.size() ? decode(processor_, image_.subspan(address), address) : std::nullopt;
  }

  static std::vector<uint64_t> targets_after(const Instruction& last) {
    switch (flow_of(last)) {
      case Flow::next: return {last.next_address()};
      case Flow::jump: return {last.branch_target()};
      case Flow::branch: return {last.branch_target(), last.next_address()};
      default: return {};
    }
  }

  static std::vector<uint64_t> targets_of(const Block& block) {
    return block.runs_astray ? std::vector<uint64_t>() : targets_after(block.instructions.back());
  }

  void find_leaders(uint64_t entry) {
    std::unordered_set<uint64_t> visited;
    leaders_.insert(entry);
    for (std::vector<uint64_t> pending{entry}; !pending.empty();) {
      const uint64_t address = pending.back();
      pending.pop_back();
      if (!visited.insert(address).second) {
        leaders_.insert(address);
      } else if (const auto instruction = decode_at(address)) {
        for (const uint64_t target : targets_after(*instruction)) {
          pending.push_back(target);
          if (flow_of(*instruction) != Flow::next) leaders_.insert(target);
        }
      }
    }
  }

  Block read_block(uint64_t address) const {
    Block block{.address = address};
    while (const auto instruction = decode_at(address)) {
      block.instructions.push_back(*instruction);
      address = instruction->next_address();
      if (flow_of(*instruction) != Flow::next || leaders_.contains(address)) return block;
    }
    block.runs_astray = true;
    return block;
  }

  /// The higher address is followed first, so that the reversed order is close to the order in memory.
  std::vector<uint64_t> post_order(uint64_t entry) {
    std::vector<uint64_t> order;
    std::vector<std::pair<uint64_t, bool>> stack{{entry, false}};
    while (!stack.empty()) {
      const auto [address, is_finished] = stack.back();
      stack.pop_back();
      if (is_finished) order.push_back(address);
      if (blocks_.contains(address)) continue;
      stack.emplace_back(address, true);
      auto targets = targets_of(blocks_.emplace(address, read_block(address)).first->second);
      std::ranges::sort(targets);
      for (const uint64_t target : targets) stack.emplace_back(target, false);
    }
    return order;
  }

  const Processor& processor_;
  std::span<const std::byte> image_;
  std::unordered_set<uint64_t> leaders_;
  std::unordered_map<uint64_t, Block> blocks_;
};

}  // namespace

ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry) {
  return Tracer(processor, image).run(entry);
}

}  // namespace gcnkit::isa
