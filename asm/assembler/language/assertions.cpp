#include <fmt/format.h>

#include "asm/assembler/language/expression.hpp"

namespace gcnkit::as {
namespace {

Value parse_address(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const Value value = evaluate(sweep, cursor);
  if (is_known(sweep, value, at) && !value.is_address()) fail(at, "expected a label");
  return value;
}

template <bool has_distance>
void assert_layout(Sweep& sweep, Cursor& cursor) {
  LayoutAssertion assertion{.from = parse_address(sweep, cursor), .place = sweep.reader.place()};
  cursor.expect(',');
  assertion.to = parse_address(sweep, cursor);
  if (has_distance) {
    cursor.expect(',');
    assertion.distance = integer(sweep, cursor, INT32_MIN, INT32_MAX, "a distance");
  }
  if (sweep.unknown) return;
  sweep.memory.add(2 * sizeof assertion);
  sweep.layout_assertions.push_back(assertion);
}

}  // namespace

constexpr Directives assertion_directives = {
    {".assert_distance", assert_layout<true>},
    {".assert_order", assert_layout<false>},
};

void check_layout(Sweep& sweep) {
  // One edit moves all that follows it by the same amount, and is told once.
  int64_t last_shift = 0;
  for (const auto& [from, to, distance, place] : sweep.layout_assertions) {
    const auto found = static_cast<int64_t>(sweep.object.address_of(to) - sweep.object.address_of(from));
    if (!distance) {
      if (found < 0) sweep.diagnostics.error({place}, "the code depends on the order of these, which has changed");
    } else if (const int64_t shift = found - *distance; std::exchange(last_shift, shift) != shift && shift != 0) {
      sweep.diagnostics.error(
          {place}, fmt::format("the code depends on a distance of {} bytes here, and it is {}", *distance, found));
    }
  }
}

}  // namespace gcnkit::as
