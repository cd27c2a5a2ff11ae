// The short form's types, and their names in metadata.
#pragma once

#include <cstdint>
#include <string_view>

namespace gcnkit::object {

struct ValueType {
  std::string_view name;
  std::string_view opencl_name;
  uint32_t size;
};

inline constexpr ValueType value_types[] = {
    {"i8", "char", 1},  {"u8", "uchar", 1},  {"i16", "short", 2},  {"u16", "ushort", 2},
    {"i32", "int", 4},  {"u32", "uint", 4},  {"i64", "long", 8},   {"u64", "ulong", 8},
    {"f16", "half", 2}, {"f32", "float", 4}, {"f64", "double", 8},
};

/// Wide LDS instructions need this much, so an array that they could serve gets it.
inline constexpr uint32_t lds_array_alignment = 16;

}  // namespace gcnkit::object
