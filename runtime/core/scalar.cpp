#include <gcnkit/scalar.hpp>

#include <array>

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

}  // namespace gcnkit
