#include "tests/emulator/instructions/alu_check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/isa/decode.hpp"
#include "asm/isa/form.hpp"

namespace gcnkit::test {
namespace {

using isa::Field;
using isa::Opcode;
using isa::Slot;

constexpr uint32_t old_result = 0xcafecafe;

/// The longest plain form, which takes the most modifiers.
const isa::Form& form_of(std::string_view name, const std::string& target) {
  const isa::Form* best = nullptr;
  for (const isa::Form* form : isa::forms(*Target::parse(target).processor)) {
    if (isa::opcodes()[form->opcode].name != name || form->suffix > isa::Suffix::e64) continue;
    if (best == nullptr || form->size > best->size) best = form;
  }
  return *best;
}

std::string registers(char file, unsigned first, unsigned count) {
  return fmt::format("{}[{}:{}]", file, first, first + count - 1);
}

/// Vector operands hold an example a lane. Scalar ones take the examples in turn, from and to that lane.
class Operands {
 public:
  Operands(const isa::Form& form, unsigned lane) : opcode_(isa::opcodes()[form.opcode]), lane_(lane) {
    const auto fields = form.fields();
    const auto result = std::ranges::find(fields, Slot::dst, &Field::slot);
    if (result != fields.end()) result_dwords_ = result->dwords;
    if (result_dwords_ != 0) texts.push_back(registers(file(), 32, result_dwords_));
    const bool has_mask = std::ranges::count(fields, Slot::mask_dst, &Field::slot) != 0;
    if (has_mask) texts.emplace_back("vcc");
    for (const Field& field : fields) {
      if (field.slot >= Slot::src0) add_source(field, result != fields.end() && field.shift == result->shift);
    }
    if (opcode_.has(Trait::reads_vcc)) before += fmt::format("v_cmp_ne_u32 vcc, 0, v{}\n", next_input_++);
    if (opcode_.has(Trait::reads_scc)) {
      before += fmt::format("v_readlane_b32 s30, v{}, {}\ns_cmp_lg_u32 s30, 0\n", next_input_++, lane);
    }
    if (!is_accumulated_) fetch(32, next_input_, result_dwords_);
    inputs = next_input_ - 16 + (is_accumulated_ ? 0 : result_dwords_);
    collect(has_mask);
  }

  bool is_scalar() const { return opcode_.name.starts_with("s_"); }

  std::string before, after;
  std::vector<std::string> texts;
  unsigned inputs = 0;

 private:
  char file() const { return is_scalar() ? 's' : 'v'; }

  void fetch(unsigned to, unsigned from, unsigned count) {
    for (unsigned i = 0; i < count; ++i) {
      before += is_scalar() ? fmt::format("v_readlane_b32 s{}, v{}, {}\n", to + i, from + i, lane_)
                            : fmt::format("v_mov_b32 v{}, v{}\n", to + i, from + i);
    }
  }

  void add_source(const Field& field, bool is_result) {
    if (!is_scalar() && (field.accepts & Field::vgpr) == 0) {
      before += fmt::format("v_cmp_ne_u32 s[30:31], 0, v{}\n", next_input_++);
      texts.emplace_back("s[30:31]");
      return;
    }
    const unsigned first = is_result ? 32 : 4 * texts.size() + (is_scalar() ? 4 : 64);
    fetch(first, next_input_, field.dwords);
    next_input_ += field.dwords;
    is_accumulated_ |= is_result;
    if (!is_result) texts.push_back(registers(file(), first, field.dwords));
  }

  void collect(bool has_mask) {
    if (has_mask) after += fmt::format("v_cndmask_b32 v{}, 0, 1, vcc\n", 32 + result_dwords_);
    if (opcode_.has(Trait::writes_exec) && has_mask) {  // the answer is 2 where EXEC and the mask differ
      after = "s_xor_b64 s[30:31], vcc, exec\ns_mov_b64 exec, -1\n" + after + "v_cndmask_b32 v32, v32, 2, s[30:31]\n";
    }
    if (!is_scalar()) return;
    unsigned count = result_dwords_;
    if (opcode_.has(Trait::writes_scc)) after += fmt::format("s_cselect_b32 s{}, 1, 0\n", 32 + count++);
    for (unsigned i = 0; i < count; ++i) after += fmt::format("v_writelane_b32 v{0}, s{0}, {1}\n", 32 + i, lane_);
  }

  const Opcode& opcode_;
  unsigned lane_;
  unsigned result_dwords_ = 0;
  unsigned next_input_ = 16;
  bool is_accumulated_ = false;
};

}  // namespace

Check alu_check(const std::string& text, const std::vector<Example>& examples, const std::string& settings,
                std::string target) {
  const std::string name = text.substr(0, text.find(' '));
  if (target.empty()) target = target_with(name);
  const isa::Form& form = form_of(name, target);
  const Operands first(form, 0);
  std::string code = "; " + text + "\n";
  for (unsigned lane = 0; lane < (first.is_scalar() ? examples.size() : 1); ++lane) {
    const Operands operands(form, lane);
    code += fmt::format("{}{} {}{}\n{}", operands.before, isa::opcodes()[form.opcode].mnemonic,
                        fmt::join(operands.texts, ", "), text.substr(name.size()), operands.after);
  }
  const auto expected = [examples, is_scalar = first.is_scalar()](unsigned lane) {
    return is_scalar && lane >= examples.size() ? Expectations() : examples[lane % examples.size()].outputs;
  };
  const auto inputs = [examples, count = first.inputs](unsigned lane) {
    Words words = examples[lane % examples.size()].inputs;
    words.resize(count, old_result);
    return words;
  };
  return {target, code, expected, inputs, settings};
}

}  // namespace gcnkit::test
