// A recursive-descent parser of this grammar, with C's order of precedence:
//
//     formula    = { macro | ["let"] name "=" expression }
//     expression = binary ["?" expression ":" expression]
//     binary     = unary {operator unary}
//     unary      = {"-" | "+" | "!"} (number | "(" expression ")" | name ["[" offsets "]" | "(" arguments ")"])
//
// A statement ends at ";", or at the first line end after which it cannot go on. So a long one needs no mark to
// continue.
#include "stencil/formula/parser.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "stencil/formula/macros.hpp"
#include "stencil/formula/tokens.hpp"

namespace gcnkit::stencil::detail {
namespace {

using schedules::Node;
using schedules::NodeId;
using schedules::Offset;
using schedules::Operation;

constexpr size_t max_nodes = 20'000;
constexpr size_t max_names = 256;
constexpr size_t max_name_length = 64;
constexpr unsigned max_nesting = 200;

struct BinaryOperator {
  std::string_view spelling;
  unsigned precedence;
  Operation operation;
  bool swaps = false;  ///< a > b is b < a
};

constexpr unsigned ordering_precedence = 3;
constexpr BinaryOperator binary_operators[] = {
    {"||", 0, Operation::logical_or},
    {"&&", 1, Operation::logical_and},
    {"==", 2, Operation::equal},
    {"!=", 2, Operation::not_equal},
    {"<", ordering_precedence, Operation::less},
    {"<=", ordering_precedence, Operation::less_equal},
    {">", ordering_precedence, Operation::less, true},
    {">=", ordering_precedence, Operation::less_equal, true},
    {"+", 4, Operation::add},
    {"-", 4, Operation::subtract},
    {"*", 5, Operation::multiply},
    {"/", 5, Operation::divide},
};

struct Function {
  std::string_view name;
  Operation operation;
  size_t arguments;
  bool takes_more = false;  ///< min(a, b, c) is min(min(a, b), c)
};

constexpr Function built_in_functions[] = {
    {"abs", Operation::abs, 1},       {"exp", Operation::exp, 1},   {"max", Operation::max, 2, true},
    {"min", Operation::min, 2, true}, {"sqrt", Operation::sqrt, 1},
};

/// What to write in place of the operators of other languages.
constexpr std::pair<std::string_view, std::string_view> foreign_operators[] = {
    {"**", "write a power as a product"},
    {"^", "write a power as a product"},
    {"&", "write '&&'"},
    {"and", "write '&&'"},
    {"|", "write '||'"},
    {"or", "write '||'"},
    {"=", "a comparison is '=='"},
};

class Parser {
 public:
  Parser(std::string_view text, std::string_view name) : text_(text, name), tokens_(text_.tokens()) {
    result_.name = result_.update.assembly_name = name;
    for (const Function& function : built_in_functions) functions_.emplace(function.name, function);
  }

  ParsedFormula parse() && {
    define_macros();
    while (peek().kind != Token::Kind::end) {
      if (peek().kind == Token::Kind::macro || peek().is(";")) {
        take();
      } else {
        statement();
      }
    }
    if (std::ranges::none_of(fields(), [](const auto& field) { return field.next.has_value(); })) {
      text_.fail(tokens_[0].text, "the formula assigns no field; it needs a line such as 'u = u + 1'");
    }
    return std::move(result_);
  }

 private:
  struct Let {
    NodeId value;
    std::string_view name;
  };

  std::vector<schedules::Field>& fields() { return result_.update.fields; }
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  const Token& take() { return tokens_[next_++]; }

  bool accept(std::string_view spelling) {
    const bool found = peek().is(spelling);
    if (found) take();
    return found;
  }

  bool at_next_statement() const {
    const bool assigns = peek().kind == Token::Kind::name && peek(1).is("=");
    const bool is_last = peek().kind == Token::Kind::end;
    return peek().starts_line && (assigns || is_last || peek().is("let") || peek().kind == Token::Kind::macro);
  }

  /// A statement that is cut short is blamed, and not the one after it.
  [[noreturn]] void expected(std::string_view what) const {
    if (next_ != statement_start_ && at_next_statement()) {
      text_.fail(tokens_[next_ - 1].behind(), fmt::format("expected {} before the end of the line", what));
    }
    std::string message = fmt::format("expected {}, but found {}", what, quote(peek()));
    for (const auto& [spelling, advice] : foreign_operators) {
      if (peek().is(spelling) && next_ > statement_start_ + 2) message += fmt::format("; {}", advice);
    }
    text_.fail(peek().text, message);
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) expected(fmt::format("'{}'", spelling));
  }

  NodeId add(Node node) {
    std::vector<Node>& nodes = result_.update.nodes;
    if (nodes.size() == max_nodes) {
      text_.fail(tokens_[next_ - 1].text,
                 fmt::format("a formula may have at most {} values and operations", max_nodes));
    }
    nodes.push_back(std::move(node));
    return nodes.size() - 1;
  }

  std::string_view take_name() {
    if (peek().kind != Token::Kind::name || peek().is("let")) expected("a name");
    if (peek().text.size() > max_name_length) {
      text_.fail(peek().text, fmt::format("a name may have at most {} characters", max_name_length));
    }
    return take().text;
  }

  unsigned field_named(std::string_view name) {
    const auto [entry, is_new] = field_numbers_.try_emplace(name, fields().size());
    if (is_new) {
      if (fields().size() == max_names) {
        text_.fail(name, fmt::format("a formula may have at most {} fields and constants", max_names));
      }
      fields().push_back({std::string(name)});
      result_.first_lines.push_back(text_.line_of(name));
    }
    return entry->second;
  }

  void define_macros() {
    std::vector<Macro> macros;
    for (const Token& token : tokens_) {
      if (token.kind != Token::Kind::macro) continue;
      const Macro& macro = macros.emplace_back(text_, token.text);
      if (macros.size() > max_names) text_.fail(token.text, fmt::format("there may be at most {} macros", max_names));
      if (!functions_.emplace(macro.name, Function{macro.name, Operation::call, macro.inputs}).second) {
        text_.fail(macro.name, fmt::format("there is a function '{}' already", macro.name));
      }
    }
    result_.update.assembly = assembly_of(text_, macros);
  }

  void statement() {
    statement_start_ = next_;
    const bool is_let = accept("let");
    const std::string_view name = take_name();
    if (const auto let = lets_.find(name); let != lets_.end()) {
      text_.fail(name, fmt::format("'{}' has its value from line {} already", name, text_.line_of(let->second.name)));
    }
    if (peek().is("[")) text_.fail(peek().text, "a line assigns the cell itself, so its left side has no offset");
    expect("=");
    if (is_let) {
      define_let(name);
    } else {
      assign(name);
    }
    if (!peek().starts_line && !peek().is(";")) expected("an operator or the end of the line");
  }

  void define_let(std::string_view name) {
    const NodeId value = expression();
    if (const auto field = field_numbers_.find(name); field != field_numbers_.end()) {
      text_.fail(name, fmt::format("'{}' is used on line {}, before this 'let' gives it a value", name,
                                   result_.first_lines[field->second]));
    }
    if (std::string& label = result_.update.nodes[value].name; label.empty()) label = name;
    lets_.emplace(name, Let{value, name});
  }

  void assign(std::string_view name) {
    const unsigned field = field_named(name);
    if (fields()[field].next) {
      text_.fail(name, fmt::format("'{}' is assigned twice; every right side reads the old step, so name the first "
                                   "value with 'let'",
                                   name));
    }
    const NodeId value = expression();
    fields()[field].next = value;
  }

  /// Bounds the recursion.
  NodeId nested(NodeId (Parser::*part)()) {
    if (++nesting_ > max_nesting) {
      text_.fail(peek().text, fmt::format("an expression may be nested at most {} deep", max_nesting));
    }
    const NodeId value = (this->*part)();
    --nesting_;
    return value;
  }

  NodeId expression() {
    const NodeId condition = binary(0);
    if (!accept("?")) return condition;
    const NodeId if_true = nested(&Parser::expression);
    expect(":");
    return add({Operation::select, {condition, if_true, nested(&Parser::expression)}});
  }

  NodeId binary(unsigned least_precedence) {
    NodeId left = unary();
    for (bool is_ordering = false;;) {
      const auto* found = std::ranges::find(binary_operators, peek().text, &BinaryOperator::spelling);
      if (found == std::end(binary_operators) || found->precedence < least_precedence) return left;
      if (std::exchange(is_ordering, found->precedence == ordering_precedence) && is_ordering) {
        text_.fail(peek().text, "comparisons do not chain; write 'a < b && b < c'");
      }
      take();
      NodeId right = binary(found->precedence + 1);
      if (found->swaps) std::swap(left, right);
      left = add({found->operation, {left, right}});
    }
  }

  NodeId unary() {
    if (accept("+")) return nested(&Parser::unary);
    if (accept("-")) return add({Operation::negate, {nested(&Parser::unary)}});
    if (accept("!")) return add({Operation::logical_not, {nested(&Parser::unary)}});
    if (accept("(")) {
      const NodeId inside = nested(&Parser::expression);
      expect(")");
      return inside;
    }
    if (peek().kind == Token::Kind::number) return number(take());
    if (peek().kind != Token::Kind::name || at_next_statement()) expected("a value");
    const std::string_view name = take_name();
    return accept("(") ? call(name) : reference(name);
  }

  NodeId number(const Token& token) {
    std::string_view digits = token.text;
    if (digits.ends_with('f') || digits.ends_with('F')) digits.remove_suffix(1);
    float value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (end != digits.data() + digits.size()) text_.fail(token.text, fmt::format("{} is not a number", quote(token)));
    if (error != std::errc{}) text_.fail(token.text, fmt::format("{} is out of the range of fp32", quote(token)));
    return add({.operation = Operation::number, .value = value});
  }

  NodeId call(std::string_view name) {
    const auto found = functions_.find(name);
    if (found == functions_.end()) {
      text_.fail(name,
                 fmt::format("there is no function '{}'; the functions are {}, and an offset is written as {}[...]",
                             name, fmt::join(std::views::keys(functions_), ", "), name));
    }
    const Function& function = found->second;
    std::vector<NodeId> arguments;
    while (arguments.empty() ? !peek().is(")") : accept(",")) arguments.push_back(nested(&Parser::expression));
    expect(")");
    if (arguments.size() < function.arguments || (arguments.size() > function.arguments && !function.takes_more)) {
      text_.fail(name,
                 fmt::format("'{}' takes {}{} argument{}{}, not {}", name, function.takes_more ? "at least " : "",
                             function.arguments, function.arguments == 1 ? "" : "s",
                             function.operation == Operation::call ? " besides its result" : "", arguments.size()));
    }
    if (function.operation == Operation::call) {
      return add({.operation = Operation::call, .operands = arguments, .macro = caller_of(name)});
    }
    if (!function.takes_more) return add({function.operation, arguments});
    NodeId value = arguments.front();
    for (size_t i = 1; i < arguments.size(); ++i) value = add({function.operation, {value, arguments[i]}});
    return value;
  }

  NodeId reference(std::string_view name) {
    if (const auto let = lets_.find(name); let != lets_.end()) {
      if (!peek().is("[")) return let->second.value;
      text_.fail(peek().text, fmt::format("'{}' is a value of this cell alone, so it takes no offset", name));
    }
    const unsigned field = field_named(name);
    return add({.operation = Operation::read, .field = field, .offset = peek().is("[") ? offset() : Offset{}});
  }

  Offset offset() {
    const std::string_view bracket = take().text;
    Offset result{};
    unsigned axes = 0;
    do {
      if (axes == result.size()) text_.fail(peek().text, fmt::format("an offset has at most {} axes", result.size()));
      result[axes++] = distance();
    } while (accept(","));
    expect("]");
    if (result_.axes == 0) {
      result_.axes = axes;
      first_offset_ = bracket;
    }
    if (axes != result_.axes) {
      text_.fail(bracket, fmt::format("this offset is {}-D, but the one on line {} is {}-D", axes,
                                      text_.line_of(first_offset_), result_.axes));
    }
    return result;
  }

  int distance() {
    const std::string_view start = peek().text;
    const bool negative = !accept("+") && accept("-");
    const std::string_view digits = peek().text;
    int length = schedules::max_reach + 1;
    const char* end = digits.end();
    if (peek().kind != Token::Kind::number || std::from_chars(digits.begin(), end, length).ptr != end) {
      expected("a whole number of cells");
    }
    take();
    if (length > schedules::max_reach) {
      text_.fail(start, fmt::format("an offset may reach at most {} cells", schedules::max_reach));
    }
    return negative ? -length : length;
  }

  FormulaText text_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  size_t statement_start_ = 0;
  unsigned nesting_ = 0;
  std::string_view first_offset_;
  std::map<std::string_view, Function> functions_;
  std::map<std::string_view, Let> lets_;
  std::map<std::string_view, unsigned> field_numbers_;
  ParsedFormula result_;
};

}  // namespace

ParsedFormula parse_formula(std::string_view text, std::string_view name) { return Parser(text, name).parse(); }

}  // namespace gcnkit::stencil::detail
