#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "emulator/lifter/primitive.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::cuda {

/// Divides any 32-bit number n as the high half of (n + 1) * reciprocal.
struct Divisor {
  static Divisor of(uint32_t value) { return {UINT64_MAX / value, value}; }

  uint64_t reciprocal;
  uint32_t value;
};

/// What lies after the address in a pointer argument. As a parameter it costs the kernel no register and no lookup.
struct Pointee {
  /// Leaves 32 bits room for a sign and a displacement. Accesses further on are looked up.
  static constexpr uint32_t most_displacement = 1 << 20, most_bytes = (1U << 31) - most_displacement;

  uint64_t backing;  ///< CUDA's address
  uint32_t bytes;
};

/// A compiled kernel's one parameter. Blocks are numbered along x alone, since CUDA's y and z end at 65,535.
struct Parameters {
  uint64_t workspace;
  uint64_t entry_address;
  uint64_t gds_address;
  uint64_t scratch_address;
  uint32_t scratch_bytes_per_wave;
  uint32_t scratch_slots;  ///< for a workgroup each, or 0 if every workgroup has its own
  Divisor columns;         ///< of workgroups
  Divisor rows;
  std::array<Pointee, 16> pointees;  ///< of the first pointer arguments
  std::array<uint32_t, 3> grid_size;
  detail::UserSgprs user_sgprs;

  /// At a multiple of 8 bytes these made ptxas spill more in a kernel that needs every register, at a cost of 8%.
  std::array<std::byte, lifter::inline_argument_bytes> arguments;
};

/// The offsets of the arguments that have a Pointee.
inline std::vector<uint32_t> pointer_offsets(const KernelInfo& kernel) {
  std::vector<uint32_t> offsets;
  for (const ArgumentInfo& argument : kernel.arguments) {
    const bool fits = argument.offset <= lifter::inline_argument_bytes - sizeof(uint64_t) &&
                      offsets.size() < std::tuple_size_v<decltype(Parameters::pointees)>;
    if (argument.kind == ArgumentInfo::Kind::buffer && fits) offsets.push_back(argument.offset);
  }
  return offsets;
}

}  // namespace gcnkit::cuda
