#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/core/abi.hpp"
#include "runtime/lifter/primitive.hpp"

namespace gcnkit::cuda {

/// Divides any 32-bit number n as the high half of (n + 1) * reciprocal.
struct Divisor {
  static Divisor of(uint32_t value) { return {UINT64_MAX / value, value}; }

  uint64_t reciprocal;
  uint32_t value;
};

/// A compiled kernel's one parameter. Blocks are numbered along x alone, since CUDA's y and z end at 65,535.
struct Parameters {
  uint64_t workspace;
  uint64_t entry_address;
  uint64_t gds_address;
  uint32_t scratch_bytes_per_wave;
  uint32_t scratch_slots;  ///< for a workgroup each, or 0 if every workgroup has its own
  Divisor columns;         ///< of workgroups
  Divisor rows;
  std::array<uint32_t, 3> grid_size;
  detail::UserSgprs user_sgprs;
  std::array<std::byte, lifter::inline_argument_bytes> arguments;
};

}  // namespace gcnkit::cuda
