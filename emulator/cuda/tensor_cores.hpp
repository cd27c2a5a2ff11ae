// A matrix product as NVIDIA's mma.sync, which PTX's manual describes under "Matrix Fragments".
//
// An mma takes its operands from eight groups of four threads. In its first factor and its result, the group is part of
// the row; in its second factor, it is the column. Within a group, the threads have different k in the factors, and
// different columns of the result. Which of the product's index bits play these parts is free, as long as all three
// operands agree. The tensor cores compute the transpose of D, because a lane holds part of a column of D and a thread
// part of a row of the result. The plan keeps as many bits as it can where they are. With LaneLayout::quads, a 16 x 16
// product needs no shuffle at all.
#pragma once

#include <array>

#include "emulator/cuda/fragments.hpp"
#include "emulator/cuda/warp.hpp"
#include "emulator/lifter/matrix.hpp"

namespace gcnkit::cuda {

/// The first GPUs that have an mma for each format.
inline constexpr int tensor_compute_capability = 80;

/// Tensor cores have no fp32 factors and no shape as small as 4 x 4, and their sparse factor is on the wrong side.
inline bool suits_tensor_cores(const lifter::MatrixProduct& product) {
  return product.size != 4 && product.a != lifter::Element::f32 && !product.is_sparse;
}

/// Each method emits code at the builder's place.
class TensorProduct {
 public:
  TensorProduct(const lifter::MatrixProduct& product, Warp& warp);

  /// The dwords of a factor, of C or of D, as the tensor cores hold them.
  Fragments factor(lifter::Side side, const lifter::ir::Values& dwords) const;
  Fragments sums(const lifter::ir::Values& dwords) const;
  lifter::ir::Values dwords_of(const Fragments& sums) const;
  /// Whether sums move between threads on their way in and out.
  bool moves_sums() const { return sums_wanted_ != sums_at_rest_; }

  Fragments multiply(const lifter::MatrixCall& call, const Fragments& a, const Fragments& b, Fragments sums) const;

 private:
  Indices factor_indices(lifter::Side side, unsigned item, unsigned lane) const;
  Indices sum_indices(unsigned dword, unsigned lane) const;
  ThreadBits factor_at_rest(lifter::Side side) const;
  lifter::U32 word_at(lifter::Side side, const lifter::ir::Values& dwords, unsigned item) const;
  /// Adds the terms whose k has `fixed` in the bits outside `varying`.
  void add_terms(const Fragments& a, const Fragments& b, Fragments& sums, Indices fixed, Indices varying) const;
  lifter::SplitScale scale(const lifter::MatrixCall& call, lifter::Side side, Indices sum, unsigned block) const;

  lifter::MatrixProduct product_;
  Warp& warp_;
  Indices within_word_;  ///< the bits of k that tell the elements of one register apart
  Indices words_;        ///< its other bits, with more if zeros must fill a product that is too shallow
  ThreadBits sums_at_rest_{}, sums_wanted_{};
  std::array<ThreadBits, 2> factors_wanted_{};
};

}  // namespace gcnkit::cuda
