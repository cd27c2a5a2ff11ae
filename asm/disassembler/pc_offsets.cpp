// Compilers add a literal to each half of the address. Hand-written code often works the offset out in another
// register first, and subtracts its absolute value to go backwards. So the low halves are followed as sums.
#include "asm/disassembler/pc_offsets.hpp"

#include <map>

#include "asm/disassembler/instruction_text.hpp"
#include "asm/isa/decode.hpp"

namespace gcnkit::dis {
namespace {

using isa::Instruction;
using isa::Operand;

/// The sum of `value`, which includes `sign` times a literal, and perhaps of the address that s_getpc_b64 gave.
struct Sum {
  Sum negated() const { return {-value, -sign, literal, holder}; }

  int64_t value = 0;
  int sign = 0;
  int32_t literal = 0;
  uint64_t holder = 0;
  bool has_pc = false;
};

using Sums = std::map<unsigned, Sum>;

std::optional<Sum> sum_in(const Sums& sums, const Instruction& instruction, const Operand& operand) {
  if (operand.kind == Operand::Kind::constant) {
    const auto value = static_cast<int32_t>(operand.bits);
    return is_literal(operand) && instruction.size == 8 ? Sum{value, 1, value, instruction.address} : Sum{value};
  }
  const auto found = operand.kind == Operand::Kind::sgpr ? sums.find(operand.index) : sums.end();
  return found != sums.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Sum> sum_made_by(const Sums& sums, const Instruction& instruction) {
  const std::string_view name = instruction.name();
  const auto left = sum_in(sums, instruction, instruction.src[0]);
  if (!left || name == "s_mov_b32") return left;
  if (name == "s_abs_i32" && !left->has_pc) return left->value < 0 ? left->negated() : *left;
  auto right = sum_in(sums, instruction, instruction.src[1]);
  const bool subtracts = name == "s_sub_u32" || name == "s_sub_i32";
  if (!right || !(subtracts || name == "s_add_u32" || name == "s_add_i32")) return std::nullopt;
  if ((right->has_pc && (subtracts || left->has_pc)) || (left->sign != 0 && right->sign != 0)) return std::nullopt;
  if (subtracts) right = right->negated();
  Sum sum = left->sign != 0 ? *left : *right;
  sum.value = left->value + right->value;
  sum.has_pc = left->has_pc || right->has_pc;
  return sum;
}

}  // namespace

std::optional<PcOffset> offset_from_pc(const Processor& processor, std::span<const std::byte> code,
                                       const Instruction& getpc) {
  constexpr unsigned most_instructions = 12;
  Sums sums{{getpc.dst.index, {.has_pc = true}}};
  std::optional<Sum> address;
  uint64_t next = getpc.next_address();
  for (unsigned count = 0; count < most_instructions; ++count) {
    const auto instruction = isa::decode(processor, code.subspan(next), next);
    if (!instruction || instruction->opcode->flow != isa::Flow::next) break;
    next = instruction->next_address();
    // The carry into the high half ends the sum.
    const std::string_view name = instruction->name();
    if (address && (name == "s_addc_u32" || name == "s_subb_u32") && instruction->src[0].index == getpc.dst.index + 1) {
      PcOffset offset{getpc.next_address() + address->value, address->holder, address->sign < 0,
                      static_cast<int32_t>(address->literal - address->sign * address->value)};
      if (name == "s_addc_u32" && is_literal(instruction->src[1])) offset.high_holder = instruction->address;
      return offset;
    }
    const std::optional<Sum> sum = sum_made_by(sums, *instruction);
    for (const Operand& result : {instruction->dst, instruction->mask_dst}) {
      if (result.kind != Operand::Kind::sgpr) continue;
      sums.erase(sums.lower_bound(result.index), sums.lower_bound(result.index + result.dwords));
    }
    if (!sum) continue;
    sums[instruction->dst.index] = *sum;
    if (sum->has_pc && sum->sign != 0) address = sum;
  }
  return std::nullopt;
}

}  // namespace gcnkit::dis
