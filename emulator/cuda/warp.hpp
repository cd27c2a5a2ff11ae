#pragma once

#include <array>
#include <functional>
#include <string>

#include "emulator/cuda/control.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/primitive.hpp"

namespace gcnkit::cuda {

inline constexpr unsigned lanes_per_thread = wave_size / warp_size;

/// Which lanes a thread runs.
enum class LaneLayout : uint8_t {
  halves,      ///< t and t + 32, so that a warp's accesses are as contiguous as the wave's
  neighbours,  ///< 2t and 2t + 1, so that half of a shift by one lane needs no shuffle
};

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

  /// Calls `each` with every part of the operands, which may be scalars, and merges what it returns.
  lifter::ir::Values for_each_part(const lifter::ir::Values& operands,
                                   const std::function<lifter::ir::Values(const lifter::ir::Values&)>& each);

  lifter::U32 special_register(llvm::Intrinsic::ID id);
  lifter::U32 lane_id();
  lifter::U64 ballot(lifter::Bit lanes);
  lifter::Bit unballot(lifter::U64 mask);
  /// The condition may be a scalar, which may differ between threads.
  lifter::Bit any(lifter::Bit condition);
  lifter::U32 shuffle(lifter::U32 value, lifter::U32 thread);
  lifter::U32 read_lane(lifter::U32 lanes, lifter::U32 lane);
  lifter::U32 permute(lifter::U32 lanes, const lifter::Permutation& sources);
  lifter::U32 gather_lanes(lifter::U32 lanes, lifter::U32 sources);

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

  lifter::U32 thread();
  unsigned lane_of(unsigned thread, unsigned part) const;
  lifter::Bit threads_in(uint32_t set);
  lifter::Bit flag(const ByThread& flags);
  lifter::U32 shuffle(lifter::U32 value, const ByThread& threads);
};

}  // namespace gcnkit::cuda
