#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace gcnkit {

struct ArgumentInfo;

/// The type of a scalar argument or of a buffer's elements.
enum class ScalarType : uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

std::string_view name_of(ScalarType type);
size_t size_of(ScalarType type);
inline bool is_float(ScalarType type) { return type >= ScalarType::f16; }
inline bool is_signed_integer(ScalarType type) { return !is_float(type) && static_cast<unsigned>(type) % 2 == 0; }

/// Takes gcnkit's names ("u32") and OpenCL's ("uint").
std::optional<ScalarType> parse_scalar_type(std::string_view name);

struct DeclaredType {
  /// Whether memory of this type may hold the other. Bytes stand for anything, and signedness makes no difference.
  bool admits(ScalarType given) const;

  ScalarType element;
  bool is_vector = false;  ///< as in "float4*"
};

/// The type of a scalar argument, or of what a buffer argument points to, if the metadata names one.
std::optional<DeclaredType> declared_type(const ArgumentInfo& argument);

/// The result is empty for a type that is no scalar, such as a struct or std::byte.
template <class T>
constexpr std::optional<ScalarType> scalar_type_of() {
  if constexpr (std::is_same_v<T, float>) {
    return ScalarType::f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return ScalarType::f64;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr unsigned log_size = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
    return static_cast<ScalarType>(2 * log_size + (std::is_signed_v<T> ? 0 : 1));
  } else {
    return std::nullopt;
  }
}

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
decltype(auto) visit_scalar(ScalarType type, Visitor&& visitor) {
  switch (type) {
    case ScalarType::i8: return visitor(int8_t{});
    case ScalarType::u8: return visitor(uint8_t{});
    case ScalarType::i16: return visitor(int16_t{});
    case ScalarType::u16: return visitor(uint16_t{});
    case ScalarType::i32: return visitor(int32_t{});
    case ScalarType::u32: return visitor(uint32_t{});
    case ScalarType::i64: return visitor(int64_t{});
    case ScalarType::u64: return visitor(uint64_t{});
    case ScalarType::f16: return visitor(_Float16{});
    case ScalarType::f32: return visitor(float{});
    default: return visitor(double{});
  }
}

}  // namespace gcnkit
