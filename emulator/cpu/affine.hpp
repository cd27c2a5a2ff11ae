// Finds the vectors whose lanes are a scalar plus constants, as nearly every address is. An access through one needs
// no gather and one range check.
//
// Some steps keep that form only when nothing wraps or carries between the lanes: widening, a 64-bit add made of two
// halves, the 24-bit multiplies. Others keep it away from the edges of a field: clamps, wrap-arounds and remainders.
// All those are taken on trust, under a scalar guard that the access tests when it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include <llvm/IR/ValueHandle.h>

#include <gcnkit/target.hpp>

#include "emulator/cpu/steps.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/value.hpp"

namespace gcnkit::cpu {

struct Affine {
  llvm::Value* base;  ///< lane 0
  Steps steps;
  lifter::Bit guard;  ///< the form holds if this does
};

class AffineAnalysis {
 public:
  /// Looks at `lanes` lanes from `first_lane` on, as if the wave repeated them.
  explicit AffineAnalysis(llvm::Function& function, unsigned first_lane = 0, unsigned lanes = wave_size);

  std::optional<Steps> steps_of(llvm::Value* value) const;

  /// Emits the scalar code that it takes, next to the vector code that it stands for. A scalar is affine too.
  std::optional<Affine> form_of(llvm::Value* value);

  /// The same vector, computed where the builder is. If only rare paths need it, it then need not exist outside them.
  llvm::Value* compute_again(llvm::Value* value);

 private:
  /// How an instruction's form follows from those of its operands.
  enum class Rule : uint8_t {
    broadcast,
    exact,       ///< the same operation on the bases
    no_wrap,     ///< likewise, if no operand wraps between lanes
    same_ends,   ///< uniform, if the lowest and the highest lane give the same
    passes,      ///< bitwise with a scalar, if that leaves alone the bits in which the lanes differ
    aligned,     ///< bitwise, if the steps have the base's low bits to themselves
    joined,      ///< an OR with a widened dword, if the other operand's low half is zero
    one_arm,     ///< a select, if every lane takes the likely arm
    unclamped,   ///< a minimum or a maximum, if every lane takes the likely operand
    none_equal,  ///< a test for equality, if no lane has the other's value
    quotient,    ///< a product, if a factor that is a quotient turns out to be the same in every lane
    phi,
  };
  struct Finding {
    Rule rule;
    Steps steps;
    unsigned operand = 0;  ///< the likely one, or the quotient
  };
  using Copies = std::unordered_map<llvm::Value*, llvm::Value*>;
  struct Scalars {
    llvm::TrackingVH<llvm::Value> base;
    llvm::TrackingVH<llvm::Value> guard;
  };

  std::optional<Finding> find(llvm::Instruction& instruction) const;
  std::optional<Finding> find_phi(llvm::PHINode& phi) const;
  std::optional<Finding> find_select(llvm::SelectInst& select) const;
  static std::optional<Finding> find_binary(llvm::Instruction& instruction, const Steps& a, const Steps& b);
  static std::optional<Finding> find_bitwise(llvm::Instruction& instruction, const Steps& a, const Steps& b);
  bool is_certain(llvm::Value* value) const;
  llvm::Value* compute_again(llvm::Value* value, Copies& copies);
  Affine observe(llvm::Value* value) const;
  void emit_phi(llvm::PHINode& phi);
  void emit(llvm::Instruction& instruction, const Finding& finding);

  unsigned first_lane_;
  unsigned lanes_;
  /// An instruction that has been looked at and has no such form maps to nothing.
  std::unordered_map<llvm::Value*, std::optional<Finding>> findings_;
  std::unordered_map<llvm::Value*, Scalars> scalars_;
};

}  // namespace gcnkit::cpu
