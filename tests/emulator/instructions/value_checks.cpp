// ALU instructions against worked values, and against the host's own comparisons and rounding.
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include <fmt/core.h>

#include "asm/isa/decode.hpp"
#include "tests/emulator/instructions/alu_check.hpp"

namespace gcnkit::test {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

/// Any NaN will do for one.
void append_real(Expectations& words, double value, unsigned bits) {
  const auto half = std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  const auto whole = std::bit_cast<uint64_t>(value);
  const uint32_t nan_mask = bits == 16 ? 0xffff7e00 : bits == 32 ? 0x7fc00000 : 0x7ff80000;
  if (bits == 64) words.emplace_back(whole, std::isnan(value) ? 0 : ~0U);
  words.emplace_back(bits == 16   ? half
                     : bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                  : whole >> 32,
                     std::isnan(value) ? nan_mask : ~0U);
}

void append_integer(Expectations& words, uint64_t value, unsigned bits) {
  words.emplace_back(value);
  if (bits == 64) words.emplace_back(value >> 32);
}

void append_value(Expectations& words, const std::string& text) {
  if (const size_t comma = text.find(','); comma != std::string::npos) {
    Expectations halves;
    for (const std::string& half : split(text, ',')) append_value(halves, half);
    words.emplace_back((halves[0].value & 0xffff) | halves[1].value << 16);
  } else if (text.starts_with('~')) {
    append_value(words, text.substr(1));
    words.back().slack = 1;
  } else if (const bool is_hex = text.find("0x") != std::string::npos && text.find('p') == std::string::npos;
             is_hex || text.find_last_of("hfd") != text.size() - 1) {
    append_integer(words, std::stoull(text, nullptr, 0), text.ends_with('q') ? 64 : 32);
  } else {
    append_real(words, std::stod(text.substr(0, text.size() - 1)),
                text.back() == 'h'   ? 16
                : text.back() == 'f' ? 32
                                     : 64);
  }
}

Words values_of(const Expectations& words) {
  Words values;
  for (const Expected& word : words) values.push_back(word.value);
  return values;
}

Example parse_example(const std::string& text) {
  std::array<Expectations, 2> sides;
  for (size_t side = 0; side < 2; ++side) {
    for (const std::string& value : split(split(text, '=').at(side), ' ')) append_value(sides[side], value);
  }
  return {values_of(sides[0]), sides[1]};
}

bool holds(const std::string& relation, long double a, long double b) {
  const bool unordered = std::isnan(a) || std::isnan(b);
  const std::map<std::string, bool> plain = {{"f", false},      {"lt", a < b},          {"eq", a == b}, {"le", a <= b},
                                             {"gt", a > b},     {"lg", a < b || a > b}, {"ge", a >= b}, {"ne", a != b},
                                             {"o", !unordered}, {"u", unordered},       {"t", true},    {"tru", true}};
  return plain.contains(relation) ? plain.at(relation) : !plain.at(relation.substr(1));
}

/// Each pair of a few numbers, as the type reads them.
std::vector<Example> ordering_examples(const std::string& relation, char kind, unsigned bits, bool is_scalar) {
  std::vector<std::pair<long double, Expectations>> numbers;
  for (const double value : kind == 'f' ? std::vector<double>{-1, -0.0, 0, 2, NAN} : std::vector<double>{-1, 2}) {
    auto& [number, words] = numbers.emplace_back(kind == 'u' && value < 0 ? 1e30 : value, Expectations());
    kind == 'f' ? append_real(words, value, bits) : append_integer(words, static_cast<int64_t>(value), bits);
  }
  if (kind != 'f' && !is_scalar) {  // differs from 2 only in its upper half
    append_integer(numbers.emplace_back(1e3, Expectations()).second, 2 + (uint64_t{1} << bits / 2), bits);
  }
  std::vector<Example> examples;
  for (const auto& [a, a_words] : numbers) {
    for (const auto& [b, b_words] : numbers) {
      Words inputs = values_of(a_words);
      for (const Expected& word : b_words) inputs.push_back(word.value);
      examples.push_back({inputs, {holds(relation, a, b) ? 1U : 0U}});
    }
  }
  return examples;
}

std::vector<Example> class_examples(unsigned bits) {
  const double denormal = bits == 16 ? 0x1p-20 : bits == 32 ? 0x1p-140 : 0x1p-1060;
  const std::array<double, 10> members = {INFINITY, NAN, -INFINITY, -1, -denormal, -0.0, 0, denormal, 1, INFINITY};
  std::vector<Example> examples;
  for (unsigned i = 0; i < members.size(); ++i) {
    Expectations words;
    append_real(words, members[i], bits);
    if (i == 0) words[0].value |= 1;  // a signalling NaN
    for (const bool asked : {false, true}) {
      examples.push_back({values_of(words), {asked ? 1U : 0U}});
      examples.back().inputs.push_back(asked ? 1U << i : ~(1U << i));
    }
  }
  return examples;
}

/// Operands of mixed magnitudes, some of which cancel, overflow or underflow.
template <class T>
T random_real(std::mt19937_64& random, int reach) {
  const double mantissa = random() % 4 == 0 ? 1.5 : 1 + std::ldexp(static_cast<double>(random() >> 12), -52);
  const int exponent = static_cast<int>(random() % (2 * reach + 1)) - reach;
  return static_cast<T>(
      std::ldexp(random() % 2 == 0 ? mantissa : -mantissa, random() % 2 == 0 ? exponent : exponent % 2));
}

template <class T>
void add_rounded(Checks& checks, unsigned mode, const std::string& name, unsigned operands, int reach,
                 const std::function<T(T, T, T)>& meaning) {
  constexpr int directions[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::mt19937_64 random(checks.size());
  std::vector<Example> examples;
  while (examples.size() < wave_size) {
    const std::array<T, 3> x = {random_real<T>(random, reach), random_real<T>(random, reach),
                                random_real<T>(random, reach)};
    Expectations inputs, outputs;
    for (unsigned i = 0; i < operands; ++i) append_real(inputs, x[i], 8 * sizeof(T));
    std::fesetround(directions[mode]);
    const volatile T result = meaning(x[0], x[1], x[2]);
    std::fesetround(FE_TONEAREST);
    append_real(outputs, result, 8 * sizeof(T));
    if (name == "v_fma_f16") outputs[0].mask &= 0xffff;
    examples.push_back({values_of(inputs), outputs});
  }
  checks.push_back(alu_check(
      name, examples,
      fmt::format(".amdhsa_float_denorm_mode_32 3\n.amdhsa_float_round_mode_32 {0}\n.amdhsa_float_round_mode_16_64 {0}",
                  mode)));
}

/// `Wide` holds a product of halves exactly, and is the type itself for the others.
template <class T, class Wide>
void add_arithmetic(Checks& checks, unsigned mode, const std::string& type, int reach) {
  add_rounded<T>(checks, mode, "v_add_" + type, 2, reach,
                 [](T a, T b, T) { return static_cast<T>(Wide(a) + Wide(b)); });
  add_rounded<T>(checks, mode, "v_mul_" + type, 2, reach,
                 [](T a, T b, T) { return static_cast<T>(Wide(a) * Wide(b)); });
  add_rounded<T>(checks, mode, "v_fma_" + type, 3, sizeof(T) == 8 ? 400 : reach,
                 [](T a, T b, T c) { return static_cast<T>(std::fma(Wide(a), Wide(b), Wide(c))); });
}

void add_function(Checks& checks, const char* name, double lowest, double highest, double (*meaning)(double)) {
  std::vector<Example> examples;
  for (unsigned i = 0; i < wave_size; ++i) {
    const auto x = static_cast<float>(lowest + (highest - lowest) * (i + 0.37) / wave_size);
    examples.push_back(
        {{std::bit_cast<uint32_t>(x)}, {{std::bit_cast<uint32_t>(static_cast<float>(meaning(x))), ~0U, 1}}});
  }
  checks.push_back(alu_check(name, examples));
}

/// The sequence that compilers emit for a correctly rounded quotient. @ is the type, and A to H are registers.
template <class T>
Check division(const std::string& type, const std::string& refinement, int reach) {
  std::string code = "v_div_scale_@ C, vcc, B, B, A / v_div_scale_@ D, vcc, A, B, A / v_rcp_@ E, C / " + refinement +
                     "v_fma_@ F, -C, E, 1.0 / v_fma_@ E, F, E, E / v_mul_@ G, D, E / v_fma_@ F, -C, G, D / "
                     "v_fma_@ G, F, E, G / v_fma_@ F, -C, G, D / v_div_fmas_@ G, F, E, G / v_div_fixup_@ H, G, B, A";
  constexpr unsigned dwords = sizeof(T) / 4;
  for (size_t at = 0; (at = code.find_first_of("@ABCDEFGH")) != std::string::npos;) {
    const unsigned first = code[at] == 'H' ? 32 : 16 + dwords * (code[at] - 'A');
    code.replace(at, 1, code[at] == '@' ? type : fmt::format("v[{}:{}]", first, first + dwords - 1));
  }
  const auto operands = [reach](unsigned lane) {
    std::mt19937_64 random(lane + 100 * reach);
    const auto pick = [&] {
      return static_cast<T>(std::ldexp(random_real<T>(random, 1), static_cast<int>(random() % 3) * reach - reach));
    };
    return std::array{pick(), pick()};
  };
  const auto words = [](std::initializer_list<T> values) {
    Expectations all;
    for (const T value : values) append_real(all, value, 8 * sizeof(T));
    return all;
  };
  return {"gfx900", code, [=](unsigned lane) { return words({operands(lane)[0] / operands(lane)[1]}); },
          [=](unsigned lane) { return values_of(words({operands(lane)[0], operands(lane)[1]})); },
          ".amdhsa_float_denorm_mode_32 3"};
}

}  // namespace

Checks worked_value_checks() {
  const std::map<std::string, std::string> settings = {{"denormals", ".amdhsa_float_denorm_mode_32 3"},
                                                       {"plain", ".amdhsa_ieee_mode 0\n.amdhsa_dx10_clamp 0"},
                                                       {"overflow", ".amdhsa_fp16_overflow 1"}};
  Checks checks;
  std::ifstream file(GCNKIT_WORKED_VALUES);
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::string prefix = line[1] == '_' ? "" : line.substr(0, line.find(' '));
    const size_t start = prefix.empty() ? 0 : prefix.size() + 1, colon = line.find(" : ");
    std::vector<Example> examples;
    for (const std::string& text : split(line.substr(colon + 3), '|')) examples.push_back(parse_example(text));
    checks.push_back(alu_check(line.substr(start, colon - start), examples,
                               settings.contains(prefix) ? settings.at(prefix) : "",
                               prefix.starts_with("gfx") ? prefix : ""));
  }
  return checks;
}

Checks comparison_checks() {
  Checks checks;
  std::set<std::string> seen;
  for (const isa::Opcode& opcode : isa::opcodes()) {
    const std::string name(opcode.name);
    const std::vector<std::string> parts = split(name, '_');
    if (parts.size() != 4 || !parts[1].starts_with("cmp") || name[1] != '_' || !seen.insert(name).second) continue;
    const unsigned bits = std::stoi(parts[3].substr(1));
    if (parts[1] == "cmpk") {
      const auto answers = [=](unsigned) {
        const double constant = parts[3][0] == 'u' ? 0xfffe : -2;
        return Expectations{holds(parts[2], 0xfffe, constant), holds(parts[2], 5, constant)};
      };
      checks.push_back(
          {"gfx900",
           fmt::format("s_mov_b32 s4, 0xfffe / {0} s4, 0xfffe / v_mov_b32 v32, src_scc / s_mov_b32 s4, 5 / "
                       "{0} s4, 0xfffe / v_mov_b32 v33, src_scc",
                       name),
           answers});
    } else {
      checks.push_back(alu_check(name, parts[2] == "class"
                                           ? class_examples(bits)
                                           : ordering_examples(parts[2], parts[3][0], bits, name[0] == 's')));
    }
  }
  return checks;
}

Checks rounding_checks() {
  Checks checks;
  for (unsigned mode = 0; mode < 4; ++mode) {
    add_arithmetic<_Float16, double>(checks, mode, "f16", 15);
    add_arithmetic<float, float>(checks, mode, "f32", 127);
    add_arithmetic<double, double>(checks, mode, "f64", 1023);
  }
  add_function(checks, "v_exp_f32", -125, 127, [](double x) { return std::exp2(x); });
  add_function(checks, "v_log_f32", 0.5, 2, [](double x) { return std::log2(x); });
  add_function(checks, "v_log_f32", 0, 1e30, [](double x) { return std::log2(x); });
  add_function(checks, "v_rsq_f32", 0, 100, [](double x) { return 1 / std::sqrt(x); });
  add_function(checks, "v_rcp_f32", -100, 100, [](double x) { return 1 / x; });
  add_function(checks, "v_exp_f32", -1, 1, [](double x) { return std::exp2(x); });
  add_function(checks, "v_sin_f32", -3, 3, [](double x) { return std::sin(2 * M_PI * x); });
  add_function(checks, "v_cos_f32", -3, 3, [](double x) { return std::cos(2 * M_PI * x); });
  for (const int reach : {0, 45, 64, 70, 110, 126}) checks.push_back(division<float>("f32", "", reach));
  for (const int reach : {0, 380, 515, 530, 900, 1022}) {
    checks.push_back(division<double>("f64", "v_fma_@ F, -C, E, 1.0 / v_fma_@ E, F, E, E / ", reach));
  }
  return checks;
}

}  // namespace gcnkit::test
