#include "asm/isa/computed_jumps.hpp"

#include <utility>

#include "asm/isa/decode.hpp"

namespace gcnkit::isa {

std::optional<CodeAddresses::Held> CodeAddresses::in(const Operand& pair) const {
  const auto found = pair.kind == Operand::Kind::sgpr ? known_.find(pair.index) : known_.end();
  return found == known_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint64_t> CodeAddresses::step(const Instruction& instruction) {
  const Operand& result = instruction.mask_dst ? instruction.mask_dst : instruction.dst;
  if (result.kind != Operand::Kind::sgpr || (known_.empty() && instruction.encoding != Encoding::sop1)) return {};
  const std::string_view name = instruction.name();
  if (name == "s_getpc_b64") {
    known_[result.index] = {instruction.next_address(), instruction.address};
    return {};
  }
  const bool adds_constant = instruction.src[0].kind == Operand::Kind::sgpr &&
                             instruction.src[0].index == result.index &&
                             instruction.src[1].kind == Operand::Kind::constant;
  const bool is_high = name == "s_addc_u32" || name == "s_subb_u32";
  const auto held = known_.find(result.index - (is_high ? 1 : 0));
  if (adds_constant && held != known_.end() && (is_high || name == "s_add_u32" || name == "s_sub_u32")) {
    const uint64_t amount = instruction.src[1].bits << (is_high ? 32 : 0);
    held->second.value += name.starts_with("s_add") ? amount : -amount;
    return is_high ? std::optional(held->second.value) : std::nullopt;
  }
  known_.erase(known_.lower_bound(result.index - 1), known_.lower_bound(result.index + result.dwords));
  return {};
}

ComputedJumps::ComputedJumps(const Processor& processor, std::span<const std::byte> image, const Linkage& linkage)
    : processor_(processor), image_(image), linkage_(linkage) {}

const std::set<uint64_t>& ComputedJumps::taken() {
  if (!std::exchange(has_pointers_, true)) {
    for (const uint64_t pointer : linkage_.pointers()) take(pointer);
  }
  return taken_;
}

void ComputedJumps::take(uint64_t address) {
  if (address % 4 == 0 && address < image_.size() && linkage_.is_code(address)) taken_.insert(address);
}

void ComputedJumps::note(size_t number, const Instruction& instruction, Flow flow, const std::vector<uint64_t>& targets,
                         std::optional<CodeAddresses::Held> held) {
  if (flow == Flow::call) {
    after_calls_.insert(instruction.next_address());
    link_registers_.insert(instruction.dst.index);
  }
  if (flow == Flow::fork) forked_.insert(targets.begin(), targets.end());
  const bool needs_register = !instruction.opcode->has(Opcode::branches) && flow != Flow::end && flow != Flow::join;
  if (!needs_register && flow != Flow::fork && flow != Flow::join) return;
  Jump& jump = jumps_.emplace_back(
      Jump{number, flow, instruction.address, instruction.src[0].index, needs_register, held, targets});
  for (uint64_t entry = instruction.next_address(); flow == Flow::leave && !held && entry < image_.size(); entry += 4) {
    const auto branch = decode(processor_, image_.subspan(entry), entry);
    if (!branch || flow_of(*branch) != Flow::jump) break;
    jump.targets.push_back(entry);
  }
}

std::map<size_t, std::vector<uint64_t>> ComputedJumps::candidates(
    const std::function<bool(uint64_t, uint64_t)>& has_leader) {
  std::map<size_t, std::vector<uint64_t>> all;
  for (const Jump& jump : jumps_) {
    const bool is_open = jump.needs_register && (!jump.held || has_leader(jump.held->since, jump.address));
    if (!is_open && jump.flow != Flow::fork && jump.flow != Flow::join) continue;
    std::set<uint64_t> targets(jump.targets.begin(), jump.targets.end());
    const bool is_return = jump.flow == Flow::leave && link_registers_.contains(jump.source);
    if (jump.flow == Flow::leave) targets.insert(after_calls_.begin(), after_calls_.end());
    if (jump.flow == Flow::join) targets.insert(forked_.begin(), forked_.end());
    if ((is_open && !is_return) || jump.flow == Flow::join) targets.insert(taken().begin(), taken().end());
    all[jump.number].assign(targets.begin(), targets.end());
  }
  return all;
}

}  // namespace gcnkit::isa
