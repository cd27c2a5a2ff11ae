// Compilers add a literal to each half of the address. Hand-written code often works the offset out in another
// register first, tests its sign, and subtracts its absolute value to go backwards. It may also make several addresses
// from one s_getpc_b64. So the low halves are followed as sums, along every path, until no register holds one.
//
// A sum ends at the carry into the high half, or where it is used. What is then added to the address of data is an
// index, which an edit of the code leaves right. What is added to the address of code is another distance within the
// code, of which nothing is known.
#include "asm/disassembler/pc_offsets.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "asm/analysis/step.hpp"
#include "asm/disassembler/instruction_text.hpp"
#include "asm/isa/decode.hpp"
#include "asm/isa/scalar_values.hpp"

namespace gcnkit::dis {
namespace {

using isa::Flow;
using isa::Instruction;
using isa::Operand;

struct Sum {
  /// What `value` is added to. An address is the result of s_getpc_b64 in a sum that has ended.
  enum class Base : uint8_t { zero, pc, address };

  Sum negated() const {
    Sum result{base, -value, holder};
    if (holder) result.holder->is_subtracted = !holder->is_subtracted;
    return result;
  }
  bool operator==(const Sum&) const = default;

  Base base = Base::zero;
  int64_t value = 0;
  std::optional<PcOffset::Holder> holder{};
};

/// What is known at a point of a path.
struct Sums {
  bool operator==(const Sums&) const = default;

  std::map<unsigned, Sum> in_sgprs;
  std::optional<bool> scc{};
  std::optional<unsigned> carry_of{};  ///< the SGPR whose sum has left its carry in SCC
};

std::optional<Sum> sum_in(const Sums& sums, const Operand& operand) {
  if (operand.kind == Operand::Kind::constant) return Sum{.value = static_cast<int32_t>(operand.bits)};
  const auto found = operand.kind == Operand::Kind::sgpr ? sums.in_sgprs.find(operand.index) : sums.in_sgprs.end();
  return found != sums.in_sgprs.end() ? std::optional(found->second) : std::nullopt;
}

class PcFollower {
 public:
  PcFollower(const Processor& processor, std::span<const std::byte> code, const Instruction& getpc,
             const std::function<bool(uint64_t)>& is_code, Budget& budget)
      : processor_(processor), code_(code), getpc_(getpc), is_code_(is_code), budget_(budget) {}

  PcUses run() {
    arrive(getpc_.next_address(), {{{getpc_.dst.index, {Sum::Base::pc}}}});
    while (!pending_.empty() && uses_.is_complete) {
      const uint64_t start = pending_.extract(pending_.begin()).value();
      walk(start, at_starts_[start]);
    }
    for (PcOffset& offset : uses_.offsets) {
      if (offset.holder && holders_with_other_uses_.contains(offset.holder->address)) offset.holder.reset();
    }
    return std::move(uses_);
  }

 private:
  static constexpr unsigned most_instructions = 1 << 16;
  static constexpr uint64_t work_per_instruction = 128, bytes_per_sum = 128;

  uint64_t target_of(const Sum& sum) const { return getpc_.next_address() + sum.value; }

  /// A constant matters once an address rests on it, since it cannot be rewritten if the code has another use for it.
  bool matters(const Sum& sum) const {
    return sum.base != Sum::Base::zero || (sum.holder && holders_.contains(sum.holder->address));
  }

  /// Where paths meet, a constant must be the same on all, and an address may come from any.
  void arrive(uint64_t address, const Sums& sums) {
    const auto [entry, is_new] = at_starts_.try_emplace(address, sums);
    if (is_new) memory_.add(bytes_per_sum * (1 + sums.in_sgprs.size()));
    Sums joined = entry->second;
    if (joined.scc != sums.scc) joined.scc.reset();
    if (joined.carry_of != sums.carry_of) joined.carry_of.reset();
    std::erase_if(joined.in_sgprs, [&](const auto& each) {
      const auto other = sums.in_sgprs.find(each.first);
      return each.second.base == Sum::Base::zero && (other == sums.in_sgprs.end() || other->second != each.second);
    });
    for (const auto& [number, sum] : sums.in_sgprs) {
      if (sum.base == Sum::Base::zero) continue;
      const Sum& known = joined.in_sgprs.try_emplace(number, sum).first->second;
      if (known != sum && (known.base == Sum::Base::pc || sum.base == Sum::Base::pc)) uses_.is_complete = false;
    }
    if (std::exchange(entry->second, joined) != joined || is_new) pending_.insert(address);
  }

  void walk(uint64_t address, Sums sums) {
    const auto holds = [&](auto test) {
      return std::ranges::any_of(sums.in_sgprs, [&](const auto& each) { return test(each.second); });
    };
    while (address < code_.size() && holds([&](const Sum& sum) { return matters(sum); })) {
      if (++instruction_count_ > most_instructions) {
        if (holds([](const Sum& sum) { return sum.base == Sum::Base::pc; })) uses_.is_complete = false;
        return;
      }
      budget_.spend_work(work_per_instruction);
      const auto instruction = isa::decode(processor_, code_.subspan(address), address);
      if (!instruction) return;
      if (instruction->opcode->flow != Flow::next) return leave(*instruction, sums);
      step(*instruction, sums);
      address = instruction->next_address();
    }
  }

  /// A call is taken to come back with the registers that it does not name.
  void leave(const Instruction& instruction, Sums& sums) {
    const Flow flow = instruction.opcode->flow;
    const Operand& source = instruction.src[flow == Flow::fork ? 1 : 0];
    const std::optional<Sum> target = sum_in(sums, source);
    const bool has_target = target && target->base != Sum::Base::zero;
    if (has_target) {
      end_sum(sums, source.index);
      sums.in_sgprs.erase(source.index);
    }
    forget(sums, analysis::summarise(processor_, instruction));
    std::optional<bool> is_taken;
    if (instruction.has(Trait::branches_on_scc) && sums.scc) {
      is_taken = sums.scc == instruction.has(Trait::taken_if_set);
    }
    if (flow != Flow::call && instruction.has(Trait::branches) && is_taken != false) {
      arrive(instruction.branch_target(), sums);
    }
    if (flow != Flow::call && has_target) arrive(target_of(*target), sums);
    if (isa::falls_through(flow) && is_taken != true) {
      arrive(instruction.next_address(), sums);
    }
  }

  void end_sum(Sums& sums, unsigned number, std::optional<uint64_t> high_holder = {}) {
    const auto found = sums.in_sgprs.find(number);
    if (found == sums.in_sgprs.end() || found->second.base != Sum::Base::pc) return;
    Sum& sum = found->second;
    note({getpc_.address, getpc_.next_address(), target_of(sum), sum.holder, high_holder});
    sum.base = Sum::Base::address;
    if (!is_code_(target_of(sum))) sums.in_sgprs.erase(found);
  }

  void note(const PcOffset& offset) {
    budget_.spend_work(uses_.offsets.size());
    if (std::ranges::count(uses_.offsets, offset) == 0) uses_.offsets.push_back(offset);
    if (offset.holder) holders_.insert(offset.holder->address);
  }

  /// A literal holds the distance if there is one. An inline constant does only where it is added to the address.
  static std::optional<PcOffset::Holder> holder_in(const Instruction& instruction, bool has_pc, bool subtracts) {
    if (instruction.encoding == isa::Encoding::sopk) return std::nullopt;
    const auto* source = std::ranges::find_if(instruction.src, is_literal);
    if (source == instruction.src.end() && has_pc) {
      source = std::ranges::find(instruction.src, Operand::Kind::constant, &Operand::kind);
    }
    if (source == instruction.src.end()) return std::nullopt;
    return PcOffset::Holder{instruction.address, static_cast<int32_t>(source->bits), is_literal(*source),
                            subtracts && source == &instruction.src[1]};
  }

  static std::optional<Sum> sum_made_by(const Instruction& instruction, const Sums& sums) {
    const std::string_view name = instruction.name();
    std::optional<Sum> left = sum_in(sums, instruction.src[0]), right = sum_in(sums, instruction.src[1]);
    if (left && instruction.has(Trait::scalar_move)) {
      if (!left->holder && instruction.dst.dwords == 1) left->holder = holder_in(instruction, false, false);
      return left;
    }
    if (left && name == "s_abs_i32" && left->base == Sum::Base::zero) return left->value < 0 ? left->negated() : *left;
    if (instruction.has(Trait::scalar) && instruction.has(Trait::selects, Trait::conditional_move)) {
      const auto is = [](const std::optional<Sum>& sum, Sum::Base base) { return sum && sum->base == base; };
      if (is(left, Sum::Base::pc) || is(right, Sum::Base::pc)) return std::nullopt;
      return is(left, Sum::Base::address) ? left : is(right, Sum::Base::address) ? right : std::nullopt;
    }
    const bool subtracts = name == "s_sub_u32" || name == "s_sub_i32";
    if (!left || !right || !(subtracts || name == "s_add_u32" || name == "s_add_i32")) return std::nullopt;
    if (subtracts) right = right->negated();
    if (!subtracts && right->base != Sum::Base::zero) std::swap(left, right);
    if (left->base == Sum::Base::address || right->base != Sum::Base::zero) return std::nullopt;
    Sum sum{left->base, left->value + right->value};
    for (const auto& holder :
         {left->holder, right->holder, holder_in(instruction, sum.base == Sum::Base::pc, subtracts)}) {
      if (holder && (!sum.holder || (holder->is_literal && !sum.holder->is_literal))) sum.holder = holder;
    }
    return sum;
  }

  /// Takes note of a register that is read by an instruction that makes no sum of it.
  void read(const Instruction& instruction, unsigned number, const Sum& sum) {
    if (sum.base == Sum::Base::zero) {
      const bool tests_it = instruction.has(Trait::scalar) && instruction.has(Trait::compares);
      if (sum.holder && !tests_it) holders_with_other_uses_.insert(sum.holder->address);
    } else if (instruction.has(Trait::scalar_load) && instruction.sbase.index == number) {
      if (sum.base == Sum::Base::pc && !sum.holder && !instruction.soffset) {
        note({getpc_.address, getpc_.next_address(), target_of(sum) + instruction.offset});
      } else if (sum.base == Sum::Base::pc || instruction.offset != 0 || instruction.soffset) {
        uses_.is_complete = false;
      }
    } else if (sum.base == Sum::Base::pc || instruction.has(Trait::combines_arithmetically)) {
      uses_.is_complete = false;
    }
  }

  static void forget(Sums& sums, const analysis::Step& step) {
    for (const analysis::Range written : step.writes) {
      sums.in_sgprs.erase(sums.in_sgprs.lower_bound(written.first), sums.in_sgprs.lower_bound(written.end));
    }
  }

  void step(const Instruction& instruction, Sums& sums) {
    const std::string_view name = instruction.name();
    if (sums.carry_of && (name == "s_addc_u32" || name == "s_subb_u32")) {
      const bool adds_literal = name == "s_addc_u32" && std::ranges::any_of(instruction.src, is_literal);
      end_sum(sums, *sums.carry_of, adds_literal ? std::optional(instruction.address) : std::nullopt);
    }
    const analysis::Step summary = analysis::summarise(processor_, instruction);
    const std::optional<Sum> result = sum_made_by(instruction, sums);
    for (const auto& [number, sum] : sums.in_sgprs) {
      if (!result && summary.reads_from(analysis::range(number))) read(instruction, number, sum);
    }
    if (instruction.has(Trait::writes_scc)) {
      const auto left = sum_in(sums, instruction.src[0]), right = sum_in(sums, instruction.src[1]);
      const bool is_known = instruction.has(Trait::compares) && instruction.src[0].dwords == 1 && left && right &&
                            left->base == Sum::Base::zero && right->base == Sum::Base::zero;
      sums.scc = is_known ? std::optional(isa::compare(*instruction.opcode, left->value, right->value)) : std::nullopt;
      sums.carry_of = result ? std::optional<unsigned>(instruction.dst.index) : std::nullopt;
    }
    forget(sums, summary);
    if (result) sums.in_sgprs[instruction.dst.index] = *result;
  }

  const Processor& processor_;
  std::span<const std::byte> code_;
  const Instruction& getpc_;
  const std::function<bool(uint64_t)>& is_code_;
  Budget& budget_;
  Claim memory_{budget_};
  std::map<uint64_t, Sums> at_starts_;
  std::set<uint64_t> pending_;
  std::set<uint64_t> holders_, holders_with_other_uses_;
  unsigned instruction_count_ = 0;
  PcUses uses_;
};

}  // namespace

PcUses find_pc_uses(const Processor& processor, std::span<const std::byte> code, const Instruction& getpc,
                    const std::function<bool(uint64_t)>& is_code, Budget& budget) {
  return PcFollower(processor, code, getpc, is_code, budget).run();
}

}  // namespace gcnkit::dis
