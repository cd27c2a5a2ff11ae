// A matrix instruction as the manuals define it, read from its mnemonic, and a kernel that runs one.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <gcnkit/gcnkit.hpp>

namespace gcnkit::test {

/// The kernel loads these into v16 to v79, and the last 32 into a0 to a31 too. It stores a0 to a31 at the end.
struct Lane {
  std::array<uint32_t, 8> a, b;
  std::array<uint32_t, 16> extra;  ///< the positions or the scale of A, and the scale of B
  std::array<uint32_t, 32> sums;
};
using Lanes = std::vector<Lane>;

std::string kernel_around(const std::string& code);
Lanes run_on(const Device& device, const std::string& target, const std::string& code, const Lanes& lanes);

struct Modifiers {
  unsigned cbsz = 0, abid = 0;
  unsigned blgp = 0;  ///< or the negations, of fp64
  std::array<unsigned, 2> scale_bytes{};
};

/// A sum, and what bounds its error.
struct Sum {
  long double exact;
  double chained;     ///< by fused multiply-adds in the order of k
  long double bound;  ///< as docs/matrix.md has it
};

class Reference {
 public:
  Reference(const std::string& target, const std::string& mnemonic, Modifiers modifiers = {});

  /// The instruction, with its C and D at these AGPRs.
  std::string text(unsigned d = 0, unsigned c = 0) const;
  /// With `specials`, a few of the numbers are infinite or NaN.
  Lanes random_lanes(unsigned seed, bool specials) const;

  /// Sets an element of A (0) or B (1). A line is a row of A or a column of B.
  void set_factor(Lanes& lanes, int side, int line, int k, double value) const;
  void set_sum(Lanes& lanes, int row, int column, double value) const;
  double sum(const Lanes& lanes, int block, int row, int column) const;
  Sum expected(const Lanes& lanes, int block, int row, int column) const;

  int size, depth, blocks, sum_dwords = 0;
  bool is_sparse, is_scaled;

 private:
  struct Place {
    int lane, item;
  };

  int stored_depth(int side) const { return is_sparse && side == 0 ? depth / 2 : depth; }
  int items(int side) const { return stored_depth(side) * size * blocks / 64; }
  Place place_of_factor(int side, int block, int line, int k) const;
  Place place_of_sum(int block, int row, int column) const;
  double factor(const Lanes& lanes, int side, int block, int line, int k) const;
  long double scale(const Lanes& lanes, int side, int line, int k) const;

  std::string target_, mnemonic_, sum_type_;
  std::array<std::string, 2> types_;
  Modifiers modifiers_;
  bool has_formats_;
};

/// The mnemonics of a target's matrix instructions.
std::vector<std::string> matrix_mnemonics(const std::string& target);

}  // namespace gcnkit::test
