#include "asm/assembler/short_form/translator.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "asm/isa/decode.hpp"

namespace gcnkit::as {
namespace {

/// A hardware register that is given by its number counts as MODE.
bool may_name_mode(const Statement& statement) {
  return std::ranges::none_of(statement.tokens, [](const Token& token) {
    return token.word.starts_with("HW_REG_") && token.word != "HW_REG_MODE";
  });
}

}  // namespace

bool needs_translations(const Processor& processor) {
  // A processor with these has gfx9's instructions and their meanings. Asking once saves asking for each statement.
  using enum Feature;
  constexpr Feature assumed[] = {flat_segments,       smem_signed_offset, wide_vmcnt,    packed_d16, swizzle_modes,
                                 mac_keeps_high_half, wide_trigonometry,  min_max_flush, unfused_mad};
  return has(processor, Erratum::inexact_fract_and_frexp) ||
         !std::ranges::all_of(assumed, [&](Feature each) { return has(processor, each); });
}

bool translate(Sweep& sweep, const Statement& statement) {
  ShortKernel* kernel = sweep.kernel();
  if (kernel == nullptr) return false;
  kernel->found.sets_mode |= statement.has(Trait::sets_hardware_register) && may_name_mode(statement);
  if (!kernel->settings.translates) return false;
  if (statement.has(Trait::buffer, Trait::flat, Trait::global, Trait::scratch) && translate_caches(sweep, statement)) {
    return true;
  }
  if (statement.has(Trait::scratch, Trait::scalar_load) && translate_errata(sweep, statement)) return true;
  if (!kernel->target_needs_translations) return false;
  if (statement.has(Trait::vector_alu)) return translate_vector(sweep, statement);
  return statement.has(Trait::scalar) ? translate_scalar(sweep, statement) : translate_memory(sweep, statement);
}

bool Translator::run() {
  const isa::Opcode* same = local(*statement_.opcode);
  if (same != nullptr && same->mnemonic != name_ && same->name == name_) return rename(same->mnemonic);
  const auto start = static_cast<uint32_t>(sweep_.here().number);
  if (!translate()) return false;
  if (!has_generated_) return true;
  sweep_.memory.add(2 * sizeof(TranslatedCode));
  sweep_.kernel()->translations.push_back(
      {{sweep_.sections.index(), start, static_cast<uint32_t>(sweep_.here().number)},
       sweep_.reader.place(),
       swaps_operands_ || vector_instructions_ > (statement_.has(Trait::vector_alu) ? 1 : 0)});
  return true;
}

const isa::Opcode* Translator::local(const isa::Opcode& opcode) const {
  std::vector<const isa::Opcode*>& table = sweep_.session.local_opcodes;
  if (table.empty()) {
    table.resize(isa::opcodes().size());
    for (const isa::Opcode* each : isa::opcodes(sweep_.processor())) {
      // A load into LDS shares its name with the plain load, which is the one that the name means.
      const isa::Opcode*& entry = table[isa::find_opcode(each->name).index];
      if (entry == nullptr || each->mnemonic == each->name) entry = each;
    }
  }
  return opcode.name.empty() ? nullptr : table[opcode.index];
}

size_t Translator::split() {
  const std::span<const Token> tokens = statement_.tokens;
  size_t start = 0;
  size_t end = 0;
  for (; end < tokens.size(); ++end) {
    const bool is_call = end + 1 < tokens.size() && tokens[end + 1].is('(');
    if (tokens[end].kind == Token::Kind::word && !is_call && tokens[end].word != "off") break;
    if (!tokens[end].is(',')) continue;
    if (end > start) operands_.emplace_back(tokens.subspan(start, end - start));
    start = end + 1;
  }
  if (end > start) operands_.emplace_back(tokens.subspan(start, end - start));
  std::vector<Token> rest(tokens.begin() + end, tokens.end());
  const auto offset = std::ranges::find(rest, "offset", &Token::word);
  if (rest.end() - offset >= 3 && offset[2].kind == Token::Kind::integer) {
    offset_ = offset[2].value;
    offset_at_ = offset[2].source;
    rest.erase(offset, offset + 3);
  }
  const auto others = std::ranges::find_if_not(rest, &Token::is_addressing_mode);
  addressing_ = Tokens({rest.begin(), others});
  modifiers_ = Tokens({others, rest.end()});
  return operands_.size();
}

std::vector<Tokens> Translator::operands_with(size_t place, Register other, size_t count) const {
  std::vector<Tokens> operands(operands_.begin(), operands_.begin() + count);
  operands[place] = other;
  return operands;
}

Register Translator::vgprs(size_t index, unsigned count) const {
  if (reg(index).file != RegisterFile::vgpr || (count != 0 && reg(index).count != count)) {
    fail(operands_[index][0].source, count > 1 ? fmt::format("expected {} VGPRs", count) : "expected a VGPR");
  }
  return reg(index);
}

void Translator::check_offset(int64_t low, int64_t high) const {
  if (offset_ < low || offset_ > high) {
    fail(offset_at_, fmt::format("this offset must be from {} to {}, not {}", low, high, offset_));
  }
}

void Translator::refuse(std::string_view reason, const char* at) const {
  fail(at, fmt::format("{} {}", sweep_.processor().name, reason));
}

bool Translator::rename(std::string_view name) {
  sweep_.emitter.emit({fmt::format("{}{}", name, suffix()), statement_.tokens});
  return true;
}

bool Translator::code(std::string_view mnemonic, const std::vector<Tokens>& operands,
                      const std::vector<Tokens>& modifiers) {
  const Statement statement = make_statement(mnemonic, operands, modifiers);
  has_generated_ = true;
  vector_instructions_ += statement.has(Trait::vector_alu) ? 1 : 0;
  sweep_.emitter.emit(statement);
  return true;
}

bool Translator::with_carry(std::string_view name, const Tokens& result, const Tokens& a, const Tokens& b,
                            const Tokens& modifiers) {
  return code(fmt::format("{}_e64", local(isa::find_opcode(name))->mnemonic), {result, pair(), a, b}, {modifiers});
}

Register Translator::in_sgpr(const Tokens& value) {
  code("s_mov_b32", {pair().part(0), value});
  return pair().part(0);
}

void Translator::copy(Register to, Register from) {
  for (unsigned index = 0; index < to.count; ++index) code("v_mov_b32", {to.part(index), from.part(index)});
}

}  // namespace gcnkit::as
