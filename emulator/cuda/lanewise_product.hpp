#pragma once

#include <map>

#include "emulator/cuda/warp.hpp"
#include "emulator/lifter/matrix.hpp"

namespace gcnkit::cuda {

/// Matrix products without tensor cores: each lane fetches the factors of its own sums with shuffles, and adds them up
/// in the order that `cpu` does. An object serves one block, whose products share the factors that it has fetched.
class LanewiseProducts {
 public:
  explicit LanewiseProducts(Warp& warp) : warp_(warp) {}

  /// Returns the dwords of D.
  lifter::ir::Values multiply(const lifter::MatrixCall& call);

 private:
  lifter::ir::Values multiply_by_call(const lifter::MatrixCall& call) const;
  lifter::ir::Values multiply_here(const lifter::MatrixCall& call);
  lifter::ir::Value add_terms(const lifter::MatrixCall& call, unsigned item, lifter::ir::Value sum, unsigned first,
                              unsigned count);
  /// For each lane, the dword of the lane that lies as far after `first_lane` as the line of its sum says.
  lifter::U32 from_line(const lifter::MatrixProduct& product, lifter::Side side, unsigned item, unsigned first_lane,
                        lifter::ir::Value lanes);
  lifter::ir::Value element(const lifter::MatrixCall& call, lifter::Side side, unsigned item, unsigned k);

  Warp& warp_;
  std::map<std::tuple<uint32_t, lifter::Side, lifter::ir::Values, unsigned>, lifter::ir::Values> decoded_;
  std::map<std::pair<lifter::ir::Value, lifter::Permutation>, lifter::ir::Value> moved_;
};

}  // namespace gcnkit::cuda
