// What a matrix instruction computes, and which lane holds which element. The layouts are those of section 7.1 of the
// MI300 and MI350 manuals, and hold for the older chips too. docs/matrix.md describes how the devices use them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "asm/isa/instruction.hpp"
#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/rows/minifloat.hpp"

namespace gcnkit::lifter {

struct Placeholder;

/// The format of a factor's elements. The names that start with an e are those of minifloat.hpp.
enum class Element : uint32_t { f64, f32, xf32, f16, bf16, i8, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz, e2m3, e3m2, e2m1 };

std::optional<Minifloat> minifloat_of(Element element);
unsigned width_of(Element element);

enum class Side : uint8_t { a, b };
inline constexpr std::array both_sides{Side::a, Side::b};

/// How many consecutive terms share a scale.
inline constexpr unsigned terms_per_scale = 32;

/// D = A B + C, for each of several blocks. A *line* is a row of A or a column of B, numbered through all the blocks.
/// It has 32 bits, so that it can be the index of a Site.
struct MatrixProduct {
  /// An element of D or C, by the lines that meet in it.
  struct Sum {
    unsigned row, column;
  };
  /// Where the k-th element of line 0 is. The other lines have theirs in the lanes that follow.
  struct Holder {
    unsigned lane, item;
    bool operator==(const Holder&) const = default;
  };

  unsigned lines() const { return size * blocks; }
  Element element(Side side) const { return side == Side::a ? a : b; }
  /// The elements that are stored for each line. A sparse A leaves out half of them.
  unsigned terms(Side side = Side::a) const { return is_sparse && side == Side::a ? depth / 2 : depth; }
  /// The elements of a factor in each lane, and the dwords that they fill.
  unsigned items(Side side) const { return terms(side) * lines() / wave_size; }
  unsigned dwords(Side side) const { return items(side) * width_of(element(side)) / 32; }
  /// Whether the factor has one more dword, with its scale or with the positions of its elements in the low bits.
  bool has_annex(Side side) const { return is_scaled || (is_sparse && side == Side::a); }
  Holder holder(Side side, unsigned k) const;

  ir::Type sum_type() const {
    return a == Element::f64 ? ir::Type::f64 : a == Element::i8 ? ir::Type::i32 : ir::Type::f32;
  }
  unsigned dwords_per_sum() const { return a == Element::f64 ? 2 : 1; }
  unsigned sum_items() const { return size * lines() / wave_size; }
  unsigned sum_dwords() const { return sum_items() * dwords_per_sum(); }
  Sum sum_at(unsigned item, unsigned lane) const;

  uint32_t size : 6 = 0;   ///< the rows of a block, and its columns
  uint32_t depth : 9 = 0;  ///< the columns of A
  uint32_t blocks : 5 = 1;
  Element a : 4 = {};
  Element b : 4 = {};
  uint32_t is_sparse : 1 = 0;
  uint32_t is_scaled : 1 = 0;
  uint32_t flushes_factors : 1 = 0;  ///< Denormals in A and B count as zeros.
  uint32_t flushes_sums : 1 = 0;     ///< So do those in C and D.
};

/// The product of an instruction that has Trait::matrix, with no flushing. Throws Unsupported.
MatrixProduct product_of(const Processor& processor, const isa::Instruction& instruction);

/// A Primitive::matrix. Its results are the dwords of D.
struct MatrixCall {
  static MatrixCall of(const Placeholder& placeholder);
  ir::Values emit(Primitives& primitives) const;

  const ir::Values& factor(Side side) const { return factors[static_cast<size_t>(side)]; }

  MatrixProduct product;
  std::array<ir::Values, 2> factors{};  ///< the dwords of each, and then its annex
  ir::Values addend{};                  ///< the dwords of C
  /// The number of D's first register. A device may keep sums together that have one, as they mostly form a chain.
  unsigned home = 0;
};

/// Those of the current Builder's function. Only extractions use them.
std::vector<Placeholder> matrix_placeholders(const Primitives& primitives);

/// The value of each lane's item of a factor, in the type of the sums.
ir::Value item_value(const MatrixProduct& product, Side side, const ir::Values& factor, unsigned item);
/// Which of the four elements of B in its group each lane's item of a sparse A multiplies.
inline U32 sparse_position(U32 annex, unsigned item) { return bit_field(annex, 2 * item, 2); }

/// A scale as two factors, each near its square root, since the product of two whole scales may not fit in fp32.
using SplitScale = std::array<F32, 2>;
SplitScale split_scale(U32 scale, Side side);
/// sum + partial * the scale of A * the scale of B
inline F32 add_scaled(F32 sum, F32 partial, const SplitScale& a, const SplitScale& b) {
  return fma(partial * (a[0] * b[0]), a[1] * b[1], sum);
}

}  // namespace gcnkit::lifter
