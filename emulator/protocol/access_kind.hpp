// What a memory instruction does. The lifter, the host and the code that runs on an NVIDIA GPU all include this, so it
// uses no library.
#pragma once

#include <stdint.h>

namespace gcnkit::emulation {

enum class Space : uint8_t { global, lds };

/// All but the first two are atomic.
enum class Operation : uint8_t {
  load,
  store,
  swap,
  compare_swap,
  add,
  sub,
  smin,
  umin,
  smax,
  umax,
  bit_and,
  bit_or,
  bit_xor,
  inc,
  dec,
  float_add,
  flushing_float_add,  ///< of 32 bits, with denormal operands and results taken as zeros
  float_min,
  float_max,
  half_pair_add,
  bfloat_pair_add,
  reverse_sub,
  swap_marked,  ///< each dword whose top bit is set, without that bit
  // These have a second operand, as compare_swap has.
  float_compare_swap,
  mask_or,
  wrap,
};

struct AccessKind {
  Space space = Space::global;
  Operation operation = Operation::load;
  uint8_t bytes = 4;      ///< a lane: 1, 2, 4, 8, 12 or 16
  bool coherent = false;  ///< a load that bypasses the L1, or an atomic that returns
  bool bounded = false;   ///< a piece that does not end by a limit reads as 0 and is not written
  bool aligned = false;   ///< the low bits of an address are ignored, up to a dword's
  bool scalar = false;    ///< one access for the wave
  bool wide = false;      ///< each lane has a 64-bit address, not a 32-bit offset

  constexpr bool atomic() const { return operation > Operation::store; }
  constexpr bool writes() const { return operation != Operation::load; }
  constexpr unsigned dwords() const { return (bytes + 3) / 4; }
  constexpr unsigned unit() const { return bytes < 4 ? bytes : 4; }
  /// The bytes that pass or fail the range check together.
  constexpr unsigned piece() const { return atomic() ? bytes : unit(); }
  /// The bits of an address that count. An atomic is always aligned to its size.
  constexpr uint64_t address_mask() const { return -uint64_t{atomic() ? bytes : aligned ? unit() : 1}; }
  /// A compare-and-swap sends the new value, then the one to compare with.
  constexpr unsigned dwords_sent() const {
    const bool has_second = operation == Operation::compare_swap || operation >= Operation::float_compare_swap;
    return writes() ? dwords() * (has_second ? 2 : 1) : 0;
  }
  constexpr unsigned dwords_returned() const { return !writes() || (atomic() && coherent) ? dwords() : 0; }
};
static_assert(sizeof(AccessKind) == sizeof(uint64_t), "compiled code passes one as a constant");

constexpr float as_real(uint32_t bits) { return __builtin_bit_cast(float, bits); }
constexpr double as_real(uint64_t bits) { return __builtin_bit_cast(double, bits); }

constexpr uint32_t add_halves(uint16_t a, uint16_t b) {
  return __builtin_bit_cast(uint16_t,
                            static_cast<_Float16>(__builtin_bit_cast(_Float16, a) + __builtin_bit_cast(_Float16, b)));
}

/// fp32 has more than twice the precision, so rounding the sum to it first changes nothing.
constexpr uint32_t add_bfloats(uint32_t a, uint32_t b) {
  const float sum = as_real(a << 16) + as_real(b << 16);
  const auto bits = __builtin_bit_cast(uint32_t, sum);
  return (__builtin_isnan(sum) ? bits : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

constexpr uint32_t flushed_single(uint32_t bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; }

/// What an atomic leaves in memory. T is uint32_t or uint64_t.
template <class T>
constexpr T atomic_result(Operation operation, T old, T data, T expected) {
  constexpr T sign = T{1} << (8 * sizeof(T) - 1);
  switch (operation) {
    case Operation::compare_swap: return old == expected ? data : old;
    case Operation::add: return old + data;
    case Operation::sub: return old - data;
    case Operation::smin: return (data ^ sign) < (old ^ sign) ? data : old;
    case Operation::umin: return data < old ? data : old;
    case Operation::smax: return (data ^ sign) > (old ^ sign) ? data : old;
    case Operation::umax: return data > old ? data : old;
    case Operation::bit_and: return old & data;
    case Operation::bit_or: return old | data;
    case Operation::bit_xor: return old ^ data;
    case Operation::inc: return old >= data ? 0 : old + 1;
    case Operation::dec: return old == 0 || old > data ? data : old - 1;
    case Operation::float_add: return __builtin_bit_cast(T, as_real(old) + as_real(data));
    case Operation::flushing_float_add:
      return flushed_single(__builtin_bit_cast(uint32_t, as_real(flushed_single(old)) + as_real(flushed_single(data))));
    case Operation::float_min: return __builtin_isnan(as_real(old)) || as_real(data) < as_real(old) ? data : old;
    case Operation::float_max: return __builtin_isnan(as_real(old)) || as_real(data) > as_real(old) ? data : old;
    case Operation::half_pair_add: return add_halves(old, data) | add_halves(old >> 16, data >> 16) << 16;
    case Operation::bfloat_pair_add: return add_bfloats(old, data) | add_bfloats(old >> 16, data >> 16) << 16;
    case Operation::reverse_sub: return data - old;
    case Operation::swap_marked: {
      const T marks = data & (sign | 0x80000000), kept = ~((marks - (marks >> 31)) | marks);
      return (old & kept) | (data & ~kept & ~marks);
    }
    case Operation::float_compare_swap: return as_real(old) == as_real(expected) ? data : old;
    case Operation::mask_or: return (old & ~data) | expected;
    case Operation::wrap: return old >= data ? old - data : old + expected;
    default: return data;
  }
}

}  // namespace gcnkit::emulation
