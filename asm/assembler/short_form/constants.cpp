// The hardware converts no constant: an integer where a float is expected is taken for its bits, so that 1 is 1.4e-45.
// In a short kernel that is an error, unless the number is written as bits. So is the reverse.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {
namespace {

/// Only their first source is a float.
constexpr std::string_view with_integer_sources[] = {"v_ldexp_",      "v_cmp_class_", "v_cmpx_class_",
                                                     "v_trig_preop_", "v_cvt_pk_u8_", "v_cvt_pkaccum_u8_"};
/// Adding or comparing a float's bits has its uses, and these have none for them.
constexpr std::string_view integer_arithmetic[] = {"v_mul_", "v_mad_", "v_cvt_", "s_mul"};

bool has_prefix_among(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool takes_float(std::string_view name, bool may_be_first_source) {
  const bool has_float_sources = name.ends_with("f16") || name.ends_with("f32") || name.ends_with("f64");
  return has_float_sources && name.starts_with("v_") && name != "v_pack_b32_f16" &&
         (may_be_first_source || !has_prefix_among(name, with_integer_sources));
}

bool takes_integer(std::string_view name) {
  const char type = name[name.rfind('_') + 1];
  return (type == 'i' || type == 'u') && has_prefix_among(name, integer_arithmetic);
}

}  // namespace

void check_constant(Pass& pass, const Statement& so_far, const Value& value, const char* at, bool is_last) {
  if (value.is_bits || value.missing != nullptr || value.is_address()) return;
  const std::string_view name = isa::base_name(so_far.mnemonic);
  if (value.real && value.number != 0 && takes_integer(name)) {
    fail(at, fmt::format("{} takes integers, and would use the bits of {}; write an integer, or the bits in hex", name,
                         spell(Token{.kind = Token::Kind::real, .value = value.number})));
  }
  const auto [dividend, divisor] = value.rounded_quotient;
  if ((value.real || value.number == 0) && divisor == 0) return;
  const auto commas = std::ranges::count_if(so_far.tokens, [](const Token& token) { return token.is(','); });
  if (!takes_float(name, commas <= 1 && !is_last)) return;
  if (divisor != 0) {
    fail(at, fmt::format("{0} takes floats, but {1} / {2} is the integer {3}; write {1}.0 / {2}", name, dividend,
                         divisor, dividend / int64_t{divisor}));
  }
  const std::string message =
      fmt::format("{0} takes floats, and would use the integer {1} as their bits; write {1}.0, or the bits in hex",
                  name, value.number);
  // Only an integer can give both halves of a packed operand.
  if (!name.starts_with("v_pk_") || !name.ends_with("f16")) fail(at, message);
  pass.diagnostics.warning(pass.spot(at), message);
}

}  // namespace gcnkit::as
