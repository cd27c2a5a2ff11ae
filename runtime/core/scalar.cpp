#include <gcnkit/scalar.hpp>

#include <array>

#include <gcnkit/code_object.hpp>

namespace gcnkit {
namespace {

struct ScalarFacts {
  std::string_view name;
  std::string_view opencl_name;
  size_t size;
};

constexpr std::array<ScalarFacts, 11> scalar_facts{{
    {"i8", "char", 1},
    {"u8", "uchar", 1},
    {"i16", "short", 2},
    {"u16", "ushort", 2},
    {"i32", "int", 4},
    {"u32", "uint", 4},
    {"i64", "long", 8},
    {"u64", "ulong", 8},
    {"f16", "half", 2},
    {"f32", "float", 4},
    {"f64", "double", 8},
}};

}  // namespace

std::string_view name_of(ScalarType type) { return scalar_facts[static_cast<size_t>(type)].name; }

size_t size_of(ScalarType type) { return scalar_facts[static_cast<size_t>(type)].size; }

std::optional<ScalarType> parse_scalar_type(std::string_view name) {
  for (size_t i = 0; i < scalar_facts.size(); ++i) {
    if (name == scalar_facts[i].name || name == scalar_facts[i].opencl_name) return static_cast<ScalarType>(i);
  }
  return std::nullopt;
}

bool DeclaredType::admits(ScalarType given) const {
  return size_of(element) == 1 || (size_of(element) == size_of(given) && is_float(element) == is_float(given));
}

std::optional<DeclaredType> declared_type(const ArgumentInfo& argument) {
  const std::string_view name = std::string_view(argument.type_name).substr(0, argument.type_name.find('*'));
  if (const auto scalar = parse_scalar_type(name)) return DeclaredType{*scalar};
  if (argument.kind != ArgumentInfo::Kind::buffer) return std::nullopt;
  const auto element = parse_scalar_type(name.substr(0, name.find_first_of("123468")));
  return element ? std::optional(DeclaredType{*element, true}) : std::nullopt;
}

}  // namespace gcnkit
