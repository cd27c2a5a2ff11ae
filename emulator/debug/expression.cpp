#include "emulator/debug/expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <llvm/ADT/StringExtras.h>

namespace gcnkit::debug {
namespace {

constexpr unsigned most_terms = 128;

struct BinaryOperator {
  StringRef text;
  int precedence;
};

// A longer one comes before those that it starts with.
constexpr auto binary_operators = std::to_array<BinaryOperator>({{"||", 1},
                                                                 {"&&", 2},
                                                                 {"|", 3},
                                                                 {"^", 4},
                                                                 {"&", 5},
                                                                 {"==", 6},
                                                                 {"!=", 6},
                                                                 {"<<", 8},
                                                                 {">>", 8},
                                                                 {"<=", 7},
                                                                 {">=", 7},
                                                                 {"<", 7},
                                                                 {">", 7},
                                                                 {"@", 9},
                                                                 {"+", 10},
                                                                 {"-", 10},
                                                                 {"*", 11},
                                                                 {"/", 11},
                                                                 {"%", 11}});

bool is_in_name(char c) { return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$'; }

class Parser {
 public:
  explicit Parser(StringRef text) : rest_(text) {}

  Expression whole() {
    Expression result = binary(1);
    StringRef after = rest_;
    if (const std::string word = take_word(after).lower(); word == "lane" || word == "lanes") {
      return {Kind::lanes, "", parse_lanes(after), {std::move(result)}};
    }
    if (rest_.starts_with("=")) refuse("the debugger cannot change a value; to compare, write ==");
    if (!rest_.empty()) fail("an operator");
    return result;
  }

 private:
  using Kind = Expression::Kind;

  [[noreturn]] void fail(std::string_view wanted) const {
    if (rest_.empty()) refuse("the expression ends where it needs {}", wanted);
    refuse("the expression needs {} at '{}'", wanted, rest_.take_front(40).str());
  }

  bool accept(StringRef token) {
    rest_ = rest_.ltrim();
    return rest_.consume_front(token);
  }
  void expect(StringRef token) {
    if (!accept(token)) fail("'" + token.str() + "'");
  }

  static Expression node(Kind kind, StringRef text, auto... operands) {
    Expression made{kind, text.str()};
    (made.operands.push_back(std::move(operands)), ...);
    return made;
  }

  Expression binary(int least_precedence) {
    Expression left = unary();
    while (true) {
      rest_ = rest_.ltrim();
      const auto* found =
          std::ranges::find_if(binary_operators, [&](const auto& each) { return rest_.starts_with(each.text); });
      if (found == binary_operators.end() || found->precedence < least_precedence) return left;
      accept(found->text);
      Expression right = binary(found->precedence + 1);
      left = node(Kind::binary, found->text, std::move(left), std::move(right));
    }
  }

  Expression unary() {
    if (++terms_ > most_terms) {
      throw Error(ErrorCode::limit, fmt::format("an expression has at most {} terms", most_terms));
    }
    for (const StringRef sign : {"-", "+", "!", "~", "*", "&"}) {
      if (accept(sign)) return node(Kind::unary, sign, unary());
    }
    Expression result = primary();
    while (accept("[")) {
      Expression first = binary(1);
      result = node(Kind::index, "", std::move(result), std::move(first));
      if (accept(":")) result.operands.push_back(binary(1));
      expect("]");
    }
    return result;
  }

  Expression primary() {
    if (accept("(")) {
      Expression inner = binary(1);
      expect(")");
      return inner;
    }
    const StringRef word = rest_.take_while(is_in_name);
    if (word.empty()) fail("a name or a number");
    if (llvm::isDigit(word[0]) || (word.size() > 1 && word[0] == '.' && llvm::isDigit(word[1]))) return number(word);
    rest_ = rest_.drop_front(word.size());
    if (!accept("(")) return node(Kind::name, word);
    Expression call = node(Kind::call, word, binary(1));
    expect(")");
    return call;
  }

  Expression number(StringRef word) {
    if (uint64_t whole = 0; !word.rtrim("uUlL").getAsInteger(0, whole)) {
      rest_ = rest_.drop_front(word.size());
      return {Kind::integer, "", whole};
    }
    double real = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), real);
    StringRef after = rest_.drop_front(end - rest_.begin());
    after.consume_front("f");
    if (error != std::errc() || (!after.empty() && is_in_name(after[0]))) refuse("'{}' is no number", word.str());
    rest_ = after;
    return {Kind::real, "", std::bit_cast<uint64_t>(real)};
  }

  StringRef rest_;
  unsigned terms_ = 0;
};

}  // namespace

Expression Expression::parse(StringRef text) { return Parser(text.trim()).whole(); }

}  // namespace gcnkit::debug
