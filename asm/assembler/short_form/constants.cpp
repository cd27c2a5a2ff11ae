// The hardware converts no constant: an integer where a float is expected is taken for its bits, so that 1 is 1.4e-45.
// In a short kernel that is an error, unless the number is written as bits. So is the reverse.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {

void check_constant(Sweep& sweep, const Statement& so_far, const Value& value, const char* at, bool is_last) {
  if (value.is_bits || value.missing != nullptr || value.is_address()) return;
  const std::string_view name = isa::base_name(so_far.mnemonic);
  if (value.real && value.number != 0 && so_far.has(Trait::integer_sources)) {
    fail(at, fmt::format("{} takes integers, and would use the bits of {}; write an integer, or the bits in hex", name,
                         spell(Token{.kind = Token::Kind::real, .value = value.number})));
  }
  const auto [dividend, divisor] = value.rounded_quotient;
  if ((value.real || value.number == 0) && divisor == 0) return;
  const auto commas = std::ranges::count_if(so_far.tokens, [](const Token& token) { return token.is(','); });
  const bool is_first_source = commas <= 1 && !is_last;
  if (!so_far.has(Trait::float_sources) || (so_far.has(Trait::one_float_source) && !is_first_source)) return;
  if (divisor != 0) {
    fail(at, fmt::format("{0} takes floats, but {1} / {2} is the integer {3}; write {1}.0 / {2}", name, dividend,
                         divisor, dividend / int64_t{divisor}));
  }
  const std::string message =
      fmt::format("{0} takes floats, and would use the integer {1} as their bits; write {1}.0, or the bits in hex",
                  name, value.number);
  // Only an integer can give both halves of a packed operand.
  if (!so_far.has(Trait::packed_f16)) fail(at, message);
  sweep.diagnostics.warning(sweep.spot(at), message);
}

}  // namespace gcnkit::as
