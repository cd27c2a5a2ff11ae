#pragma once

#include "runtime/cuda/congruence.hpp"
#include "runtime/cuda/warp.hpp"

namespace gcnkit::cuda {

/// An access is one predicated PTX instruction a lane, after a test that leaves the kernel if a lane is not mapped.
/// One that may be misaligned, or cut by its limit, has a second form in smaller pieces.
///
/// There are no calls that return and no branches on which threads differ: either would cost ptxas its knowledge
/// that the warp stays together, and with it the uniform registers.
class MemoryLowering {
 public:
  MemoryLowering(Warp& warp, const lifter::Primitives& primitives, llvm::Value* workspace);

  /// Of the slot that the address is in. Unlike on the CPU, the address may lie outside the slot's buffer, and one of
  /// the distances is then negative.
  lifter::Window window(lifter::U64 address);
  /// `likely_buffer` is an address that all lanes are expected to lie after. That spares each of them a lookup.
  lifter::ir::Values access(const lifter::Access& access, std::optional<lifter::U64> likely_buffer, int32_t pc);

 private:
  /// A run of bytes that each enabled lane accesses.
  struct Piece {
    lifter::AccessKind kind;
    lifter::U64 address;  ///< CUDA's own
    lifter::Bit enabled;
    lifter::ir::Values data;
  };

  bool is_aligned(const lifter::Access& access, unsigned unit) const;
  /// Whether a thread's two lanes always lie side by side, aligned as one, and are both on or both off.
  bool lanes_adjoin(const lifter::Access& access) const;
  /// `aligned` says that each active lane starts at a multiple of its size.
  Piece locate(const lifter::Access& access, int32_t pc, bool aligned);
  lifter::U64 look_up(const lifter::Access& access, lifter::Bit enabled, bool aligned, int32_t pc);
  void report_wild(const lifter::Access& access, lifter::Bit wild, int32_t pc);
  /// The window is around each lane's address if the access is wide, and otherwise around the base.
  void check_mapped(const lifter::Access& access, const lifter::Window& window, lifter::Bit enabled, bool aligned,
                    int32_t pc);
  lifter::ir::Values within_limit(const lifter::Access& access, int32_t pc);
  /// For an access that its limit does not cut.
  lifter::ir::Values whole(const lifter::Access& access, int32_t pc);
  /// `alignment` is what is certain of the addresses.
  lifter::ir::Values in_aligned_parts(const Piece& piece, unsigned alignment);
  lifter::ir::Values both_lanes(const Piece& piece);
  lifter::ir::Values by_dwords(const lifter::Access& access, int32_t pc);
  lifter::ir::Values by_bytes(const Piece& piece);
  lifter::ir::Values perform(const Piece& piece);
  lifter::ir::Values instruction(const Piece& piece);
  lifter::ir::Values by_compare_swap(const Piece& piece);

  Warp& warp_;
  lifter::Builder& builder_;
  CongruenceAnalysis congruence_;
  llvm::Value* workspace_;
  llvm::GlobalVariable* lds_;

  std::optional<lifter::U64> likely_buffer_;  ///< of the access in hand
};

}  // namespace gcnkit::cuda
