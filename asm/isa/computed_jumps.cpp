// Finds where the jumps through registers may go, by abstract interpretation of the scalar unit (scalar_values.hpp).
//
// The search carries the possible values of the SGPRs along every path until they settle, and follows each jump to the
// addresses that reach it. It ends because a register that has too many values becomes unknown. A call puts a link in
// its register: one value that stands for all the calls of that function, so that the function is not walked again for
// each of them. A jump to a link is a return, and goes to the instruction after each of those calls.
//
// A target that has been through memory or a VGPR is unknown. If the jump uses a register that a call of the
// surrounding function linked, it is taken for a return whose link was spilt. Any other may also go to an address that
// escaped, to one that the container knows of, or into a table of branches that follows the jump. Those are the places
// whose addresses the program can have got hold of, and they are recorded as guesses.
//
// An offset in one register may belong with only one of the addresses in another, and other pairings lead into the
// middle of instructions. So once an address is seen with two offsets, the search starts again, and keeps apart the
// paths that hold different addresses.
#include <algorithm>
#include <utility>

#include "asm/isa/control_flow.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/scalar_values.hpp"

namespace gcnkit::isa {
namespace {

class JumpSearch {
 public:
  JumpSearch(const Processor& processor, std::span<const std::byte> image, const Linkage& linkage, Budget& budget,
             bool keeps_apart)
      : processor_(processor),
        image_(image),
        linkage_(linkage),
        budget_(budget),
        memory_(budget),
        keeps_apart_(keeps_apart) {}

  /// Returns nothing if paths must be kept apart, and were not.
  std::optional<std::map<uint64_t, JumpTargets>> run(uint64_t entry) {
    const ScalarValues nothing;
    arrive(entry, &nothing, {});
    for (size_t escaped_before = 0; !pending_.empty();) {
      const uint64_t start = pending_.extract(pending_.begin()).value();
      for (const auto& [addresses, values] : places_[start].paths) walk(start, values);
      if (has_two_offsets_ && !keeps_apart_) return std::nullopt;
      if (pending_.empty() && std::exchange(escaped_before, escaped_.size()) != escaped_.size()) pending_ = guessers_;
    }
    for (auto& [address, targets] : found_) {
      for (const uint64_t target : targets.known) targets.guessed.erase(target);
    }
    return std::move(found_);
  }

 private:
  using Value = ScalarValues::Value;
  using Addresses = std::set<uint64_t>;

  static constexpr uint64_t bytes_per_entry = 128, work_per_entry = 64;
  static constexpr size_t most_paths_apart = 256;

  /// Where a walk starts.
  struct Place {
    /// The paths are keyed by the addresses that they hold. There are none after a call that has not yet returned.
    std::map<ScalarValues::Choices, ScalarValues> paths;
    Addresses functions;  ///< those that it may lie in
  };
  struct Callee {
    Addresses after_calls;
    std::set<unsigned> link_registers;
    std::map<std::pair<uint64_t, uint32_t>, ScalarValues> returns;  ///< by the jump, and what it adds to the link
  };
  /// A jump, as one walk finds it.
  struct Jump {
    const Instruction& instruction;
    const Operand& source;
    const ScalarValues& values;  ///< after it
    const Addresses& functions;
  };

  std::optional<Instruction> decode_at(uint64_t address) const {
    budget_.spend_work(work_per_entry);
    return address < image_.size() ? decode(processor_, image_.subspan(address), address) : std::nullopt;
  }

  void arrive(uint64_t address, const ScalarValues* values, const Addresses& functions) {
    Place& place = places_[address];
    const size_t functions_before = place.functions.size();
    place.functions.insert(functions.begin(), functions.end());
    bool is_new = place.functions.size() != functions_before;
    budget_.spend_work(work_per_entry * (2 + functions.size() + (values != nullptr ? values->size() : 0)));
    memory_.add(bytes_per_entry * (place.functions.size() - functions_before));
    if (values != nullptr) {
      const bool is_apart = keeps_apart_ && place.paths.size() < most_paths_apart;
      const auto [path, is_first] =
          place.paths.try_emplace(is_apart ? values->addresses() : ScalarValues::Choices(), *values);
      if (is_first) memory_.add(bytes_per_entry * (2 + values->size()));
      is_new |= is_first || path->second.merge(*values, escaped_);
    }
    if (is_new) pending_.insert(address);
  }

  void walk(uint64_t start, ScalarValues values) {
    const auto next = places_.upper_bound(start);
    const Addresses functions = places_[start].functions;
    for (auto instruction = decode_at(start); instruction; instruction = decode_at(instruction->next_address())) {
      if (instruction->opcode->flow != Flow::next) return leave(start, *instruction, values, functions);
      values.step(*instruction, escaped_);
      if (next != places_.end() && next->first == instruction->next_address()) {
        return arrive(next->first, &values, functions);
      }
    }
  }

  void leave(uint64_t start, const Instruction& instruction, ScalarValues& values, const Addresses& functions) {
    const Flow flow = instruction.opcode->flow;
    const Jump jump{instruction, instruction.src[flow == Flow::fork ? 1 : 0], values, functions};
    const ScalarValues::Choices choices = values.in(jump.source);
    std::optional<bool> is_taken;
    if (instruction.has(Trait::branches_on_scc) && values.scc()) {
      is_taken = values.scc() == instruction.has(Trait::taken_if_set);
    }
    values.step(instruction, escaped_);
    if (flow == Flow::end) return;
    if (flow == Flow::call) arrive(instruction.next_address(), nullptr, functions);
    if (flow == Flow::fork || flow == Flow::join) go(jump, instruction.next_address());
    if (flow == Flow::branch && is_taken != true) arrive(instruction.next_address(), &values, functions);
    if (instruction.has(Trait::branches)) {
      if (is_taken != false) go(jump, instruction.branch_target());
    } else if (flow == Flow::join) {
      for (const uint64_t target : forked_) go(jump, target);
      guess(start, jump, 0);
    } else {
      has_two_offsets_ |= std::ranges::adjacent_find(choices, &Value::is_akin_to) != choices.end();
      for (const Value& value : choices) follow(start, jump, value);
    }
  }

  void follow(uint64_t start, const Jump& jump, const Value& value) {
    if (value.kind == Value::Kind::address) return go(jump, value.bits);
    if (value.kind == Value::Kind::link) return return_from(value.origin, jump, value.bits);
    const uint32_t offset = value.kind == Value::Kind::unknown ? value.bits : 0;
    bool is_return = false;
    if (jump.instruction.opcode->flow == Flow::leave) {
      for (const uint64_t function : jump.functions) {
        is_return |= callees_[function].link_registers.contains(jump.source.index);
        return_from(function, jump, is_return ? offset : 0);
      }
    }
    if (!is_return) guess(start, jump, offset);
  }

  void guess(uint64_t start, const Jump& jump, uint32_t offset) {
    const Instruction& instruction = jump.instruction;
    guessers_.insert(start);
    found_[instruction.address].is_open = true;
    if (!pointers_) pointers_ = linkage_.pointers();
    Addresses candidates(pointers_->begin(), pointers_->end());
    for (const uint32_t address : escaped_) candidates.insert(address + offset);
    budget_.spend_work(work_per_entry * candidates.size());
    for (const uint64_t target : candidates) {
      if (target % 4 == 0 && target < image_.size() && linkage_.is_code(target)) go(jump, target, true);
    }
    if (instruction.opcode->flow == Flow::call) {
      // The function may be none of those, and may change any register.
      ScalarValues after = jump.values;
      after.forget_all(escaped_);
      note(instruction.address, instruction.next_address());
      return arrive(instruction.next_address(), &after, {});
    }
    for (auto row = decode_at(instruction.next_address()); row && row->opcode->flow == Flow::jump;
         row = decode_at(row->next_address())) {
      go(jump, row->address, true);
    }
  }

  void note(uint64_t jump, uint64_t target, bool is_guess = false) {
    JumpTargets& targets = found_[jump];
    if ((is_guess ? targets.guessed : targets.known).insert(target).second) memory_.add(bytes_per_entry);
  }

  void go(const Jump& jump, uint64_t target, bool is_guess = false) {
    const Instruction& instruction = jump.instruction;
    const Flow flow = instruction.opcode->flow;
    ScalarValues values = jump.values;
    const bool is_relative = instruction.has(Trait::branches);
    if (flow == Flow::fork || !is_relative) note(instruction.address, target, is_guess);
    if (flow == Flow::fork && forked_.insert(target).second) pending_.insert(guessers_.begin(), guessers_.end());
    if (!is_relative && flow != Flow::fork && flow != Flow::join && jump.source.kind == Operand::Kind::sgpr) {
      values.set(jump.source, Value::address_of(target));
    }
    if (flow != Flow::call) return arrive(target, &values, jump.functions);
    values.set(instruction.dst, {Value::Kind::link, static_cast<uint32_t>(target)});
    arrive(target, &values, {target});
    Callee& callee = callees_[target];
    callee.link_registers.insert(instruction.dst.index);
    if (!callee.after_calls.insert(instruction.next_address()).second) return;
    for (const auto& [way, at_return] : callee.returns) come_back(way, at_return, instruction.next_address());
  }

  void return_from(uint64_t function, const Jump& jump, uint32_t offset) {
    Callee& callee = callees_[function];
    const std::pair way(jump.instruction.address, offset);
    const auto [at_return, is_new] = callee.returns.try_emplace(way, jump.values);
    if (is_new) memory_.add(bytes_per_entry * (1 + jump.values.size()));
    if (!is_new && !at_return->second.merge(jump.values, escaped_)) return;
    for (const uint64_t after_call : callee.after_calls) come_back(way, at_return->second, after_call);
  }

  void come_back(std::pair<uint64_t, uint32_t> way, const ScalarValues& values, uint64_t after_call) {
    const uint32_t target = after_call + way.second;
    note(way.first, target);
    arrive(target, &values, Addresses(places_[after_call].functions));
  }

  const Processor& processor_;
  std::span<const std::byte> image_;
  const Linkage& linkage_;
  Budget& budget_;
  Claim memory_;
  bool keeps_apart_;
  bool has_two_offsets_ = false;
  std::map<uint64_t, Place> places_;
  std::map<uint64_t, Callee> callees_;
  Addresses pending_;
  Addresses guessers_;  ///< the places whose walks end in a guess
  Addresses forked_;
  ScalarValues::Escaped escaped_;
  std::optional<std::vector<uint64_t>> pointers_;
  std::map<uint64_t, JumpTargets> found_;
};

}  // namespace

std::map<uint64_t, JumpTargets> find_jump_targets(const Processor& processor, std::span<const std::byte> image,
                                                  uint64_t entry, const Linkage& linkage, Budget& budget) {
  if (auto found = JumpSearch(processor, image, linkage, budget, false).run(entry)) return std::move(*found);
  return JumpSearch(processor, image, linkage, budget, true).run(entry).value();
}

}  // namespace gcnkit::isa
