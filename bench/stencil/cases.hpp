// A case of the benchmarks is a formula and a shape, such as wave8:512x512x512 or life:5003x3001.
#pragma once

#include <sstream>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/stencil.hpp>

#include "formulas.hpp"

namespace bench {

namespace stencil = gcnkit::stencil;

struct Case {
  explicit Case(const std::string& name) {
    std::istringstream words(name);
    std::getline(words, formula, ':');
    for (std::string length; std::getline(words, length, 'x');) shape.push_back(std::stoul(length));
  }

  /// The formula's place in Formulas.
  size_t number() const {
    for (size_t number = 0; number < formula_names.size(); ++number) {
      size_t axes = 0;
      with_formula(number, [&]<class Formula>(Formula) { axes = Formula::axes; });
      if (formula == formula_names[number] && shape.size() == axes) return number;
    }
    throw gcnkit::Error(fmt::format("there is no formula '{}' of {} axes", formula, shape.size()));
  }

  std::string formula;
  stencil::Shape shape;
};

inline std::vector<float> noise(size_t count, float low, float high) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t mixed = (i * 0x9e3779b97f4a7c15 ^ i * 0x9e3779b97f4a7c15 >> 29) * 0xbf58476d1ce4e5b9;
    values[i] = low + (high - low) * static_cast<float>(mixed >> 40) * 0x1p-24F;
  }
  return values;
}

template <class Formula>
stencil::Problem problem_for(const stencil::Array& start, const stencil::Array& constant) {
  stencil::Problem problem{stencil::Formula(Formula::text()),
                           {},
                           Formula::is_periodic ? stencil::Boundary::periodic : stencil::Boundary::fixed};
  for (const std::string& field : problem.formula.fields()) problem.arguments[field] = start;
  if (Formula::has_constant) problem.arguments["c"] = constant;
  return problem;
}

}  // namespace bench
