// Takes a global address apart, so that accesses which differ by a constant can share a range check.
#pragma once

#include <vector>

#include "emulator/cuda/congruence.hpp"

namespace gcnkit::cuda {

/// An integer of 32 or 64 bits, extended to 64 and multiplied.
struct Term {
  bool operator==(const Term&) const = default;
  lifter::U64 emit() const;

  lifter::ir::Value value = nullptr;
  bool is_signed = false;
  uint64_t factor = 1;
};

/// A sum, modulo 2^64.
struct Address {
  static Address of(const lifter::Access& access, const CongruenceAnalysis& congruence);
  bool operator==(const Address&) const = default;

  /// The terms that are the same in all lanes, without the constant.
  lifter::U64 emit_scalars() const;

  uint64_t constant = 0;
  std::vector<Term> scalars{};
  std::optional<Term> lanes{};
};

/// The same 32-bit value as a sum of one that is not known and a small constant, which may wrap.
std::pair<lifter::ir::Value, int32_t> split_constant(lifter::ir::Value index, const CongruenceAnalysis& congruence,
                                                     uint32_t most_added);

}  // namespace gcnkit::cuda
