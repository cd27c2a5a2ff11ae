// The way from a kernel to a device's code: lift it, tidy it, let the device replace the primitives, and hand it to
// LLVM's back end.
#pragma once

#include <functional>
#include <string>

#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/llvm_pipeline.hpp"
#include "emulator/lifter/placeholder.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::lifter {

/// What a device makes of its loops.
struct PollPolicy {
  int32_t first_poll;      ///< the turns that a wave takes before it
  int32_t wait_turn;       ///< how many turns one counts as, in a loop that seems to wait for another wave
  unsigned unrolling = 1;  ///< how many turns of a short loop count as one
};

class Translation {
 public:
  /// Lifts the kernel into `function`, which is empty. Throws Error.
  Translation(const Source& source, llvm::Function& function, unsigned lanes, FlushSwitch flush_switch,
              PollPolicy policy, llvm::TargetMachine& machine);

  /// Replaces each primitive with the values that `device` gives for it. Later ones come first, so a primitive's
  /// operands are still as the lifter left them.
  void lower(const std::function<ir::Values(const Placeholder&)>& device);

  /// Runs a pipeline in the syntax of LLVM's `opt` on the module.
  void optimise(llvm::StringRef pipeline);

  /// Comes after the last pipeline, and before emit().
  void settle_flushes() const;
  std::string emit(Output output);

  Builder builder;
  Primitives primitives;
  const FloatMode float_mode;
  /// Whether some loop may spin with nothing changing.
  bool may_spin = false;

 private:
  llvm::TargetMachine& machine_;
};

}  // namespace gcnkit::lifter
