#pragma once

#include <array>
#include <functional>
#include <string>

#include "emulator/cuda/control.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

inline constexpr unsigned lanes_per_thread = wave_size / warp_size;

/// Which lanes a thread runs.
enum class LaneLayout : uint8_t {
  halves,      ///< t and t + 32, so that a warp's accesses are as contiguous as the wave's
  neighbours,  ///< 2t and 2t + 1, so that half of a shift by one lane needs no shuffle
  quads,       ///< 16 (t % 4) + 2 (t / 4) and the next, so that four threads hold two columns of a 16 x 16 matrix
};

inline bool is_matrix(const isa::Instruction& instruction) { return instruction.has(Trait::matrix); }
LaneLayout lane_layout_of(const lifter::Source& source);

/// A warp that runs a wave, and the ways in which values cross its lanes.
class Warp {
 public:
  template <class V>
  using Pair = std::array<V, lanes_per_thread>;

  explicit Warp(LaneLayout layout) : layout(layout) {}

  template <class V>
  Pair<V> split(V lanes) {
    return {V(builder.CreateExtractElement(lanes.value, uint64_t{0})), V(builder.CreateExtractElement(lanes.value, 1))};
  }
  template <class V>
  V merge(Pair<V> parts) {
    return V(builder.CreateInsertElement(lifter::ir::spread(parts[0].value), parts[1].value, 1));
  }

  /// These three take an unsigned or a U32. A thread's two lanes are its *parts*.
  template <class Number>
  Number lane_of(Number thread, unsigned part) const {
    if (layout == LaneLayout::halves) return thread | warp_size * part;
    return (layout == LaneLayout::quads ? (thread & 3) << 3 | thread >> 2 : thread) << 1 | part;
  }
  template <class Number>
  Number thread_of(Number lane) const {
    if (layout == LaneLayout::halves) return lane & (warp_size - 1);
    return layout == LaneLayout::quads ? (lane & 14) << 1 | lane >> 4 : lane >> 1;
  }
  template <class Number>
  Number part_of(Number lane) const {
    return layout == LaneLayout::halves ? lane >> 5 : lane & 1;
  }

  /// Calls `each` with every part of the operands, which may be scalars, and merges what it returns.
  lifter::ir::Values for_each_part(const lifter::ir::Values& operands,
                                   const std::function<lifter::ir::Values(const lifter::ir::Values&)>& each);

  lifter::U32 special_register(llvm::Intrinsic::ID id);
  lifter::U32 thread();
  lifter::U32 lane_id();
  lifter::U64 ballot(lifter::Bit lanes);
  lifter::Bit unballot(lifter::U64 mask);
  /// The condition may be a scalar, which may differ between threads.
  lifter::Bit any(lifter::Bit condition);
  static lifter::U32 shuffle(lifter::U32 value, lifter::U32 thread);
  lifter::U32 read_lane(lifter::U32 lanes, lifter::U32 lane);
  lifter::U32 permute(lifter::U32 lanes, const lifter::Permutation& sources);
  lifter::U32 gather_lanes(lifter::U32 lanes, lifter::U32 sources);

  // These two cost nothing.
  /// LLVM must have made the value by now. It has dwords or doubles.
  void use(lifter::ir::Value value);
  /// The same dwords, but LLVM shares nothing that is made of them.
  lifter::U32 copy(lifter::U32 dwords);

  /// Orders the memory accesses of the warp's threads, as running in lockstep does for a wave's lanes.
  void synchronise();
  /// PTX with effects, in LLVM's syntax for inline assembly.
  llvm::Value* ptx(llvm::Type* result, const std::string& text, const std::string& constraints,
                   const lifter::ir::Values& operands = {});
  /// A function of the device library.
  llvm::Value* call(llvm::StringRef name, const lifter::ir::Values& arguments);

  lifter::Builder& builder = lifter::Builder::current();
  const LaneLayout layout;

 private:
  using ByThread = std::array<int, warp_size>;  ///< negative where it does not matter

  lifter::Bit threads_in(uint32_t set);
  lifter::Bit flag(const ByThread& flags);
  lifter::U32 shuffle(lifter::U32 value, const ByThread& threads);
};

/// A function that is never inlined, and flushes denormals as the current Builder's does.
llvm::Function* declare_routine(llvm::FunctionType* type, const std::string& name);

/// Calls a function of the operands. Unless there is one of that name already, `body` emits it from its parameters.
lifter::ir::Values call_routine(const std::string& name, const lifter::ir::Values& operands,
                                const std::function<lifter::ir::Values(const lifter::ir::Values&)>& body);

}  // namespace gcnkit::cuda
