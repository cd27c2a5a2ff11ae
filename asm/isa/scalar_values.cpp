#include "asm/isa/scalar_values.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>
#include <utility>

namespace gcnkit::isa {
namespace {

using Value = ScalarValues::Value;
using Choices = ScalarValues::Choices;
using Escaped = ScalarValues::Escaped;

/// A register that has more values of one origin is taken for a counter, so that loops settle.
constexpr long most_of_one_origin = 8;

bool is_constant(const Value& value) { return value.kind == Value::Kind::constant; }

void let_go(const Value& value, Escaped& escaped) {
  if (value.kind == Value::Kind::address) escaped.insert(value.bits);
}

void admit(Choices& choices, Value value, Escaped& escaped) {
  const auto is_kin = [&](const Value& each) { return each.is_akin_to(value); };
  if (std::ranges::binary_search(choices, value)) return;
  if (std::ranges::count_if(choices, is_kin) >= most_of_one_origin) {
    let_go(value, escaped);
    value = {};
  }
  const auto place = std::ranges::lower_bound(choices, value);
  if (place == choices.end() || *place != value) choices.insert(place, value);
  if (choices.front().kind == Value::Kind::unknown) std::erase_if(choices, is_constant);
}

std::optional<Value> sum(Value left, Value right) {
  if (is_constant(left)) std::swap(left, right);
  return is_constant(right) ? std::optional(Value{left.kind, left.origin, left.bits + right.bits}) : std::nullopt;
}

std::optional<Value> difference(Value left, Value right) {
  return is_constant(right) ? sum(left, {right.kind, 0, -right.bits}) : std::nullopt;
}

template <auto operation>
std::optional<Value> of_constants(Value left, Value right) {
  if (!is_constant(left) || !is_constant(right)) return std::nullopt;
  return Value{left.kind, 0, operation(left.bits, right.bits)};
}

constexpr uint32_t product(uint32_t left, uint32_t right) { return left * right; }
constexpr uint32_t shifted(uint32_t left, uint32_t right) { return left << right % 32; }
constexpr uint32_t magnitude(uint32_t value, uint32_t) { return static_cast<int32_t>(value) < 0 ? -value : value; }

constexpr std::pair<std::string_view, std::optional<Value> (*)(Value, Value)> arithmetic[] = {
    {"s_add_u32", sum},
    {"s_add_i32", sum},
    {"s_addk_i32", sum},
    {"s_sub_u32", difference},
    {"s_sub_i32", difference},
    {"s_mul_i32", of_constants<product>},
    {"s_lshl_b32", of_constants<shifted>},
    {"s_abs_i32", of_constants<magnitude>},
};

}  // namespace

bool compare(const Opcode& opcode, uint32_t left, uint32_t right) {
  const auto order = opcode.has(Trait::signed_integers) ? int32_t(left) <=> int32_t(right) : left <=> right;
  return opcode.has(std::is_eq(order)   ? Trait::holds_if_equal
                    : std::is_lt(order) ? Trait::holds_if_less
                                        : Trait::holds_if_greater);
}

Choices ScalarValues::at(unsigned number) const {
  const auto found = registers_.find(number);
  return found == registers_.end() ? Choices(1) : found->second;
}

Choices ScalarValues::in(const Operand& operand) const {
  if (operand.kind == Operand::Kind::sgpr) return at(operand.index);
  if (operand.kind == Operand::Kind::special) return Choices(1);
  return {{Value::Kind::constant, 0, static_cast<uint32_t>(operand.bits)}};
}

std::vector<Value> ScalarValues::addresses() const {
  std::vector<Value> all;
  for (const auto& [number, choices] : registers_) {
    std::ranges::copy_if(choices, std::back_inserter(all),
                         [](Value each) { return each.kind == Value::Kind::address; });
  }
  return all;
}

void ScalarValues::put(unsigned number, Choices choices) {
  // M0 and EXEC change without being named.
  if (number >= reg::m0 || choices == Choices(1)) {
    registers_.erase(number);
  } else {
    registers_[number] = std::move(choices);
  }
}

/// Returns nothing for an instruction that is not followed.
std::optional<Choices> ScalarValues::result_of(const Instruction& instruction, unsigned half, Escaped& escaped) const {
  const auto source = [&](unsigned i) {
    const Operand& operand = instruction.src[i];
    return half == 0 ? in(operand) : operand.kind == Operand::Kind::sgpr ? at(operand.index + half) : Choices(1);
  };
  if (instruction.has(Trait::gets_pc) || instruction.opcode->flow == Flow::call) {
    return Choices{half == 0 ? Value::address_of(instruction.next_address()) : Value()};
  }
  if (instruction.has(Trait::scalar_move)) return source(0);
  if (instruction.has(Trait::selects, Trait::conditional_move)) {
    Choices either = source(0);
    const Choices otherwise = instruction.has(Trait::selects) ? source(1) : at(instruction.dst.index + half);
    if (scc_) return *scc_ ? either : otherwise;
    for (const Value& value : otherwise) admit(either, value, escaped);
    return either;
  }
  const auto* row = std::ranges::find(arithmetic, instruction.name(), [](const auto& each) { return each.first; });
  if (row == std::end(arithmetic)) return std::nullopt;
  Choices results;
  for (const Value& left : source(0)) {
    for (const Value& right : source(1)) {
      const auto result = row->second(left, right);
      admit(results, result.value_or(Value()), escaped);
      if (result) continue;
      let_go(left, escaped);
      let_go(right, escaped);
    }
  }
  return results;
}

std::optional<bool> ScalarValues::outcome_of(const Instruction& instruction) const {
  if (!instruction.has(Trait::compares) || instruction.src[0].dwords > 1) return std::nullopt;
  const Choices left = in(instruction.src[0]), right = in(instruction.src[1]);
  if (left.size() != 1 || right.size() != 1 || !is_constant(left[0]) || !is_constant(right[0])) return std::nullopt;
  return compare(*instruction.opcode, left[0].bits, right[0].bits);
}

/// An address that is used as data is most likely that of data, and is not worth carrying further.
void ScalarValues::release(const Operand& operand, Escaped& escaped) {
  for (unsigned i = 0; operand.kind == Operand::Kind::sgpr && i < operand.dwords; ++i) {
    const auto found = registers_.find(operand.index + i);
    if (found == registers_.end()) continue;
    for (const Value& value : found->second) let_go(value, escaped);
    if (std::ranges::count(found->second, Value::Kind::address, &Value::kind) != 0) registers_.erase(found);
  }
}

void ScalarValues::step(const Instruction& instruction, Escaped& escaped) {
  const Operand& result = instruction.dst;
  const bool is_scalar = instruction.encoding <= Encoding::sopp;
  const Flow flow = instruction.opcode->flow;
  if (flow == Flow::fork || flow == Flow::join ||
      (is_scalar && instruction.has(Trait::relative_source, Trait::relative_result))) {
    return forget_all(escaped);
  }
  std::array<std::optional<Choices>, 2> halves;
  for (unsigned i = 0; is_scalar && result.index < reg::m0 && i < result.dwords; ++i) {
    halves[i] = result_of(instruction, i, escaped);
  }
  if (instruction.has(Trait::writes_scc)) scc_ = outcome_of(instruction);
  if (!halves[0] && flow == Flow::next && !registers_.empty()) {
    for (const Operand& source : instruction.src) release(source, escaped);
    release(instruction.sbase, escaped);
    release(instruction.data[0], escaped);
  }
  for (const Operand& written : {result, instruction.mask_dst}) {
    if (written.kind != Operand::Kind::sgpr) continue;
    registers_.erase(registers_.lower_bound(written.index), registers_.lower_bound(written.index + written.dwords));
  }
  for (unsigned i = 0; i < halves.size() && halves[i]; ++i) put(result.index + i, std::move(*halves[i]));
}

bool ScalarValues::merge(const ScalarValues& other, Escaped& escaped) {
  bool grew = scc_ && scc_ != other.scc_;
  if (grew) scc_.reset();
  std::set<unsigned> numbers;
  for (const auto* each : {&std::as_const(registers_), &other.registers_}) {
    for (const auto& [number, choices] : *each) numbers.insert(number);
  }
  for (const unsigned number : numbers) {
    const Choices before = at(number);
    Choices after = before;
    for (const Value& value : other.at(number)) {
      admit(after, value.kind == Value::Kind::unknown ? Value() : value, escaped);
    }
    grew |= after != before;
    put(number, std::move(after));
  }
  return grew;
}

void ScalarValues::forget_all(Escaped& escaped) {
  for (const auto& [number, choices] : registers_) {
    for (const Value& value : choices) let_go(value, escaped);
  }
  *this = {};
}

size_t ScalarValues::size() const {
  size_t count = 0;
  for (const auto& [number, choices] : registers_) count += choices.size();
  return count;
}

}  // namespace gcnkit::isa
