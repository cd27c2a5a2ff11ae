// Seeded random stencils, and an evaluator in plain C++ that shares nothing with the library.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <gcnkit/stencil.hpp>

namespace gcnkit::test {

/// What a run leaves: each field that changes, and under "receivers" their values, step after step.
using Results = std::map<std::string, std::vector<float>>;

class RandomStencil {
 public:
  /// The seed goes through the numbers of axes first, and then the boundaries. The first axis has `least_rows` or more.
  explicit RandomStencil(unsigned seed, uint64_t least_rows = 1);

  /// The formula, the shape and the boundary, for a failure's message.
  std::string description() const;
  /// Its receivers append to `results`.
  stencil::Problem problem(Results& results) const;
  Results evaluate(unsigned steps) const;

 private:
  using Index = std::array<int64_t, 3>;

  struct Term {
    std::string operation;  ///< as it is written, or "number", "read" or "let"
    std::vector<Term> operands{};
    float value = 0;
    size_t name = 0;  ///< of an array or a let
    Index offset{};
  };

  struct NamedArray {
    std::string name;
    std::vector<float> cells;
  };

  unsigned below(unsigned limit) { return random_() % limit; }
  float any_value();
  Term read();
  Term term(unsigned depth);
  stencil::Point point();
  std::string text_of(const Term& term, int least_precedence = 0) const;
  std::string text() const;

  size_t place_of(const Index& index) const;
  float value_of(const Term& term, const std::vector<NamedArray>& arrays, const Index& cell) const;
  float sum_of(const Term& term, const std::vector<NamedArray>& arrays, const Index& cell) const;
  const Term* behind_lets(const Term* term) const;

  std::mt19937 random_;
  stencil::Boundary boundary_;
  stencil::Shape shape_;
  Index lengths_{1, 1, 1};
  Index radius_{};  ///< how far a read may reach
  Index reach_{};   ///< and how far one does
  bool is_star_ = false;
  std::vector<NamedArray> arrays_;  ///< the fields that change, and then the constants
  std::vector<Term> lets_;
  std::vector<Term> updates_;
  std::vector<stencil::Point> sources_;
  std::vector<stencil::Point> receivers_;
};

/// Adds the solver's fields to the results.
void read_fields(const stencil::Solver& solver, const stencil::Formula& formula, Results& results);
/// Zeros of either sign are equal, since min() and max() may give either.
void expect_same_results(const Results& got, const Results& wanted);

}  // namespace gcnkit::test
