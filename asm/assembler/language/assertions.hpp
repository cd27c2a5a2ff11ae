// .assert_distance and .assert_order, with which a source states the layout that its numbers depend on.
#pragma once

#include <optional>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/language/symbols.hpp"

namespace gcnkit::as {

struct LayoutAssertion {
  Value from, to;
  std::optional<int64_t> distance;  ///< Without one, any that is not negative will do.
  Place place;
};

/// Reports those that do not hold. The sweep must be the last, and linked.
void check_layout(Sweep& sweep);

}  // namespace gcnkit::as
