#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "stencil/update.hpp"

namespace gcnkit::stencil::detail {

/// A formula whose names have no values yet, so that each is still a field of the update.
struct ParsedFormula {
  schedules::Update update;
  std::string name;
  std::vector<size_t> first_lines{};  ///< where each field is first named
  unsigned axes = 0;                  ///< the length of every offset, or 0 if there is none
};

/// Throws SourceError.
ParsedFormula parse_formula(std::string_view text, std::string_view name);

}  // namespace gcnkit::stencil::detail
