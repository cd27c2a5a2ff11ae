// Every conversion to or from a narrow float, against LLVM's APFloat. The model knows an instruction only by its name.
#include <cmath>
#include <map>
#include <random>
#include <regex>

#include <fmt/format.h>
#include <llvm/ADT/APFloat.h>

#include "asm/isa/decode.hpp"
#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

using llvm::APFloat;
using llvm::APInt;

class RealType {
 public:
  RealType(const std::string& name, bool is_mi300) {
    const std::map<std::string, const llvm::fltSemantics*> types = {
        {"f32", &APFloat::IEEEsingle()},
        {"f16", &APFloat::IEEEhalf()},
        {"bf16", &APFloat::BFloat()},
        {"fp8", is_mi300 ? &APFloat::Float8E4M3FNUZ() : &APFloat::Float8E4M3FN()},
        {"bf8", is_mi300 ? &APFloat::Float8E5M2FNUZ() : &APFloat::Float8E5M2()},
        {"fp6", &APFloat::Float6E2M3FN()},
        {"bf6", &APFloat::Float6E3M2FN()},
        {"fp4", &APFloat::Float4E2M1FN()}};
    semantics_ = types.at(name);
  }

  unsigned bits() const { return APFloat::getSizeInBits(*semantics_); }
  double largest() const { return APFloat::getLargest(*semantics_).convertToDouble(); }
  double value_of(uint64_t code) const { return APFloat(*semantics_, APInt(bits(), code)).convertToDouble(); }

  uint64_t nearest(double value) const {
    APFloat number(value);
    bool is_inexact = false;
    number.convert(*semantics_, APFloat::rmNearestTiesToEven, &is_inexact);
    return number.bitcastToAPInt().getZExtValue();
  }

  /// The distance between neighbouring numbers at this value.
  double spacing(double value) const {
    const int exponent = std::max<int>(std::ilogb(value), APFloat::semanticsMinExponent(*semantics_));
    return std::ldexp(1, exponent + 1 - static_cast<int>(APFloat::semanticsPrecision(*semantics_)));
  }

  /// The random bits are a fraction of the spacing, as finely as fp32 resolves it.
  double rounded_stochastically(double value, uint32_t random) const {
    const int resolved = 24 - static_cast<int>(APFloat::semanticsPrecision(*semantics_));
    const double steps = std::abs(value) / spacing(value) + std::ldexp(random >> (32 - resolved), -resolved);
    return std::copysign(std::floor(steps) * spacing(value), value);
  }

 private:
  const llvm::fltSemantics* semantics_;
};

struct NamedConversion {
  RealType result, source;
  unsigned count;
  bool is_scaled, is_stochastic;
  unsigned value_sources;
  bool saturates = false;
  unsigned source_part = 0, result_part = 0;  ///< of a register that is not filled
};

struct ConversionCase {
  Words inputs;  ///< the values, the random bits and the scale
  Expectations results;
};

/// Any code of a narrow source. For a wide one, a number of the result's type, a tie between two, or anything near.
uint64_t source_code(const NamedConversion& conversion, std::mt19937& random, double scale) {
  const RealType &source = conversion.source, &result = conversion.result;
  const auto any_code = [&](const RealType& type) { return random() >> (32 - type.bits()); };
  if (source.bits() <= 8) return any_code(source);
  if (source.bits() < result.bits()) return source.nearest(source.value_of(any_code(source)));  // a NaN is made quiet
  double value = result.value_of(any_code(result));
  if (random() % 8 == 0 || !std::isfinite(value)) value = std::copysign(result.largest(), value);
  if (random() % 8 == 0) value = std::ldexp(value, static_cast<int>(random() % 40) - 30);
  const double fraction = random() % 2 == 0 ? static_cast<double>(random() % 3) / 2 : std::ldexp(random(), -31);
  return source.nearest((value + std::copysign(fraction * result.spacing(value), value)) * scale);
}

ConversionCase case_of(const NamedConversion& conversion, unsigned seed) {
  const RealType &source = conversion.source, &result = conversion.result;
  std::mt19937 random(seed);
  const int reach = random() % 4 == 0 ? 127 : 6;
  const int exponent = conversion.is_scaled ? static_cast<int>(random() % (2 * reach + 1)) - reach : 0;
  const double scale = std::ldexp(1, exponent);
  const unsigned source_bits = conversion.count * source.bits(), result_bits = conversion.count * result.bits();
  const uint32_t first_dither = random();
  APInt values(std::max(source_bits, 32U), random()), results(std::max(result_bits, 32U), 0xcafecafe);
  APInt counted = APInt::getAllOnes(results.getBitWidth());
  uint32_t dither = first_dither;
  for (unsigned n = 0; n < conversion.count; ++n, dither = dither << 1 ^ (dither >> 31) * 197) {
    const uint64_t code = source_code(conversion, random, scale);
    const unsigned place = conversion.value_sources == 2 ? n % 2 * conversion.count / 2 + n / 2 : n;
    values.insertBits(code, conversion.source_part * source_bits + place * source.bits(), source.bits());
    double value = source.bits() < result.bits() ? source.value_of(code) * scale : source.value_of(code) / scale;
    if (conversion.is_stochastic && std::isfinite(value)) value = result.rounded_stochastically(value, dither);
    const bool limits_finite = conversion.saturates && result.largest() == 65504 && std::isfinite(value);
    if (result.bits() < 8 || (conversion.saturates && result.bits() == 8) || limits_finite) {
      value = std::clamp(value, -result.largest(), result.largest());
    }
    const unsigned first = conversion.result_part * result_bits + n * result.bits();
    results.insertBits(result.nearest(value), first, result.bits());
    // A NaN may have any sign and payload. An 8-bit one here comes from an overflow, and has a single form.
    if (std::isnan(value)) counted.insertBits(result.nearest(NAN), first, result.bits());
  }
  ConversionCase made;
  for (unsigned at = 0; at < values.getBitWidth(); at += 32) {
    made.inputs.push_back(values.extractBitsAsZExtValue(32, at));
  }
  made.inputs.push_back(first_dither);
  made.inputs.push_back((exponent + 127) << 23 | (random() & 0x807fffff));
  for (unsigned at = 0; at < results.getBitWidth(); at += 32) {
    made.results.emplace_back(results.extractBitsAsZExtValue(32, at), counted.extractBitsAsZExtValue(32, at));
  }
  return made;
}

/// The text of op_sel has a digit for each source, and then the result's. A byte of the result takes two digits.
std::string part_selection(const NamedConversion& conversion, unsigned sources) {
  if (conversion.source_part == 0 && conversion.result_part == 0) return "";
  const bool writes_byte = conversion.count * conversion.result.bits() == 8;
  std::vector<unsigned> digits(writes_byte ? 4 : sources + 1);
  digits[0] = conversion.source_part & 1;
  digits[1] = conversion.source_part >> 1;
  if (writes_byte) digits[2] = conversion.result_part & 1;
  digits.back() = conversion.result_part >> (writes_byte ? 1 : 0);
  return fmt::format(" op_sel:[{}]", fmt::join(digits, ","));
}

Check conversion_check(const char* target, const std::string& name, const NamedConversion& conversion, unsigned seed) {
  const ConversionCase sample = case_of(conversion, 0);
  const size_t value_dwords = sample.inputs.size() - 2, each = value_dwords / conversion.value_sources;
  std::string code = "; " + name + "\n";
  for (size_t i = sample.inputs.size(); i-- > 0;) code += fmt::format("v_mov_b32 v{}, v{}\n", 64 + i, 16 + i);
  std::vector<std::string> sources;
  for (size_t first = 64; first < 64 + value_dwords; first += each) {
    sources.push_back(fmt::format("v[{}:{}]", first, first + each - 1));
  }
  if (conversion.is_stochastic) sources.push_back(fmt::format("v{}", 64 + value_dwords));
  if (conversion.is_scaled) sources.push_back(fmt::format("v{}", 65 + value_dwords));
  code += fmt::format("v_mov_b32 v32, 0xcafecafe\n{} v[32:{}], {}{}", name, 31 + sample.results.size(),
                      fmt::join(sources, ", "), part_selection(conversion, sources.size()));
  return {target, code, [=](unsigned lane) { return case_of(conversion, wave_size * seed + lane).results; },
          [=](unsigned lane) { return case_of(conversion, wave_size * seed + lane).inputs; },
          fmt::format(".amdhsa_float_denorm_mode_32 3\n.amdhsa_fp16_overflow {:d}", conversion.saturates)};
}

}  // namespace

Checks minifloat_checks() {
  const std::string type = "(f32|f16|bf16|[fb][pf][468])";
  const std::regex pattern("v_cvt_(scalef32_)?(sr_)?(pk_|pk32_|2xpk16_)?" + type + "_" + type);
  Checks checks;
  for (const char* target : {"gfx942", "gfx950"}) {
    const bool is_mi300 = target == std::string_view("gfx942");
    for (const isa::Opcode* opcode : isa::opcodes(*Target::parse(target).processor)) {
      const std::string name(opcode->name);
      std::smatch part;
      if (!std::regex_match(name, part, pattern) || target_with(name) == "gfx900") continue;
      const unsigned count = !part[3].matched ? 1 : part[3] == "pk_" ? 2 : 32;
      const bool has_two = part[3] == "2xpk16_" || (part[3] == "pk_" && part[5] == "f32" && !part[2].matched);
      NamedConversion conversion{RealType(part[4], is_mi300),
                                 RealType(part[5], is_mi300),
                                 count,
                                 part[1].matched,
                                 part[2].matched,
                                 has_two ? 2U : 1U};
      const unsigned source_parts = conversion.is_scaled ? std::max(32 / (count * conversion.source.bits()), 1U) : 1;
      const unsigned result_parts = std::max(32 / (count * conversion.result.bits()), 1U);
      for (unsigned round = 0; round < (count == 32 ? 1 : 3); ++round) {
        conversion.saturates = round == 1;
        conversion.source_part = round % source_parts;
        conversion.result_part = (round + 1) % result_parts;
        checks.push_back(conversion_check(target, name, conversion, checks.size()));
      }
    }
  }
  return checks;
}

}  // namespace gcnkit::test
