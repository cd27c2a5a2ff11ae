#include "tests/stencil/random_formula.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace gcnkit::test {
namespace {

using stencil::Boundary;

/// Names that the assembler or a kernel might take for its own.
const std::vector<std::string> array_names{"u", "v0", "steps", "exec", "barrier", "s_1"};

/// From the loosest binding to the tightest.
const std::vector<std::vector<std::string>> operator_levels{
    {"?"}, {"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "/"}, {"negate", "!"}};

int precedence_of(const std::string& operation) {
  return std::ranges::find_if(operator_levels,
                              [&](const auto& level) { return std::ranges::count(level, operation); }) -
         operator_levels.begin();
}

float without_denormals(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? 0 : value; }

float amplitude_of(size_t source, uint64_t step) { return static_cast<float>((step * 7 + source * 3) % 11) / 8 - 0.5F; }

}  // namespace

RandomStencil::RandomStencil(unsigned seed, uint64_t least_rows)
    : random_(seed), boundary_(static_cast<Boundary>(seed / 3 % 3)), shape_(1 + seed % 3), is_star_(below(2) == 0) {
  constexpr unsigned longest_sides[3][3] = {{3000}, {70, 300}, {20, 24, 140}};
  const unsigned radius = below(4) == 0 ? 8 : 1 + below(2);
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    const unsigned longest = below(6) == 0 ? 5 : longest_sides[shape_.size() - 1][axis];
    lengths_[axis] = shape_[axis] = (axis == 0 ? least_rows : 1) + below(longest);
    radius_[axis] = below(3) == 0 ? below(radius + 1) : radius;
  }
  const unsigned fields = 1 + below(3), arrays = fields + below(3);
  for (unsigned i = 0; i < arrays; ++i) {
    arrays_.push_back({array_names[(seed + i) % array_names.size()], std::vector<float>(stencil::count_cells(shape_))});
    std::ranges::generate(arrays_.back().cells, [&] { return any_value(); });
  }
  for (unsigned count = below(3); count > 0; --count) lets_.push_back(term(2));

  // The first field uses every name, and each stays between -2 and 2. Others may be plain copies.
  Term all = term(3);
  for (size_t i = 0; i < arrays; ++i) all = {"+", {all, {"*", {{"number", {}, any_value()}, {"read", {}, 0, i}}}}};
  for (size_t i = 0; i < lets_.size(); ++i) all = {"-", {all, {"let", {}, 0, i}}};
  for (size_t i = 0; i < fields; ++i) {
    const Term value = i == 0 ? all : Term{"+", {term(3), read()}};
    const Term bounded{"max", {{"min", {{"*", {value, {"number", {}, 0.4F}}}, {"number", {}, 2}}}, {"number", {}, -2}}};
    updates_.push_back(i != 0 && below(2) == 0 ? Term{"read", {}, 0, i - 1} : bounded);
  }
  const auto measure = [&](const auto& again, const Term& term) -> void {
    for (size_t axis = 0; axis < reach_.size(); ++axis) {
      reach_[axis] = std::max(reach_[axis], std::abs(term.offset[axis]));
    }
    for (const Term& operand : term.operands) again(again, operand);
  };
  for (const Term& root : lets_) measure(measure, root);
  for (const Term& root : updates_) measure(measure, root);
  if (below(2) == 0) return;
  for (unsigned count = below(5); count > 0; --count) sources_.push_back(point());
  for (unsigned count = below(90); count > 0; --count) receivers_.push_back(point());
}

float RandomStencil::any_value() { return static_cast<float>(below(20001)) / 10000 - 1; }

RandomStencil::Term RandomStencil::read() {
  Term result{"read", {}, 0, below(arrays_.size())};
  const size_t star_axis = below(shape_.size());
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (!is_star_ || axis == star_axis) result.offset[axis] = below(2 * radius_[axis] + 1) - radius_[axis];
  }
  return result;
}

/// No operation has numbers alone for its operands, and none gives infinity or NaN.
RandomStencil::Term RandomStencil::term(unsigned depth) {
  if (depth == 0) return !lets_.empty() && below(5) == 0 ? Term{"let", {}, 0, below(lets_.size())} : read();
  const auto inner = [&] { return term(below(depth)); };
  const auto inner_or_number = [&] { return below(4) == 0 ? Term{"number", {}, any_value()} : inner(); };
  const auto one_of = [&](const std::vector<std::string>& choices) { return choices[below(choices.size())]; };
  switch (below(12)) {
    case 0: return {one_of({"negate", "abs", "!"}), {inner()}};
    case 1: return {"sqrt", {{"abs", {inner()}}}};
    case 2: return {"/", {inner_or_number(), {"+", {{"abs", {inner()}}, {"number", {}, 0.75F}}}}};
    case 3: return {one_of({"min", "max"}), {term(depth - 1), inner_or_number()}};
    case 4: return {one_of({"<", "<=", ">", ">=", "==", "!=", "&&", "||"}), {term(depth - 1), inner_or_number()}};
    case 5: return {"?", {{one_of({"<", ">="}), {inner(), inner_or_number()}}, term(depth - 1), inner_or_number()}};
    default: return {one_of({"+", "+", "-", "*"}), {inner_or_number(), term(depth - 1)}};
  }
}

stencil::Point RandomStencil::point() {
  stencil::Point result{arrays_[below(updates_.size())].name, {}};
  for (const uint64_t length : shape_) result.cell.push_back(below(length));
  return result;
}

/// It has only the brackets that C's order of precedence needs.
std::string RandomStencil::text_of(const Term& term, int least_precedence) const {
  const std::string& operation = term.operation;
  if (operation == "number") return fmt::format("{}", term.value);
  if (operation == "let") return fmt::format("value{}", term.name);
  if (operation == "read") {
    if (term.offset == Index{}) return arrays_[term.name].name;
    return fmt::format("{}[{}]", arrays_[term.name].name, fmt::join(std::span(term.offset).first(shape_.size()), ","));
  }
  const int own = precedence_of(operation);
  const auto part = [&](size_t i, int least) { return text_of(term.operands[i], least); };
  if (own == std::ssize(operator_levels)) {
    return fmt::format("{}({}{})", operation, part(0, 0), term.operands.size() == 2 ? ", " + part(1, 0) : "");
  }
  std::string text;
  if (term.operands.size() == 1) {
    text = (operation == "!" ? "!" : "-") + part(0, own);
  } else if (term.operands.size() == 2) {
    text = fmt::format("{} {} {}", part(0, own + (own == precedence_of("<") ? 1 : 0)), operation, part(1, own + 1));
  } else {
    text = fmt::format("{} ? {} : {}", part(0, 1), part(1, 0), part(2, 0));
  }
  return own < least_precedence ? "(" + text + ")" : text;
}

std::string RandomStencil::text() const {
  std::string lines;
  for (size_t i = 0; i < lets_.size(); ++i) lines += fmt::format("let value{} = {}\n", i, text_of(lets_[i]));
  for (size_t i = 0; i < updates_.size(); ++i) lines += fmt::format("{} = {}\n", arrays_[i].name, text_of(updates_[i]));
  return lines;
}

std::string RandomStencil::description() const {
  return fmt::format("shape ({}), boundary {}, {} sources, {} receivers:\n{}", fmt::join(shape_, ","),
                     std::array{"fixed", "zero", "periodic"}[static_cast<size_t>(boundary_)], sources_.size(),
                     receivers_.size(), text());
}

stencil::Problem RandomStencil::problem(Results& results) const {
  stencil::Problem problem{stencil::Formula(text()), {}, boundary_, {}, sources_, receivers_};
  for (const NamedArray& array : arrays_) problem.arguments[array.name] = stencil::Array::view(shape_, array.cells);
  problem.excite = [](uint64_t step, std::span<float> amplitudes) {
    for (size_t i = 0; i < amplitudes.size(); ++i) amplitudes[i] = amplitude_of(i, step);
  };
  problem.record = [&traces = results["receivers"]](uint64_t, std::span<const float> values) {
    traces.insert(traces.end(), values.begin(), values.end());
  };
  return problem;
}

size_t RandomStencil::place_of(const Index& index) const {
  return (index[0] * lengths_[1] + index[1]) * lengths_[2] + index[2];
}

const RandomStencil::Term* RandomStencil::behind_lets(const Term* term) const {
  return term->operation == "let" ? behind_lets(&lets_[term->name]) : term;
}

/// A product that is added or subtracted is not rounded first. Of two, that is the right one in a sum, and neither in
/// a difference.
float RandomStencil::sum_of(const Term& term, const std::vector<NamedArray>& arrays, const Index& cell) const {
  const auto value = [&](const Term& part) { return value_of(part, arrays, cell); };
  const Term &left = *behind_lets(&term.operands[0]), &right = *behind_lets(&term.operands[1]);
  const float sign = term.operation == "+" ? 1 : -1;
  if (sign < 0 && left.operation == "*" && right.operation == "*") return value(left) - value(right);
  if (right.operation == "*") return std::fma(sign * value(right.operands[0]), value(right.operands[1]), value(left));
  if (left.operation == "*") return std::fma(value(left.operands[0]), value(left.operands[1]), sign * value(right));
  return value(left) + sign * value(right);
}

float RandomStencil::value_of(const Term& term, const std::vector<NamedArray>& arrays, const Index& cell) const {
  const std::string_view operation = term.operation;
  if (operation == "read") {
    Index at{};
    for (size_t axis = 0; axis < at.size(); ++axis) {
      const int64_t index = cell[axis] + term.offset[axis];
      at[axis] = (index % lengths_[axis] + lengths_[axis]) % lengths_[axis];
      if (at[axis] != index && boundary_ != Boundary::periodic) return 0;
    }
    return arrays[term.name].cells[place_of(at)];
  }
  if (operation == "number") return term.value;
  if (operation == "let") return value_of(lets_[term.name], arrays, cell);
  if (operation == "+" || operation == "-") return without_denormals(sum_of(term, arrays, cell));
  const float a = value_of(term.operands[0], arrays, cell);
  if (operation == "negate") return -a;
  if (operation == "!") return a == 0;
  if (operation == "abs") return std::abs(a);
  if (operation == "sqrt") return std::sqrt(a);
  if (operation == "?") return value_of(term.operands[a != 0 ? 1 : 2], arrays, cell);
  const float b = value_of(term.operands[1], arrays, cell);
  if (operation == "*") return without_denormals(a * b);
  if (operation == "/") return without_denormals(a / b);
  if (operation == "min") return std::min(a, b);
  if (operation == "max") return std::max(a, b);
  if (operation == "&&") return a != 0 && b != 0;
  if (operation == "||") return a != 0 || b != 0;
  if (operation == "!=") return a != b;
  return (operation.front() == '<' && a < b) || (operation.front() == '>' && a > b) ||
         (operation.back() == '=' && a == b);
}

Results RandomStencil::evaluate(unsigned steps) const {
  Results results{{"receivers", {}}};
  std::vector<NamedArray> now = arrays_;
  const auto at = [&](const stencil::Point& point) -> float& {
    Index index{};
    std::ranges::copy(point.cell, index.begin());
    return std::ranges::find(now, point.field, &NamedArray::name)->cells[place_of(index)];
  };
  const Index margin = boundary_ == Boundary::fixed ? reach_ : Index{};
  for (unsigned step = 0; step < steps; ++step) {
    const std::vector<NamedArray> old = now;
    for (int64_t z = margin[0]; z < lengths_[0] - margin[0]; ++z) {
      for (int64_t y = margin[1]; y < lengths_[1] - margin[1]; ++y) {
        for (int64_t x = margin[2]; x < lengths_[2] - margin[2]; ++x) {
          for (size_t i = 0; i < updates_.size(); ++i) {
            now[i].cells[place_of({z, y, x})] = value_of(updates_[i], old, {z, y, x});
          }
        }
      }
    }
    for (size_t i = 0; i < sources_.size(); ++i) at(sources_[i]) += amplitude_of(i, step);
    for (const stencil::Point& receiver : receivers_) results["receivers"].push_back(at(receiver));
  }
  for (size_t i = 0; i < updates_.size(); ++i) results[now[i].name] = now[i].cells;
  return results;
}

void read_fields(const stencil::Solver& solver, const stencil::Formula& formula, Results& results) {
  for (const std::string& name : formula.fields()) results[name] = solver.field(name).values();
}

void expect_same_results(const Results& got, const Results& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (const auto& [name, values] : wanted) {
    ASSERT_EQ(got.at(name).size(), values.size()) << name;
    const auto [is, should_be] = std::ranges::mismatch(got.at(name), values);
    ASSERT_TRUE(should_be == values.end())
        << fmt::format("value {} of {} is {}, not {}", should_be - values.begin(), name, *is, *should_be);
  }
}

}  // namespace gcnkit::test
