// Affine addresses: finds the vectors whose lanes are one scalar plus a constant for each lane.
//
// A GCN access has 64 addresses. Taken as they come, they cost a CPU 64 range checks and a gather. But nearly every
// address is of the form `base + steps[lane]`, where only the base depends on the run: for `in[group * 256 + id]`, the
// steps are 0, 4, 8 and so on. Then one scalar comparison checks all the lanes, and plain vector loads fetch them.
//
// The analysis propagates steps forward through the IR. A constant vector has its own, a broadcast scalar has zeros,
// and each instruction derives its steps from those of its operands, by one of the Rules below. Addition, subtraction,
// and multiplication by a constant are exact: they commute with `base + step` in wrapping arithmetic.
//
// Exact rules alone would find little, because GCN code is full of steps that keep the form only nearly always. A
// 32-bit offset is widened, which goes wrong if it wraps between two lanes. A 24-bit multiply masks its operands. A
// stencil clamps its column, which changes nothing except at the field's edge. So the analysis speculates. Such a rule
// assumes the common case, and has a *guard*: a scalar condition, mostly on the lowest and the highest lane, under
// which the assumption holds in every lane. affine_guards.cpp emits the guards, and says why each is enough.
//
// A value's guard is the conjunction of its own and those of its operands; through a phi, it is a phi of guards. By
// induction over the instructions that have run, wherever a value's guard is true, each of its lanes is its base plus
// its step. An access tests that guard together with its range check. If either fails, it takes the general path, with
// the addresses that the kernel's own vector code gives. So a wrong guess costs time, and never changes a result.
//
// Loops are solved optimistically. A phi takes the steps of the edges that have been visited, and the function is
// walked until nothing changes. A value whose steps turn out to differ from the first ones is given up for good. Each
// value therefore changes at most twice, and at the end every phi agrees with all its edges.
//
// In a workgroup that is 16 wide, a wave holds four rows of a tile, and the distance between them is not a constant.
// Each row is affine by itself, so the analysis can also be run on a part of the wave.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include <llvm/IR/ValueHandle.h>

#include <gcnkit/target.hpp>

#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/placeholder.hpp"
#include "emulator/lifter/value.hpp"

namespace gcnkit::cpu {

/// Each lane's value less lane 0's.
struct Steps {
  std::array<int64_t, wave_size> lanes{};

  bool operator==(const Steps&) const = default;
  bool uniform() const { return *this == Steps{}; }
  int64_t lowest() const;
  int64_t highest() const;
  bool multiples_of(int64_t unit) const;
  /// The lowest bit in which lanes differ.
  uint64_t granule() const;
  /// The bits from there up to the highest that a step can reach.
  uint64_t differing_bits() const;
};

/// Some steps as a vector of integers of a type.
llvm::Constant* constant_lanes(std::span<const int64_t> steps, llvm::Type* type);

struct Affine {
  llvm::Value* base;  ///< lane 0
  Steps steps;
  lifter::Bit guard;  ///< The form holds if this is true.
};

class AffineAnalysis {
 public:
  /// Looks at `lanes` lanes from `first_lane` on, as if the wave repeated them.
  AffineAnalysis(llvm::Function& function, const lifter::Primitives& primitives, unsigned first_lane = 0,
                 unsigned lanes = wave_size);

  /// There are none if the value is not affine.
  std::optional<Steps> steps_of(llvm::Value* value) const;

  /// The instruction whose guard is likeliest to be false for the value, such as a clamp at the edge of a field. It is
  /// null if the guards only rule out wraps and the like.
  llvm::Value* doubt_of(llvm::Value* value) const;

  /// Whether the value's form rests on what a vector load gives, so that its next base cannot be foreseen.
  bool follows_load(llvm::Value* value) const;

  /// Emits the scalar code for the base and the guard, next to the vector code that it stands for. A scalar is affine
  /// too.
  std::optional<Affine> form_of(llvm::Value* value);

 private:
  /// How an instruction's form follows from those of its operands.
  enum class Rule : uint8_t {
    broadcast,
    exact,       ///< the same operation on the bases
    no_wrap,     ///< likewise, if no operand wraps between lanes
    same_ends,   ///< uniform, if the lowest and the highest lane give the same
    disjoint,    ///< bitwise with a scalar, if that leaves alone the bits in which the lanes differ
    aligned,     ///< bitwise, if the steps have the base's low bits to themselves
    joined,      ///< an OR with a widened dword, if the other operand's low half is zero
    one_arm,     ///< a select, if every lane takes the likely arm
    unclamped,   ///< a minimum or a maximum, if every lane takes the likely operand
    none_equal,  ///< a test for equality, if no lane has the other's value
    quotient,    ///< a product, if a factor that is a quotient turns out to be the same in every lane
    loaded,      ///< what all lanes load from one address, if it turns out to be the same in each
    phi,
  };
  struct Derivation {
    Rule rule;
    Steps steps;
    unsigned operand = 0;  ///< the likely one, or the quotient
    llvm::Value* doubt = nullptr;
    bool follows_load = false;
  };
  struct Scalars {
    llvm::TrackingVH<llvm::Value> base;
    llvm::TrackingVH<llvm::Value> guard;
  };

  std::optional<Derivation> derive(llvm::Instruction& instruction) const;
  std::optional<Derivation> derive_phi(llvm::PHINode& phi) const;
  std::optional<Derivation> derive_select(llvm::SelectInst& select) const;
  bool loads_one_address(llvm::Instruction& instruction) const;
  static std::optional<Derivation> derive_binary(llvm::Instruction& instruction, const Steps& a, const Steps& b);
  static std::optional<Derivation> derive_bitwise(llvm::Instruction& instruction, const Steps& a, const Steps& b);
  llvm::Value* derive_doubt(llvm::Instruction& instruction, Rule rule) const;
  bool is_certain(llvm::Value* value) const;
  Affine speculate_uniform(llvm::Value* value) const;
  void emit_phi(llvm::PHINode& phi);
  void emit(llvm::Instruction& instruction, const Derivation& derivation);

  const lifter::Primitives* primitives_;
  unsigned first_lane_;
  unsigned lanes_;
  /// An instruction that has been looked at and has no such form maps to nothing.
  std::unordered_map<llvm::Value*, std::optional<Derivation>> derivations_;
  std::unordered_map<llvm::Value*, Scalars> scalars_;
};

}  // namespace gcnkit::cpu
