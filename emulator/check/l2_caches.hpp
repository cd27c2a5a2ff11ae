// The L2 caches of a chip with several dies. Two accesses can be ordered, and the later still miss the earlier, if the
// data has to pass from one die to another. That takes two steps, each of which the clocks must put in its place.
//
// 1. The write must have left its die. An atomic or a store with sc1 has, once it has finished. Any other store needs a
//    buffer_wbl2 on its die that follows it, and that has itself been waited for. Times::written_back says how far that
//    holds for each wave, and travels with the rest of the clock. Without this step a read gets an old value, and a
//    write may be undone when the dirty line is at last evicted.
// 2. The read must not hit an old line on its own die. An atomic or a load with sc1 does not. Any other load needs a
//    buffer_inv on its die, by a wave that knew of step 1. That holds even if nothing in this launch has touched the
//    line there, because an L2 keeps lines from earlier launches.
//
// An L1 is emptied at each launch, so caches.hpp follows its copies one by one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

class L2Caches {
 public:
  L2Caches(Log& log, const Dies& dies) : log_(log), dies_(dies), invalidates_(log.code.program.processor->dies) {}

  /// The wave issues buffer_wbl2.
  void write_back(ShadowWave& wave);
  /// The wave has invalidated its L1, and with it the L2 of its die.
  void invalidate(const ShadowWave& wave);
  /// The wave issues one of those two without sc1.
  void note_idle(const CodeSite& site);

  /// The wave's access is ordered after `write`, which may be from another die. `was_observed` says whether some wave
  /// has seen that write as a signal.
  void check(const ShadowWave& wave, const Stamp& write, const Stamp& access, uint64_t address,
             llvm::function_ref<bool()> was_observed);

 private:
  struct WriteBack {
    Stamp stamp;
    VectorClock others;  ///< what its wave knew of other workgroups
  };

  VectorClock covered_by(const ShadowWave& wave, uint32_t Times::* progress) const;
  std::string why_apart(const ShadowWave& wave, const Stamp& write) const;
  void report_dirty(const ShadowWave& wave, const Stamp& write, const Stamp& access, uint64_t address);
  void cure_dirty(const ShadowWave& wave, const Stamp& write, Symptom& symptom) const;
  void report_old_line(const ShadowWave& wave, const Stamp& write, const Stamp& read, uint64_t address);

  Log& log_;
  const Dies& dies_;
  std::vector<std::map<uint32_t, Invalidates>> invalidates_;  ///< by die and wave, of those that know their die

  // These only help to explain a finding.
  std::map<uint32_t, WriteBack> last_write_backs_;  ///< by workgroup
  const CodeSite* idle_write_back_ = nullptr;
  const CodeSite* idle_invalidate_ = nullptr;
};

}  // namespace gcnkit::checker
