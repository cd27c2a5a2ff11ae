#include "asm/assembler/short_form/translator.hpp"

#include <algorithm>
#include <list>

namespace gcnkit::as {

bool Translator::run() {
  const auto start = static_cast<uint32_t>(pass_.here().number);
  if (!translate()) return false;
  if (!has_generated_) return true;
  pass_.memory.add(2 * sizeof(Translation));
  pass_.kernel->translations.push_back({{pass_.section_index, start, static_cast<uint32_t>(pass_.here().number)},
                                        pass_.reader.place(),
                                        swaps_operands_ || vector_instructions_ > (name_.starts_with("v_") ? 1 : 0)});
  return true;
}

size_t Translator::split() {
  const Tokens tokens = statement_.tokens;
  size_t start = 0;
  size_t end = 0;
  for (; end < tokens.size(); ++end) {
    const bool is_call = end + 1 < tokens.size() && tokens[end + 1].is('(');
    if (tokens[end].kind == Token::Kind::word && !is_call && tokens[end].word != "off") break;
    if (!tokens[end].is(',')) continue;
    if (end > start) operands_.push_back(tokens.subspan(start, end - start));
    start = end + 1;
  }
  if (end > start) operands_.push_back(tokens.subspan(start, end - start));
  modifier_tokens_ = tokens.subspan(end);
  std::vector<Token> rest(tokens.begin() + end, tokens.end());
  const auto offset = std::ranges::find(rest, "offset", &Token::word);
  if (rest.end() - offset >= 3 && offset[2].kind == Token::Kind::integer) {
    offset_ = offset[2].value;
    offset_at_ = offset[2].source;
    rest.erase(offset, offset + 3);
  }
  const auto others = std::ranges::find_if_not(rest, &Token::is_addressing_mode);
  addressing_ = spell({rest.begin(), others});
  modifiers_ = spell({others, rest.end()});
  return operands_.size();
}

std::string Translator::operand(size_t index) const {
  std::vector<Token> quoted(operands_[index].begin(), operands_[index].end());
  std::list<std::string> words;
  for (Token& token : quoted) {
    if (token.reg) token = {.kind = Token::Kind::word, .word = words.emplace_back(spell_generated(token.reg))};
  }
  return spell(quoted);
}

std::string Translator::operands_with(size_t place, Register other, size_t count) const {
  std::vector<std::string> operands(count);
  for (size_t index = 0; index < count; ++index) {
    operands[index] = index == place ? spell_generated(other) : operand(index);
  }
  return fmt::to_string(fmt::join(operands, ", "));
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
  fail(at, fmt::format("{} {}", pass_.processor().name, reason));
}

}  // namespace gcnkit::as
