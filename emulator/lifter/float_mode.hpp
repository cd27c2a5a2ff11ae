#pragma once

#include <cstdint>

#include "emulator/lifter/source.hpp"

namespace llvm {
class Function;
}

namespace gcnkit::lifter {

/// What a device's flush-to-zero setting covers: x86 has one switch for fp32 and fp64, and LLVM one for
/// NVIDIA's fp32 and fp16.
enum class FlushSwitch : uint8_t { f32_and_f16, f32_and_f64 };

/// What is known of the MODE register before a kernel runs.
struct FloatMode {
  static FloatMode of(const Source& source, FlushSwitch flush_switch);
  /// Tells LLVM how the device's arithmetic is set while the function runs.
  void apply_to(llvm::Function& function) const;

  /// Whether the device's arithmetic is set to flush. The lifted code then flushes only what that leaves.
  bool device_flushes_f32 = false;
  /// It is set so in each instruction apart, since some of the kernel's must keep their denormals. Only PTX can.
  bool by_instruction = false;
  uint32_t at_start = 0;
  bool changes = false;   ///< Some instruction writes a field other than VSKIP.
  bool may_skip = false;  ///< Some instruction writes VSKIP.
  /// VSKIP may be set where a block starts. Most kernels that use it set it around single instructions.
  bool skips_across_blocks = false;
  /// An ordinary instruction writes M0 while registers are indexed, so only M0 can say which operands are.
  bool rewrites_indexing = false;
};

}  // namespace gcnkit::lifter
