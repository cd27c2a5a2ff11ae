// The way from a kernel to a device's code, as a list of named passes. docs/lifter.md describes each.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/llvm_pipeline.hpp"
#include "emulator/lifter/pass_manager.hpp"
#include "emulator/lifter/placeholder.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::lifter {

/// How often a device wants its loops to poll it.
struct PollPolicy {
  int32_t first_poll;  ///< the turns that a wave takes before it
  int32_t wait_turn;   ///< how many turns one counts as, in a loop that seems to wait for another wave
};

/// Replaces each primitive of the current Builder's function with the values that `device` gives for it. Later ones
/// come first, so a primitive's operands are still as the lifter left them.
void replace_primitives(const Primitives& primitives, const std::function<ir::Values(const Placeholder&)>& device);

/// The state that the passes of one kernel share.
class Translation {
 public:
  /// The kernel will be the body of `function`, which is empty. A thread runs `lanes` of a wave's lanes.
  Translation(const Source& source, llvm::Function& function, unsigned lanes, FlushSwitch flush_switch,
              llvm::TargetMachine& machine);

  /// Runs the lifter's passes, then the device's, which must lower the primitives, and then LLVM's back end. Throws
  /// Error. `loop_passes` may reshape the kernel's loops before those count their turns.
  std::string compile(PollPolicy policy, const std::vector<Pass>& device_passes, Output output,
                      const std::vector<Pass>& loop_passes = {});

  /// A pass that runs a pipeline in the syntax of LLVM's `opt` on the module.
  Pass llvm_pass(std::string_view name, std::string_view pipeline);
  /// The pass that drops the flushes of denormals that the device's arithmetic performs. No llvm_pass may follow it.
  Pass flush_pass() const;

  Builder builder;
  Primitives primitives;
  const FloatMode float_mode;
  /// Whether some loop may spin with nothing changing. The pass `polls` finds that out.
  bool may_spin = false;

 private:
  std::vector<Pass> lifter_passes(PollPolicy policy, const std::vector<Pass>& loop_passes);
  void optimise(std::string_view pipeline);

  const Source& source_;
  llvm::TargetMachine& machine_;
};

}  // namespace gcnkit::lifter
