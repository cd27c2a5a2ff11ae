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

/// The buffer that a pointer argument starts. As a parameter it costs the kernel no register and no lookup.
struct Pointee {
  /// Between them, these keep a 32-bit index and its constants from wrapping. A buffer of more bytes is *large*.
  static constexpr uint32_t most_displacement = 1 << 20, most_bytes = (1U << 31) - 16 * most_displacement;

  uint64_t backing;  ///< CUDA's address
  uint64_t bytes;
};

/// Those of the first pointer arguments.
using Pointees = std::array<Pointee, 16>;

/// A compiled kernel's one parameter.
struct Parameters {
  uint64_t workspace;
  uint64_t entry_address;
  uint64_t gds_address;
  uint64_t scratch_address;
  uint32_t scratch_bytes_per_wave;
  uint32_t scratch_slots;  ///< for a workgroup each, or 0 if every workgroup has its own
  Divisor columns;         ///< of workgroups, if the grid is launched as one row, and otherwise 0
  Divisor rows;
  Pointees pointees;
  std::array<uint32_t, 3> grid_size;
  detail::UserSgprs user_sgprs;

  /// At a multiple of 8 bytes these made ptxas spill more in a kernel that needs every register, at a cost of 8%.
  std::array<std::byte, lifter::inline_argument_bytes> arguments;
};

/// The offsets of the arguments that have a Pointee.
std::vector<uint32_t> pointer_offsets(const KernelInfo& kernel);

lifter::ir::Value load_parameter(lifter::ir::Type type, size_t offset);

/// A field of the Parameters, in the current Builder's kernel.
template <class V>
V parameter(size_t offset) {
  return V(load_parameter(lifter::type_of<typename V::Scalar>(), offset));
}

}  // namespace gcnkit::cuda
