// Splits an instruction's operands into tokens. Registers and expressions are resolved here; the grammar of the
// modifiers is left to LLVM, so their keywords and punctuation pass through.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {
namespace {

struct SpecialRegister {
  std::string_view name;
  bool is_pair = false;  ///< its halves follow it
};

constexpr SpecialRegister special_registers[] = {
    {"vcc", true},
    {"vcc_lo"},
    {"vcc_hi"},
    {"exec", true},
    {"exec_lo"},
    {"exec_hi"},
    {"flat_scratch", true},
    {"flat_scratch_lo"},
    {"flat_scratch_hi"},
    {"xnack_mask", true},
    {"xnack_mask_lo"},
    {"xnack_mask_hi"},
    {"tba", true},
    {"tba_lo"},
    {"tba_hi"},
    {"tma", true},
    {"tma_lo"},
    {"tma_hi"},
    {"m0"},
    {"scc"},
    {"vccz"},
    {"execz"},
    {"lds_direct"},
    {"src_scc"},
    {"src_vccz"},
    {"src_execz"},
    {"src_lds_direct"},
    {"shared_base"},
    {"shared_limit"},
    {"private_base"},
    {"private_limit"},
    {"pops_exiting_wave_id"},
    {"src_shared_base"},
    {"src_shared_limit"},
    {"src_private_base"},
    {"src_private_limit"},
    {"src_pops_exiting_wave_id"},
};

constexpr std::string_view flags[] = {
    "off",
    "glc",
    "slc",
    "tfe",
    "lds",
    "gds",
    "offen",
    "idxen",
    "addr64",
    "clamp",
    "high",
    "row_mirror",
    "row_half_mirror",
    "unorm",
    "da",
    "r128",
    "a16",
    "lwe",
    "d16",
    "done",
    "compr",
    "vm",
    "null",
    "mrtz",
    "p0",
    "p10",
    "p20",
    "noglc",
    "noslc",
    "notfe",
    "nolds",
    "nogds",
    "noclamp",
    "dlc",
    "noscc",
    "nv",
};
constexpr std::string_view numbered_flags[] = {"mrt", "pos", "param", "attr"};

/// Those that wrap an operand, and those that take fields.
constexpr std::string_view operand_functions[] = {"abs", "neg", "sext", "lit"};
constexpr std::string_view field_functions[] = {"vmcnt",       "expcnt", "lgkmcnt", "vmcnt_sat", "expcnt_sat",
                                                "lgkmcnt_sat", "hwreg",  "sendmsg", "swizzle",   "gpr_idx"};

constexpr std::string_view field_constants[] = {
    "BYTE_",        "WORD_",     "DWORD", "UNUSED_", "HW_REG_", "MSG_",   "GS_OP_", "SYSMSG_OP_", "BUF_", "QUAD_PERM",
    "BITMASK_PERM", "BROADCAST", "SWAP",  "REVERSE", "FFT",     "ROTATE", "SRC0",   "SRC1",       "SRC2", "DST",
};

bool equals_folded(std::string_view text, std::string_view lower) {
  return text.size() == lower.size() && std::ranges::equal(text, lower, {}, [](char c) { return to_lower(c); });
}

bool is_one_of(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::any_of(words, [&](std::string_view each) { return equals_folded(word, each); });
}

bool is_flag(std::string_view word) {
  return is_one_of(flags, word) || std::ranges::any_of(numbered_flags, [&](std::string_view prefix) {
           return word.size() > prefix.size() && equals_folded(word.substr(0, prefix.size()), prefix) &&
                  is_digit(word[prefix.size()]);
         });
}

RegisterFile file_named(std::string_view prefix) {
  if (equals_folded(prefix, "v")) return RegisterFile::vgpr;
  if (equals_folded(prefix, "s")) return RegisterFile::sgpr;
  if (equals_folded(prefix, "a") || equals_folded(prefix, "acc")) return RegisterFile::agpr;
  return equals_folded(prefix, "ttmp") ? RegisterFile::ttmp : RegisterFile::none;
}

constexpr uint16_t max_registers = 256;

/// v5, ttmp3 or vcc, in any case.
Register register_named(std::string_view word) {
  size_t digits = word.size();
  while (digits != 0 && is_digit(word[digits - 1])) --digits;
  const RegisterFile file = digits == word.size() ? RegisterFile::none : file_named(word.substr(0, digits));
  if (file != RegisterFile::none) {
    uint16_t index = max_registers;
    std::from_chars(word.begin() + digits, word.end(), index);
    return {file, true, std::min(index, max_registers), 1};
  }
  if (word.size() < 2) return {};
  for (const SpecialRegister& special : special_registers) {
    if (!equals_folded(word, special.name)) continue;
    return {RegisterFile::special, true, static_cast<uint16_t>(&special - special_registers),
            static_cast<uint16_t>(special.is_pair ? 2 : 1)};
  }
  return {};
}

Register parse_index(Pass& pass, Cursor& cursor, Register whole, std::string_view name) {
  if (!cursor.accept('[')) return whole;
  const char* at = cursor.position();
  const int64_t first = integer(pass, cursor);
  const int64_t last = cursor.accept(':') ? integer(pass, cursor) : first;
  cursor.expect(']');
  if (last < first) fail(at, "the first register of a range comes after the last");
  if (first < 0 || last >= whole.count) {
    fail(at, fmt::format("index {} is outside '{}', which has {} register{}", first < 0 ? first : last, name,
                         whole.count, whole.count == 1 ? "" : "s"));
  }
  const bool is_half = whole.file == RegisterFile::special && last - first + 1 < whole.count;
  return whole.part(first + (is_half ? 1 : 0), last - first + 1);
}

/// A short cut for most operands: v5 or s2.
Register plain_register(std::string_view word) {
  if (word.size() < 2 || word.size() > 4 || (word[0] != 'v' && word[0] != 's')) return {};
  uint16_t index = 0;
  for (const char c : word.substr(1)) {
    if (!is_digit(c)) return {};
    index = 10 * index + c - '0';
  }
  return index < max_registers ? Register{word[0] == 'v' ? RegisterFile::vgpr : RegisterFile::sgpr, true, index, 1}
                               : Register{};
}

/// The register that starts with `word`, which has been read.
Register register_after(Pass& pass, Cursor& cursor, std::string_view word, bool generated) {
  if (const Register reg = plain_register(word)) return reg;
  const Register fixed = register_named(word);
  if (fixed.first == max_registers) fail(word, "register index is out of range");
  const bool is_plain = word.front() != 'a' && word.front() == to_lower(word.front());
  if (fixed && (is_plain || generated)) return fixed.count == 1 ? fixed : parse_index(pass, cursor, fixed, word);

  const RegisterFile file = cursor.peek() == '[' ? file_named(word) : RegisterFile::none;
  if (!generated) {
    Symbol& symbol = pass.symbols.find(word);
    // Only a guess that is needed is made, since a wrong one costs a pass.
    const bool is_needed =
        pass.symbols.is_defined(symbol) ||
        (file == RegisterFile::none && !is_flag(word) && !(fixed && pass.processor().has_agprs && word[0] == 'a'));
    const Value value = is_needed ? pass.symbols.read(symbol) : Value{.missing = &symbol};
    if (value.reg) return parse_index(pass, cursor, value.reg, symbol.name);
    if (value.missing == nullptr && file == RegisterFile::none) return {};
  }
  return file == RegisterFile::none ? fixed : parse_index(pass, cursor, {file, true, 0, max_registers}, word);
}

class OperandParser {
 public:
  OperandParser(Pass& pass, Cursor& cursor, Statement& statement, bool generated)
      : pass_(pass), cursor_(cursor), tokens_(statement.tokens), generated_(generated) {}

  std::optional<Value> run() {
    while (!cursor_.done()) {
      at_ = cursor_.at;
      if (const char c = *at_; starts_name(c) && !(c == '.' && is_digit(cursor_.ahead(1)))) {
        word(cursor_.word());
      } else if (c == '"') {
        cursor_.string();
        tokens_.push_back({.kind = Token::Kind::word, .word = {at_, cursor_.at}, .source = at_});
      } else if (is_punctuation(c)) {
        punctuation();
      } else {
        expression();
      }
    }
    return literal_;
  }

 private:
  bool follows(char c) const { return !tokens_.empty() && tokens_.back().is(c); }
  bool in_field() const { return open_fields_ != 0 || follows(':'); }

  bool is_punctuation(char c) {
    if (c == ',' || c == '|' || c == ')' || c == '[' || c == ']' || c == '&' || c == '{' || c == '}') return true;
    if (c != '-') return false;
    // A minus is a modifier before a register or another modifier, and otherwise a sign.
    Cursor lookahead = cursor_;
    ++lookahead.at;
    if (!starts_name(lookahead.peek())) return lookahead.peek() == '|';
    const std::string_view next = lookahead.word();
    if (lookahead.peek() == '(') return is_one_of(operand_functions, next);
    return !in_field() && register_after(pass_, lookahead, next, generated_);
  }

  void punctuation() {
    const char* at = cursor_.position();
    const char c = *cursor_.at++;
    if (c == '|') in_bars_ = !in_bars_;
    if (c == '[' && follows(':')) ++open_fields_;
    if ((c == ']' || c == ')') && open_fields_ != 0) --open_fields_;
    tokens_.push_back({.kind = Token::Kind::punctuation, .value = c, .source = at});
  }

  /// Passes a keyword on, in the case that LLVM wants.
  void keyword(std::string_view text, bool upper) {
    const bool fits = std::ranges::none_of(text, [&](char c) { return upper ? c >= 'a' : c != to_lower(c); });
    // The table of symbols keeps the respelled word alive.
    if (!fits) text = pass_.symbols.global(upper ? upper_case(text) : lower_case(text)).name;
    tokens_.push_back({.kind = Token::Kind::word, .word = text, .source = at_});
  }

  bool is_defined(std::string_view text) const {
    return !generated_ && pass_.symbols.is_defined(pass_.symbols.find(text));
  }

  void word(std::string_view text) {
    const char next = cursor_.peek();
    const bool takes_fields = next == '(' && is_one_of(field_functions, text);
    if (next == ':' || takes_fields || (next == '(' && is_one_of(operand_functions, text))) {
      keyword(text, false);
      punctuation();
      if (takes_fields) ++open_fields_;
      return;
    }
    if (in_field()) {
      const std::string upper = upper_case(text);
      const auto starts = [&](std::string_view prefix) { return upper.starts_with(prefix); };
      if (std::ranges::any_of(field_constants, starts) && !is_defined(text)) return keyword(text, true);
    } else if (const Register reg = register_after(pass_, cursor_, text, generated_)) {
      tokens_.push_back({.kind = Token::Kind::reg, .reg = reg, .source = at_});
      return;
    } else if (is_flag(text) && (next == '\0' || next == ',' || starts_name(next))) {
      // A symbol that is called like a flag is meant only where an operand stands.
      const bool is_operand = (tokens_.empty() || follows(',')) && !(text == "off" && !is_alu());
      if (!is_operand || !is_defined(text)) return keyword(text, false);
    }
    cursor_.at = at_;
    expression();
  }

  bool is_alu() const { return pass_.mnemonic.starts_with("v_") || pass_.mnemonic.starts_with("s_"); }

  void expression() {
    const bool is_offset = follows(':') && tokens_[tokens_.size() - 2].word.starts_with("offset");
    const bool is_operand = !in_field() && !follows('(') && !in_bars_;
    Value value = in_bars_ ? evaluate_primary(pass_, cursor_) : evaluate(pass_, cursor_);
    is_known(pass_, value, at_);
    if (value.is_address() || (value.distance && value.forward && is_operand && !literal_)) {
      if (literal_ || !is_operand) fail(at_, "an address cannot stand here");
      literal_ = value;
      value = {.number = placeholder};
    }
    tokens_.push_back({.kind = value.real ? Token::Kind::real : Token::Kind::integer,
                       .is_operand = is_operand || (is_offset && !value.real),
                       .value = value.number,
                       .source = at_});
  }

  Pass& pass_;
  Cursor& cursor_;
  std::vector<Token>& tokens_;
  bool generated_;
  const char* at_ = nullptr;
  unsigned open_fields_ = 0;
  bool in_bars_ = false;
  std::optional<Value> literal_;
};

}  // namespace

std::string spell(Register reg) {
  if (reg.file == RegisterFile::special) return std::string(special_registers[reg.first].name);
  constexpr std::string_view prefixes[] = {"", "v", "s", "a", "ttmp"};
  const std::string_view prefix = prefixes[static_cast<int>(reg.file)];
  if (reg.count == 1) return std::string(prefix) + std::to_string(reg.first);
  return fmt::format("{}[{}:{}]", prefix, reg.first, reg.first + reg.count - 1);
}

Register parse_register(Pass& pass, Cursor& cursor) {
  if (!starts_name(cursor.peek())) return {};
  Cursor lookahead = cursor;
  const std::string_view word = lookahead.word();
  const Register reg =
      lookahead.peek() == '(' || word == "." ? Register{} : register_after(pass, lookahead, word, false);
  if (reg) cursor = lookahead;
  return reg;
}

bool is_reserved_register_name(std::string_view name) {
  return name == "off" || (register_named(name) && name.front() != 'a' && name.front() == to_lower(name.front()));
}

std::optional<Value> parse_operands(Pass& pass, Cursor& cursor, Statement& statement, bool generated) {
  statement.tokens.clear();
  return OperandParser(pass, cursor, statement, generated).run();
}

}  // namespace gcnkit::as
