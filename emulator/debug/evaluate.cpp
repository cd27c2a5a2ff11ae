#include "emulator/debug/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <llvm/Support/MathExtras.h>

#include "emulator/debug/matrices.hpp"

namespace gcnkit::debug {
namespace {

/// More than this is too long to read, and slow to lay out.
constexpr uint64_t most_printed = 1 << 20;
constexpr uint64_t longest_array = uint64_t{1} << 40;

/// One operand of arithmetic.
struct Term {
  Term(const Numbers& numbers, unsigned lane, unsigned index)
      : integer(numbers.type->integer_of(numbers.at(lane, numbers.count == 1 ? 0 : index))),
        real(numbers.type->real_of(numbers.at(lane, numbers.count == 1 ? 0 : index))) {}

  uint64_t bits() const { return integer; }

  int64_t integer;
  double real;
};

uint64_t code_of(double real) { return std::bit_cast<uint64_t>(real); }

/// Narrower integers all fit in a signed number of 64 bits. As in C, an operation on one of these is unsigned.
bool is_u64(const Numbers& numbers) {
  return numbers.type->kind == Type::Kind::unsigned_integer && numbers.type->bits == 64;
}

Numbers unsigned_if(bool is_unsigned, Numbers numbers) {
  if (is_unsigned) numbers.type = &type_of(Type::Kind::unsigned_integer, 64);
  return numbers;
}

/// Applies a function to each element in each lane. Where one operand has a single number, that serves for all.
Numbers combine(const Numbers& a, const Numbers& b, bool gives_reals, const auto& function) {
  if (a.count != b.count && a.count != 1 && b.count != 1) {
    refuse("one side has {} elements, and the other {}", a.count, b.count);
  }
  Numbers result = integer_number(0);
  if (gives_reals) result.type = &type_of(Type::Kind::real, 64);
  result.count = std::max(a.count, b.count);
  result.lanes = a.lanes != 0 && b.lanes != 0 ? a.lanes & b.lanes : a.lanes | b.lanes;
  if (result.lanes == 0 && a.lanes != 0) refuse("the two sides have no lane in common");
  result.codes.resize(result.count * (result.lanes != 0 ? wave_size : 1));
  for (uint64_t left = std::max<uint64_t>(result.lanes, 1); left != 0; left &= left - 1) {
    const unsigned lane = std::countr_zero(left);
    for (unsigned i = 0; i < result.count; ++i) {
      result.codes[lane * result.count + i] = function(Term(a, lane, i), Term(b, lane, i));
    }
  }
  return result;
}

/// Nothing says whether a register is signed, so -1 and 0xffffffff both equal one that has all its bits set. And a
/// number that the user wrote is rounded as the register's was.
Numbers compare_equal(const Numbers& a, const Numbers& b, bool wanted) {
  const unsigned bits = std::min(a.type->bits, b.type->bits);
  const bool has_reals = a.type->is_real() || b.type->is_real();
  const bool is_single = has_reals && bits == 32 && (a.is_computed || b.is_computed);
  const auto fits = [&](int64_t value) { return llvm::isIntN(bits, value) || llvm::isUIntN(bits, value); };
  return combine(a, b, false, [&](Term x, Term y) {
    if (is_single) return (static_cast<float>(x.real) == static_cast<float>(y.real)) == wanted;
    if (has_reals) return (x.real == y.real) == wanted;
    const uint64_t mask = fits(x.integer) && fits(y.integer) ? llvm::maskTrailingOnes<uint64_t>(bits) : ~uint64_t{0};
    return (((x.integer ^ y.integer) & mask) == 0) == wanted;
  });
}

Numbers apply(StringRef sign, const Numbers& a, const Numbers& b) {
  const bool has_reals = a.type->is_real() || b.type->is_real();
  const bool is_unsigned = is_u64(a) || (is_u64(b) && sign != "<<" && sign != ">>");
  const auto test = [&](auto compare) {
    return combine(a, b, false, [&](Term x, Term y) {
      if (has_reals) return compare(x.real, y.real);
      return is_unsigned ? compare(x.bits(), y.bits()) : compare(x.integer, y.integer);
    });
  };
  const auto on_integers = [&](auto operation) {
    if (has_reals) refuse("'{}' takes whole numbers; u32(NAME) gives the bits of a register", sign.str());
    return unsigned_if(is_unsigned,
                       combine(a, b, false, [&](Term x, Term y) { return operation(x.bits(), y.bits()); }));
  };
  const auto arithmetic = [&](auto operation) {
    if (has_reals) return combine(a, b, true, [&](Term x, Term y) { return code_of(operation(x.real, y.real)); });
    Numbers result = on_integers(operation);
    result.reads_best_in_hex = a.reads_best_in_hex != b.reads_best_in_hex;
    return result;
  };
  if (sign == "==" || sign == "!=") return compare_equal(a, b, sign == "==");
  if (sign == "<") return test(std::less());
  if (sign == "<=") return test(std::less_equal());
  if (sign == ">") return test(std::greater());
  if (sign == ">=") return test(std::greater_equal());
  if (sign == "&&") return combine(a, b, false, [](Term x, Term y) { return x.real != 0 && y.real != 0; });
  if (sign == "||") return combine(a, b, false, [](Term x, Term y) { return x.real != 0 || y.real != 0; });
  if (sign == "+") return arithmetic(std::plus());
  if (sign == "-") return arithmetic(std::minus());
  if (sign == "*") return arithmetic(std::multiplies());
  if (sign == "&") return on_integers(std::bit_and());
  if (sign == "|") return on_integers(std::bit_or());
  if (sign == "^") return on_integers(std::bit_xor());
  if (sign == "<<") return on_integers([](uint64_t x, uint64_t y) { return y < 64 ? x << y : 0; });
  if (sign == ">>" && is_unsigned) return on_integers([](uint64_t x, uint64_t y) { return y < 64 ? x >> y : 0; });
  if (sign == ">>") {
    return on_integers([](uint64_t x, uint64_t y) { return static_cast<int64_t>(x) >> std::min<uint64_t>(y, 63); });
  }
  if (sign == "/" && has_reals) return combine(a, b, true, [](Term x, Term y) { return code_of(x.real / y.real); });
  return on_integers([&](uint64_t x, uint64_t y) -> uint64_t {
    if (y == 0) refuse("division by zero");
    if (is_unsigned) return sign == "/" ? x / y : x % y;
    if (y == ~uint64_t{0}) return sign == "/" ? -x : 0;
    const auto dividend = static_cast<int64_t>(x), divisor = static_cast<int64_t>(y);
    return sign == "/" ? dividend / divisor : dividend % divisor;
  });
}

/// The bits of each lane's elements, cut up anew. They are padded with zeros if one new element needs more.
Numbers recut(const Numbers& numbers, const Type& type) {
  Numbers result{
      .type = &type, .count = std::max(numbers.count * numbers.type->bits / type.bits, 1U), .lanes = numbers.lanes};
  for (unsigned lane = 0; lane < (numbers.lanes != 0 ? wave_size : 1); ++lane) {
    for (unsigned i = 0; i < result.count; ++i) {
      uint64_t& code = result.codes.emplace_back();
      for (unsigned bit = 0; bit < type.bits; ++bit) {
        const unsigned from = i * type.bits + bit, element = from / numbers.type->bits;
        if (element < numbers.count) code |= (numbers.at(lane, element) >> from % numbers.type->bits & 1) << bit;
      }
    }
  }
  return result;
}

Value retyped(Value value, const Type& type) {
  if (auto* registers = std::get_if<Registers>(&value)) {
    registers->type = &type;
  } else if (auto* array = std::get_if<Array>(&value)) {
    const uint64_t row_bits = (array->shape.empty() ? 1 : array->shape.back()) * array->type->bits;
    if (!array->shape.empty() && (row_bits % type.bits != 0 || row_bits % 8 != 0)) {
      array->shape = {8 * array->bytes() / type.bits};
    } else if (!array->shape.empty()) {
      array->shape.back() = row_bits / type.bits;
    } else if (row_bits > type.bits) {
      array->shape = {row_bits / type.bits};
    }
    array->type = &type;
  } else if (auto* table = std::get_if<Table>(&value)) {
    if (type.bits != table->type->bits) refuse("the elements of this matrix have {} bits", table->type->bits);
    table->type = &type;
  } else if (auto& numbers = std::get<Numbers>(value); !numbers.is_computed) {
    numbers = recut(numbers, type);
  } else if (numbers.type->is_real() && !type.is_real()) {
    numbers = combine(numbers, numbers, false,
                      [](Term x, Term) { return std::abs(x.real) < 0x1p63 ? static_cast<int64_t>(x.real) : 0; });
  } else if (!numbers.type->is_real()) {
    for (uint64_t& code : numbers.codes) code &= llvm::maskTrailingOnes<uint64_t>(type.bits);
    numbers = {&type, std::move(numbers.codes), numbers.count, numbers.lanes};
  }
  return value;
}

class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_(scope) {}

  Value value(const Expression& node) const {
    switch (node.kind) {
      case Kind::integer: return unsigned_if(node.bits > INT64_MAX, integer_number(node.bits));
      case Kind::real: return real_number(std::bit_cast<double>(node.bits));
      case Kind::name: return scope_.look_up(node.text);
      case Kind::unary: return unary(node.text[0], value(node.operands[0]));
      case Kind::binary: return binary(node);
      case Kind::call: return call(node.text, value(node.operands[0]));
      case Kind::index: return index(node);
      case Kind::lanes: break;
    }
    Scope narrowed = scope_;
    narrowed.lanes = node.bits;
    Value result = Evaluator(narrowed).value(node.operands[0]);
    if (auto* registers = std::get_if<Registers>(&result); registers != nullptr && registers->lanes == 0) {
      registers->lanes = node.bits;
    }
    if (auto* numbers = std::get_if<Numbers>(&result); numbers != nullptr && (numbers->lanes & node.bits) != 0) {
      numbers->lanes &= node.bits;
    }
    return result;
  }

  bool any(const Numbers& numbers, bool wanted) const {
    const uint64_t lanes = numbers.lanes == 0 ? 1 : scope_.active_among(numbers.lanes);
    for (uint64_t left = lanes; left != 0; left &= left - 1) {
      for (unsigned i = 0; i < numbers.count; ++i) {
        if ((Term(numbers, std::countr_zero(left), i).real != 0) == wanted) return true;
      }
    }
    return false;
  }

 private:
  using Kind = Expression::Kind;

  Value unary(char sign, const Value& operand) const {
    const auto* array = std::get_if<Array>(&operand);
    if (sign == '&') {
      if (array == nullptr) refuse("only a buffer, an LDS array or one of their elements has an address");
      return integer_number(array->address, !is_in_lds(array->address));
    }
    if (sign == '*' && array != nullptr && !array->shape.empty()) return Array{array->address, array->type};
    if (sign == '*') return at_address(scope_.numbers_of(as_address(operand)), nullptr);
    const Numbers numbers = scope_.numbers_of(operand);
    if (sign == '!') return apply("==", numbers, integer_number(0));
    return sign == '+' ? numbers : apply(sign == '-' ? "*" : "^", numbers, integer_number(-1));
  }

  /// Without a type, the element has that of the array that it lies in. Only the active lanes gather.
  Value at_address(const Numbers& addresses, const Type* type) const {
    if (addresses.type->is_real() || addresses.count != 1) refuse("an address is one whole number");
    const uint64_t lanes = scope_.lanes != 0 ? addresses.lanes : scope_.active_among(addresses.lanes);
    if (lanes == 0 && addresses.lanes != 0) refuse("no lane is active; choose some, as in 'lanes 0-3'");
    const uint64_t first = addresses.at(std::countr_zero(lanes) % wave_size);
    const NamedArray* holder = scope_.machine.array_at(first);
    if (type == nullptr) type = holder != nullptr ? holder->type : &dword_type();
    if (lanes == 0) return Array{first, type};
    Numbers gathered{.type = type, .codes = std::vector<uint64_t>(wave_size), .lanes = lanes};
    for (uint64_t left = lanes; left != 0; left &= left - 1) {
      const unsigned lane = std::countr_zero(left);
      gathered.codes[lane] = scope_.read(Array{addresses.at(lane), type}, {}).codes[0];
    }
    return gathered;
  }

  Value binary(const Expression& node) const {
    const Value left = value(node.operands[0]);
    if (node.text == "@") {
      const auto* array = std::get_if<Array>(&left);
      const auto length = static_cast<uint64_t>(scope_.integer_of(value(node.operands[1])));
      if (array == nullptr) refuse("'@' takes an element in memory, as in out[4]@8");
      if (length == 0 || length > longest_array) refuse("'@' takes a count above 0");
      return Array{array->address, array->type, {length}};
    }
    const Numbers a = scope_.numbers_of(left);
    if ((node.text == "&&" || node.text == "||") && a.lanes == 0 && a.count == 1 &&
        any(a, true) == (node.text == "||")) {
      return integer_number(node.text == "||" ? 1 : 0);
    }
    return apply(node.text, a, scope_.numbers_of(value(node.operands[1])));
  }

  Value call(const std::string& name, const Value& operand) const {
    if (const Type* type = find_type(name, scope_.machine.source.processor())) return retyped(operand, *type);
    if (name == "matrix") return formatted(operand, {.letter = 'm'}, scope_);
    Numbers numbers = scope_.numbers_of(operand);
    if (name == "any") return integer_number(any(numbers, true) ? 1 : 0);
    if (name == "all") return integer_number(any(numbers, false) ? 0 : 1);
    if (name == "isnan") return combine(numbers, numbers, false, [](Term x, Term) { return std::isnan(x.real); });
    if (name == "isinf") return combine(numbers, numbers, false, [](Term x, Term) { return std::isinf(x.real); });
    if (name != "abs") refuse("'{}' is no type, nor one of the functions abs, all, any, isinf, isnan and matrix", name);
    if (is_u64(numbers)) return numbers;
    const bool is_real = numbers.type->is_real();
    return combine(numbers, numbers, is_real, [&](Term x, Term) {
      return is_real ? code_of(std::abs(x.real)) : x.integer < 0 ? -x.bits() : x.bits();
    });
  }

  /// The first and the last index, as in the assembler's tuples.
  struct Slice {
    uint64_t first, count;
    bool is_one;
  };

  Slice slice(const Expression& node, const Value& first_value, uint64_t size) const {
    const int64_t first = scope_.integer_of(first_value);
    const int64_t last = node.operands.size() == 3 ? scope_.integer_of(value(node.operands[2])) : first;
    for (const int64_t end : {first, last}) {
      if (static_cast<uint64_t>(end) >= size) {
        refuse("the index {} is outside 0 to {}", end, static_cast<int64_t>(size) - 1);
      }
    }
    if (last < first) refuse("the slice [{}:{}] is empty", first, last);
    return {static_cast<uint64_t>(first), static_cast<uint64_t>(last - first) + 1, node.operands.size() == 2};
  }

  Value index(const Expression& node) const {
    const Value whole = value(node.operands[0]), subscript = value(node.operands[1]);
    if (const auto* array = std::get_if<Array>(&whole)) return index_array(*array, node, subscript);
    if (const auto* table = std::get_if<Table>(&whole)) {
      return index_table(*table, slice(node, subscript, table->shape[0]));
    }
    if (const auto* registers = std::get_if<Registers>(&whole);
        registers != nullptr && registers->count > 1 && registers->type == nullptr) {
      const Slice part = slice(node, subscript, registers->count);
      return Registers{static_cast<unsigned>(registers->first + part.first), static_cast<unsigned>(part.count), nullptr,
                       registers->lanes};
    }
    Numbers numbers = scope_.numbers_of(whole);
    if (numbers.count > 1) return elements_of(numbers, slice(node, subscript, numbers.count));
    if (numbers.lanes == 0) refuse("that is one number, and has no elements or lanes");
    const Slice part = slice(node, subscript, wave_size);
    const uint64_t lanes = llvm::maskTrailingOnes<uint64_t>(part.count) << part.first;
    if (!part.is_one && std::holds_alternative<Registers>(whole)) {
      Registers chosen = std::get<Registers>(whole);
      chosen.lanes = lanes;
      return chosen;
    }
    if (!std::holds_alternative<Registers>(whole) && (lanes & ~numbers.lanes) != 0) refuse("the value lacks that lane");
    if (part.is_one) numbers.codes = {numbers.at(part.first)};
    numbers.lanes = part.is_one ? 0 : lanes;
    return numbers;
  }

  static Numbers elements_of(const Numbers& numbers, const Slice& part) {
    Numbers result = numbers;
    result.count = part.count;
    result.codes.clear();
    for (size_t i = 0; i < numbers.codes.size(); ++i) {
      if (i % numbers.count - part.first < part.count) result.codes.push_back(numbers.codes[i]);
    }
    return result;
  }

  Value index_array(Array array, const Expression& node, const Value& subscript) const {
    if (array.shape.empty()) refuse("that is one element, and no array");
    const uint64_t stride_bits = volume_of(std::span(array.shape).subspan(1)) * array.type->bits;
    if (stride_bits % 8 != 0) refuse("elements of {} bits have no addresses", array.type->bits);
    const Numbers indices = scope_.numbers_of(subscript);
    if (indices.lanes != 0 && array.shape.size() == 1 && node.operands.size() == 2) {
      return at_address(apply("+", integer_number(array.address), apply("*", indices, integer_number(stride_bits / 8))),
                        array.type);
    }
    const Slice part = slice(node, indices, array.shape[0]);
    array.address += part.first * stride_bits / 8;
    array.shape[0] = part.count;
    if (part.is_one) array.shape.erase(array.shape.begin());
    return array;
  }

  static Value index_table(const Table& table, const Slice& part) {
    const uint64_t stride = table.codes.size() / table.shape[0];
    const auto codes = std::span(table.codes).subspan(part.first * stride, part.count * stride);
    Table result{table.type, table.shape, {codes.begin(), codes.end()}};
    result.shape[0] = part.count;
    if (part.is_one) result.shape.erase(result.shape.begin());
    return result.shape.empty() ? Value(Numbers{table.type, result.codes}) : Value(result);
  }

  const Scope& scope_;
};

Table corner_of_table(const Table& table, const std::vector<uint64_t>& corner) {
  Table result{table.type, corner, {}, table.title};
  for (size_t i = 0; i < table.codes.size(); ++i) {
    bool is_inside = true;
    for (size_t axis = corner.size(), rest = i; axis-- > 0; rest /= table.shape[axis]) {
      is_inside &= rest % table.shape[axis] < corner[axis];
    }
    if (is_inside) result.codes.push_back(table.codes[i]);
  }
  return result;
}

}  // namespace

Value evaluate(const Expression& expression, const Scope& scope) { return Evaluator(scope).value(expression); }

bool holds(const Expression& condition, const Scope& scope) {
  return Evaluator(scope).any(scope.numbers_of(evaluate(condition, scope)), true);
}

void check_names(const Expression& expression, const Scope& scope) {
  for (const Expression& operand : expression.operands) check_names(operand, scope);
  try {
    if (expression.kind == Expression::Kind::name) scope.look_up(expression.text);
  } catch (const NoWave&) {  // NOLINT(bugprone-empty-catch): the name is known
  }
}

Value formatted(const Value& value, const Format& format, const Scope& scope) {
  const auto* registers = std::get_if<Registers>(&value);
  const bool is_plain = format.type == nullptr && format.letter == 0 && format.bits == 0;
  if (format.letter == 'i') refuse("only 'x' shows instructions");
  if (format.letter == 'm') {
    if (registers == nullptr && !std::holds_alternative<Table>(value)) {
      refuse("only registers can be shown as a matrix operand");
    }
    return registers != nullptr ? matrix_in(scope, *registers) : value;
  }
  if (is_plain) {
    const bool is_whole =
        registers != nullptr && registers->type == nullptr && registers->lanes == 0 && scope.lanes == 0;
    return is_whole && is_matrix_result(scope, *registers) ? matrix_in(scope, *registers) : value;
  }
  const Type* own = registers != nullptr ? scope.read(*registers).type
                                         : std::visit([](const auto& each) { return each.type; }, value);
  // A letter is about the bits of whole registers, unless they hold reals and it asks for reals.
  const bool wants_dwords =
      registers != nullptr && registers->type == nullptr && own->bits < 32 && format.letter != 'f';
  if (wants_dwords) own = &dword_type();
  const auto* numbers = std::get_if<Numbers>(&value);
  if (numbers != nullptr && numbers->is_computed && format.letter == 'f' && !own->is_real()) {
    return combine(*numbers, *numbers, true, [](Term x, Term) { return code_of(x.real); });
  }
  return retyped(value, format.type_for(*own));
}

std::string text_of(const Value& value, const Scope& scope, const Style& style, uint64_t most_elements) {
  most_elements = most_elements == 0 ? most_printed : std::min(most_elements, most_printed);
  if (const auto* table = std::get_if<Table>(&value)) {
    return text_of(corner_of_table(*table, corner_of(table->shape, most_elements)), table->shape, style);
  }
  if (const auto* array = std::get_if<Array>(&value)) {
    return text_of(scope.read(*array, corner_of(array->shape, most_elements)), array->shape, style);
  }
  return text_of(scope.numbers_of(value), style);
}

Printout Printout::parse(StringRef text, const Processor& processor) {
  const Format format = Format::take(text, processor);
  return {text.trim().str(), format, Expression::parse(text.trim().empty() ? "$" : text)};
}

}  // namespace gcnkit::debug
