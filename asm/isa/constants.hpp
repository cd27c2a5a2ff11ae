// The values of inline constants and literals, which depend on the operand's type.
#pragma once

#include <bit>
#include <cstdint>

#include "asm/isa/form.hpp"

namespace gcnkit::isa {

constexpr bool is_64_bits(Type type) { return type == Type::b64 || type == Type::i64 || type == Type::f64; }
constexpr bool is_16_bits(Type type) { return type == Type::b16 || type == Type::f16 || type == Type::bf16; }

constexpr uint64_t narrowed(uint64_t value, Type type) {
  if (is_64_bits(type)) return value;
  return value & (is_16_bits(type) ? 0xffff : 0xffffffff);
}

constexpr int integer_constant(int number) {
  return number < int{reg::minus_one} ? number - int{reg::zero} : int{reg::minus_one} - 1 - number;
}

constexpr uint64_t float_constant(unsigned number, Type type) {
  constexpr uint16_t halves[] = {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118};
  constexpr double values[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, std::bit_cast<double>(0x3fc45f306dc9c882)};
  const unsigned index = number - reg::one_half;
  if (type == Type::f16 || type == Type::packed_f16) return halves[index];
  if (is_64_bits(type)) return std::bit_cast<uint64_t>(values[index]);
  const auto single = std::bit_cast<uint32_t>(static_cast<float>(values[index]));
  return type == Type::bf16 || type == Type::packed_bf16 ? single >> 16 : narrowed(single, type);
}

constexpr uint64_t literal_constant(uint32_t word, Type type) {
  if (type == Type::f64) return uint64_t{word} << 32;
  return type == Type::i64 ? static_cast<int32_t>(word) : narrowed(word, type);
}

}  // namespace gcnkit::isa
