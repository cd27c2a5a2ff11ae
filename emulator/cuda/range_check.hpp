// From a kernel's global addresses to CUDA's, through the table of buffers.
#pragma once

#include <optional>

#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {

/// The window of the slot that the address is in. Unlike on the CPU, the address may lie outside the slot's buffer, and
/// one of the distances is then negative.
lifter::Window window_around(lifter::U64 address);

/// A pointer that all lanes are expected to lie after, and its Pointee. That spares each of them a lookup.
struct LikelyBuffer {
  lifter::U64 address;
  lifter::U64 backing;
  lifter::U32 bytes;
};

struct AccessSite : lifter::Access {
  int32_t pc;
  std::optional<LikelyBuffer> likely_buffer;
};

class RangeCheck {
 public:
  RangeCheck(Warp& warp, llvm::Value* workspace) : warp_(warp), workspace_(workspace) {}

  /// The warp leaves the kernel if an enabled lane is not mapped. `aligned` says that each of them starts at a
  /// multiple of its size.
  lifter::U64 translate(const AccessSite& access, lifter::Bit enabled, bool aligned);

 private:
  lifter::U64 look_up(const AccessSite& access, lifter::Bit enabled, bool aligned);
  /// The window is around each lane's address if the access is wide, and otherwise around the base.
  void check_mapped(const AccessSite& access, const lifter::Window& window, lifter::Bit enabled, bool aligned);
  void report_wild(const AccessSite& access, lifter::Bit wild);

  Warp& warp_;
  llvm::Value* workspace_;
};

}  // namespace gcnkit::cuda
