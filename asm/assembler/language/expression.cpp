// Expressions, with the operators and precedence of GNU as.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "asm/assembler/language/expression.hpp"
#include "asm/isa/allocation.hpp"

namespace gcnkit::as {
namespace {

struct Operator {
  std::string_view text;
  int precedence;
};

// Longer spellings come first.
constexpr Operator operators[] = {
    {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<>", 3}, {"<=", 3}, {">=", 3}, {"<<", 6}, {">>", 6}, {"<", 3},
    {">", 3},  {"+", 4},  {"-", 4},  {"|", 5},  {"^", 5},  {"&", 5},  {"!", 5},  {"*", 6},  {"/", 6},  {"%", 6},
};

constexpr std::pair<std::string_view, Specifier> specifiers[] = {
    {"rel32@lo", Specifier::rel32_lo},      {"rel32@hi", Specifier::rel32_hi},      {"rel64", Specifier::rel64},
    {"gotpcrel32@lo", Specifier::got32_lo}, {"gotpcrel32@hi", Specifier::got32_hi}, {"gotpcrel", Specifier::got32_lo},
    {"abs32@lo", Specifier::abs32_lo},      {"abs32@hi", Specifier::abs32_hi},      {"abs64", Specifier::abs64},
};

const Operator* peek_operator(Cursor& cursor) {
  const char c = cursor.peek();
  if (c == ',' || c == '\0' || c == ']' || c == ':' || c == ')' || is_word_character(c)) return nullptr;
  const std::string_view rest(cursor.at, cursor.end);
  const auto* found = std::ranges::find_if(operators, [&](const Operator& op) { return rest.starts_with(op.text); });
  return found == std::end(operators) ? nullptr : found;
}

int64_t compute(std::string_view op, int64_t a, int64_t b, const char* at) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (op == "+") return x + y;
  if (op == "-") return x - y;
  if (op == "*") return x * y;
  if (op == "/" || op == "%") {
    if (b == 0) fail(at, "division by zero");
    if (a == INT64_MIN && b == -1) fail(at, "this division overflows");
    return op == "/" ? a / b : a % b;
  }
  if (op == "<<" || op == ">>") {
    if (b < 0) fail(at, "the count of a shift is negative");
    return y > 63 ? 0 : op == "<<" ? x << y : x >> y;
  }
  if (op == "|") return a | b;
  if (op == "&") return a & b;
  if (op == "^") return a ^ b;
  if (op == "!") return a | ~b;
  if (op == "&&") return a != 0 && b != 0 ? 1 : 0;
  if (op == "||") return a != 0 || b != 0 ? 1 : 0;
  const bool holds = op == "!=" ? a != b : op.find(a < b ? '<' : a > b ? '>' : '=') != std::string_view::npos;
  return holds ? -1 : 0;
}

int64_t compute_real(char op, double a, double b, const char* at) {
  const double result = op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b;
  if (!std::isfinite(result)) fail(at, "the result is not a finite number");
  return std::bit_cast<int64_t>(result);
}

Value combine(std::string_view op, const Value& a, const Value& b, const char* at) {
  Value result{.missing = a.missing != nullptr ? a.missing : b.missing,
               .known_after = std::max(a.known_after, b.known_after),
               .rounded_quotient = a.rounded_quotient ? a.rounded_quotient : b.rounded_quotient,
               .forward = a.forward || b.forward,
               .distance = a.distance || b.distance,
               .is_bits = a.is_bits || b.is_bits};
  if (result.missing != nullptr) return result;
  if (a.is_address() || b.is_address()) {
    const Value& address = a.is_address() ? a : b;
    const bool both = a.is_address() && b.is_address();
    const bool is_comparison = op == "==" || op == "!=" || op == "<" || op == ">" || op == "<=" || op == ">=";
    if (both && a.section == b.section && (op == "-" || is_comparison)) {
      result.distance = true;
    } else if (!both && !a.real && !b.real && (op == "+" || (op == "-" && a.is_address()))) {
      result.section = address.section;
      result.base = address.base;
      result.specifier = address.specifier;
    } else {
      fail(at, "an address can only be moved by a number, or taken from another in its own section");
    }
  } else if ((a.real || b.real) && op.find_first_of("+-*/") == 0) {
    result.real = true;
    result.number = compute_real(op.front(), a.as_real(), b.as_real(), at);
    return result;
  } else if ((a.real || b.real) && op != ">>" && op != "&") {
    fail(at, fmt::format("'{}' takes integers", op));
  }
  // A guess may be a zero that the next sweep corrects.
  const bool guessed_zero = b.forward && b.distance && b.number == 0 && (op == "/" || op == "%");
  result.number = guessed_zero ? 0 : compute(op, a.number, b.number, at);
  if (op == "/" && result.number * b.number != a.number) {
    result.rounded_quotient = {static_cast<int32_t>(a.number), static_cast<int32_t>(b.number)};
  }
  result.is_bits |= a.real || b.real || (op == "<<" && b.number >= FLT_MANT_DIG - 1);
  return result;
}

class ExpressionParser {
 public:
  ExpressionParser(Sweep& sweep, Cursor& cursor) : sweep_(sweep), cursor_(cursor) {}

  Value binary(int precedence = 1) {
    Value left = primary();
    for (const Operator* op = nullptr; (op = peek_operator(cursor_)) != nullptr && op->precedence >= precedence;) {
      const char* at = cursor_.at;
      cursor_.at += op->text.size();
      left = combine(op->text, left, binary(op->precedence + 1), at);
    }
    return left;
  }

  Value primary() {
    if (++depth_ > max_nesting) fail(cursor_.at, fmt::format("this expression nests more than {} deep", max_nesting));
    const Value value = unchecked_primary();
    --depth_;
    return value;
  }

 private:
  Value unchecked_primary() {
    const char c = cursor_.peek();
    const char* at = cursor_.at;
    if (is_digit(c) || (c == '.' && is_digit(cursor_.ahead(1)) && is_real())) return number();
    if (starts_name(c) || c == '"') return name();
    if (cursor_.accept('(')) {
      const Value value = binary();
      cursor_.expect(')');
      return value;
    }
    if (cursor_.accept('+')) return primary();
    if (cursor_.accept('~')) return combine("^", primary(), {.number = -1}, at);
    if (cursor_.accept('!')) return combine("&", combine("==", primary(), {}, at), {.number = 1}, at);
    if (cursor_.accept('-')) return combine("*", primary(), {.number = -1}, at);
    if (cursor_.accept('\'')) return character();
    fail(at, "expected an expression");
  }

  Value character() {
    if (cursor_.at == cursor_.end) fail(cursor_.at, "expected a character");
    const char c = *cursor_.at++;
    const Value value{.number = static_cast<uint8_t>(c == '\\' ? cursor_.escape() : c)};
    cursor_.expect('\'');
    return value;
  }

  bool is_real() const {
    const bool hex = cursor_.ahead() == '0' && to_lower(cursor_.ahead(1)) == 'x';
    for (int index = 0; is_word_character(cursor_.ahead(index)); ++index) {
      const char c = to_lower(cursor_.ahead(index));
      if (c == '.' || c == (hex ? 'p' : 'e')) return true;
    }
    return false;
  }

  Value real(int base) {
    const char* at = cursor_.at;
    double value = 0;
    const auto [stop, error] = base == 16 ? std::from_chars(at + 2, cursor_.end, value, std::chars_format::hex)
                                          : std::from_chars(at, cursor_.end, value);
    cursor_.at = stop;
    if (error != std::errc{} || is_word_character(cursor_.ahead())) fail(at, "invalid floating-point number");
    return {.number = std::bit_cast<int64_t>(value), .real = true};
  }

  Value number() {
    const char* at = cursor_.at;
    const char second = *at == '0' ? to_lower(cursor_.ahead(1)) : '\0';
    const int base = second == 'x' ? 16 : second == 'b' && is_digit(cursor_.ahead(2)) ? 2 : is_digit(second) ? 8 : 10;
    uint64_t value = 0;
    const auto [stop, error] = std::from_chars(base == 16 || base == 2 ? at + 2 : at, cursor_.end, value, base);
    if (error == std::errc{} && (stop == cursor_.end || !is_word_character(*stop))) {
      cursor_.at = stop;
      return {.number = static_cast<int64_t>(value), .is_bits = base == 16 || base == 2};
    }
    if (is_real()) return real(base);
    const std::string_view word = cursor_.word();
    const std::string_view digits = word.substr(0, word.size() - 1);
    if (std::ranges::all_of(digits, is_digit) && (word.back() == 'f' || word.back() == 'b')) {
      return sweep_.symbols.read(sweep_.symbols.numbered_label(digits, word.back() == 'f'));
    }
    if (error == std::errc::result_out_of_range) fail(at, "this number does not fit in 64 bits");
    // As in C, the suffixes U, L and LL are allowed.
    if (error != std::errc{} ||
        std::string_view(stop, word.end()).find_first_not_of("uUlL") != std::string_view::npos) {
      fail(at, base == 8 ? "invalid number; a leading 0 means octal" : "invalid number");
    }
    return {.number = static_cast<int64_t>(value), .is_bits = base == 16 || base == 2};
  }

  Value name() {
    const std::string_view name = cursor_.name();
    if (name == ".") return sweep_.here();
    if (cursor_.ahead() == '(') return call(name);
    Value value = sweep_.symbols.read(sweep_.symbols.find(name));
    if (value.reg) fail(name, fmt::format("'{}' is a register, and a number is needed here", name));
    if (cursor_.ahead() == '@') apply_specifier(value);
    return value;
  }

  void apply_specifier(Value& value) {
    const char* at = ++cursor_.at;
    while (is_word_character(cursor_.ahead()) || cursor_.ahead() == '@') ++cursor_.at;
    const auto* found =
        std::ranges::find(specifiers, lower_case({at, cursor_.at}), [](const auto& row) { return row.first; });
    if (found == std::end(specifiers)) fail(at, "unknown relocation specifier");
    if (value.is_address()) {
      value.base = static_cast<int32_t>(value.number);
      value.specifier = found->second;
    } else if (found->second == Specifier::abs32_lo || found->second == Specifier::abs32_hi) {
      value.number = static_cast<uint32_t>(value.number >> (found->second == Specifier::abs32_hi ? 32 : 0));
      value.forward = value.distance = true;  // This makes it a literal, as in LLVM.
    } else if (value.missing == nullptr && found->second != Specifier::abs64) {
      fail(at, "only an address can be relative");
    }
  }

  /// The functions that LLVM writes into its own output, and shortest().
  Value call(std::string_view name) {
    cursor_.expect('(');
    Value result;
    std::vector<int64_t> arguments;
    do {
      const Value value = combine("|", binary(), {}, start_of(name));
      result = combine("|", result, value, start_of(name));
      if (arguments.size() == max_line_bytes) fail(name, "this function has too many arguments");
      arguments.push_back(value.number);
    } while (cursor_.accept(','));
    cursor_.expect(')');
    if (name == "shortest" && arguments.size() == 1) {
      result.distance = false;  // It keeps no room for a literal.
      return result;
    }
    if (name != "or") result.number = apply(name, arguments);
    return result;
  }

  int64_t apply(std::string_view name, const std::vector<int64_t>& x) const {
    if (name == "max") return std::ranges::max(x);
    if (name == "min") return std::ranges::min(x);
    if (name == "alignto" && x.size() == 2) return align_up<uint64_t>(x[0], std::max<uint64_t>(x[1], 1));
    if (name == "extrasgprs" && x.size() == 3) {
      return isa::extra_sgprs(sweep_.processor(), x[0] != 0, x[1] != 0, x[2] != 0);
    }
    if (name == "totalnumvgprs" && x.size() == 2) {
      return has(sweep_.processor(), Feature::unified_vgprs) && x[0] != 0
                 ? align_up<uint64_t>(x[1], isa::accum_offset_granule) + x[0]
                 : std::max(x[0], x[1]);
    }
    fail(name, fmt::format("there is no function '{}' of {} arguments", name, x.size()));
  }

  Sweep& sweep_;
  Cursor& cursor_;
  unsigned depth_ = 0;
};

int64_t checked_integer(const Value& value, const char* at, int64_t low, int64_t high, std::string_view what) {
  if (value.is_address()) fail(at, fmt::format("{} must be a number, not an address", what));
  if (value.real) fail(at, fmt::format("{} must be an integer", what));
  if (value.number < low || value.number > high) {
    fail(at, high == INT64_MAX ? fmt::format("{} must be at least {}, not {}", what, low, value.number)
                               : fmt::format("{} must be from {} to {}, not {}", what, low, high, value.number));
  }
  return value.number;
}

}  // namespace

Value evaluate(Sweep& sweep, Cursor& cursor) { return ExpressionParser(sweep, cursor).binary(); }
Value evaluate_primary(Sweep& sweep, Cursor& cursor) { return ExpressionParser(sweep, cursor).primary(); }

bool is_known(Sweep& sweep, const Value& value, const char* at) {
  if (value.missing == nullptr) return true;
  sweep.unknown |= value.missing == &sweep.symbols.faulty;
  if (!std::exchange(sweep.unknown, true)) {
    const std::string_view name = value.missing->name;
    sweep.diagnostics.error(sweep.spot(at), sweep.symbols.is_defined(*value.missing)
                                                ? fmt::format("'{}' is defined in terms of itself", name)
                                                : fmt::format("unknown name '{}'", name));
  }
  return false;
}

int64_t integer(Sweep& sweep, Cursor& cursor, int64_t low, int64_t high, std::string_view what) {
  const char* at = cursor.position();
  const Value value = evaluate(sweep, cursor);
  return is_known(sweep, value, at) ? checked_integer(value, at, low, high, what) : std::max<int64_t>(low, 0);
}

int64_t present_integer(Sweep& sweep, Cursor& cursor, int64_t low, int64_t high, std::string_view what) {
  const char* at = cursor.position();
  const Value value = evaluate(sweep, cursor);
  if (!is_known(sweep, value, at)) fail(at, {});
  if (!sweep.symbols.is_present(value)) {
    fail(at, fmt::format("{} cannot depend on a name that is defined further down", what));
  }
  return checked_integer(value, at, low, high, what);
}

}  // namespace gcnkit::as
