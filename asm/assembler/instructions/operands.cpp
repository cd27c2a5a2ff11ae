// Splits an instruction's operands into tokens. Registers and expressions are resolved; the grammar of the
// modifiers is left to LLVM, so their keywords and punctuation pass through.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {
namespace {

// clang-format off
constexpr std::string_view flags[] = {
    "off", "glc", "slc", "tfe", "lds", "gds", "offen", "idxen", "addr64", "clamp", "high", "row_mirror",
    "row_half_mirror", "unorm", "da", "r128", "a16", "lwe", "d16", "done", "compr", "vm", "null", "mrtz", "p0", "p10",
    "p20", "noglc", "noslc", "notfe", "nolds", "nogds", "noclamp", "dlc", "noscc", "nv",
};
// clang-format on
/// These are keywords only in a vector memory instruction, since programs have symbols that are called so.
constexpr std::string_view scope_flags[] = {"sc0", "sc1", "nt", "nosc0", "nosc1", "nont"};
constexpr std::string_view numbered_flags[] = {"mrt", "pos", "param", "attr"};

/// The words that wrap an operand in parentheses, and the words whose parentheses hold fields.
constexpr std::string_view operand_functions[] = {"abs", "neg", "sext", "lit"};
constexpr std::string_view field_functions[] = {"vmcnt",       "expcnt", "lgkmcnt", "vmcnt_sat", "expcnt_sat",
                                                "lgkmcnt_sat", "hwreg",  "sendmsg", "swizzle",   "gpr_idx"};

constexpr std::string_view field_constants[] = {
    "BYTE_",        "WORD_",     "DWORD", "UNUSED_", "HW_REG_", "MSG_",   "GS_OP_", "SYSMSG_OP_", "BUF_", "QUAD_PERM",
    "BITMASK_PERM", "BROADCAST", "SWAP",  "REVERSE", "FFT",     "ROTATE", "SRC0",   "SRC1",       "SRC2", "DST",
};

bool is_one_of(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::any_of(words, [&](std::string_view each) { return equals_folded(word, each); });
}

class OperandParser {
 public:
  OperandParser(Sweep& sweep, Cursor& cursor, Statement& statement)
      : sweep_(sweep), cursor_(cursor), statement_(statement), tokens_(statement.tokens) {}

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
    return !in_field() && register_after(sweep_, lookahead, next);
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
    if (!fits) text = sweep_.symbols.global(upper ? upper_case(text) : lower_case(text)).name;
    tokens_.push_back({.kind = Token::Kind::word, .word = text, .source = at_});
  }

  bool is_defined(std::string_view text) const { return sweep_.symbols.is_defined(sweep_.symbols.find(text)); }

  bool is_scope_flag(std::string_view text) const {
    if (!statement_.has(Trait::buffer, Trait::flat, Trait::global, Trait::scratch) || !is_one_of(scope_flags, text)) {
      return false;
    }
    const bool is_operand =
        tokens_.empty() ? !statement_.has(Trait::invalidates_by_scope, Trait::writes_back_l2) : follows(',');
    return !is_operand || !is_defined(text);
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
    } else if (is_scope_flag(text)) {
      return keyword(text, false);
    } else if (const Register reg = register_after(sweep_, cursor_, text)) {
      tokens_.push_back({.kind = Token::Kind::reg, .reg = reg, .source = at_});
      return;
    } else if (is_flag(text) && (next == '\0' || next == ',' || starts_name(next))) {
      // A symbol that is called like a flag is meant only where an operand stands.
      const bool is_operand =
          (tokens_.empty() || follows(',')) && (text != "off" || statement_.has(Trait::scalar, Trait::vector_alu));
      if (!is_operand || !is_defined(text)) return keyword(text, false);
    }
    cursor_.at = at_;
    expression();
  }

  /// The hardware converts no constant: an integer where a float is expected is taken for its bits, so that 1
  /// is 1.4e-45. In a short kernel that is an error, unless the number is written as bits. So is the reverse.
  void check_constant(const Value& value) {
    if (value.is_bits || value.missing != nullptr || value.is_address()) return;
    const std::string_view name = isa::base_name(statement_.mnemonic);
    if (value.real && value.number != 0 && statement_.has(Trait::integer_sources)) {
      fail(at_, fmt::format("{} takes integers, and would use the bits of {}; write an integer, or the bits in hex",
                            name, spell(Token{.kind = Token::Kind::real, .value = value.number})));
    }
    const auto [dividend, divisor] = value.rounded_quotient;
    if ((value.real || value.number == 0) && divisor == 0) return;
    const auto commas = std::ranges::count_if(tokens_, [](const Token& token) { return token.is(','); });
    const bool is_first_source = commas <= 1 && std::find(cursor_.at, cursor_.end, ',') != cursor_.end;
    if (!statement_.has(Trait::float_sources) || (statement_.has(Trait::one_float_source) && !is_first_source)) return;
    if (divisor != 0) {
      fail(at_, fmt::format("{0} takes floats, but {1} / {2} is the integer {3}; write {1}.0 / {2}", name, dividend,
                            divisor, dividend / int64_t{divisor}));
    }
    const std::string message =
        fmt::format("{0} takes floats, and would use the integer {1} as their bits; write {1}.0, or the bits in hex",
                    name, value.number);
    // Only an integer can give both halves of a packed operand.
    if (!statement_.has(Trait::packed_f16)) fail(at_, message);
    sweep_.diagnostics.warning(sweep_.spot(at_), message);
  }

  void expression() {
    const bool is_offset = follows(':') && tokens_[tokens_.size() - 2].word.starts_with("offset");
    const bool is_operand = !in_field() && !follows('(') && !in_bars_;
    Value value = in_bars_ ? evaluate_primary(sweep_, cursor_) : evaluate(sweep_, cursor_);
    is_known(sweep_, value, at_);
    if (sweep_.kernel() && !in_field()) check_constant(value);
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

  Sweep& sweep_;
  Cursor& cursor_;
  const Statement& statement_;
  std::vector<Token>& tokens_;
  const char* at_ = nullptr;
  unsigned open_fields_ = 0;
  bool in_bars_ = false;
  std::optional<Value> literal_;
};

}  // namespace

bool is_flag(std::string_view word) {
  return is_one_of(flags, word) || std::ranges::any_of(numbered_flags, [&](std::string_view prefix) {
           return word.size() > prefix.size() && equals_folded(word.substr(0, prefix.size()), prefix) &&
                  is_digit(word[prefix.size()]);
         });
}

std::optional<Value> parse_operands(Sweep& sweep, Cursor& cursor, Statement& statement) {
  return OperandParser(sweep, cursor, statement).run();
}

}  // namespace gcnkit::as
