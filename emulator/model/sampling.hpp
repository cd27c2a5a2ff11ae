// Times a launch, from all its workgroups or from a sample of them.
//
// A *probe* of a few workgroups shows how much work the launch is. If that is little, it is simulated whole. Otherwise
// there are up to two more simulations, which are undone afterwards:
//
// 1. The *survey* starts the launch on one die, with that die's share of memory's bandwidth. If it gets to the end, its
//    time is the result. If not, it has still seen how often each instruction hits in the caches that the compute units
//    share.
// 2. The *pilot* is a few compute units, with their share of every bandwidth. They run workgroups from all over the
//    grid to the end, and their requests to the L2 have the outcomes that the survey saw. If even their part of the
//    launch is too long, whole rounds of workgroups are left out, and counted at the pace of the others.
#pragma once

#include "emulator/model/simulation.hpp"

namespace gcnkit::timing {

struct Timing {
  Tally tally;  ///< Only its cycles are those of the whole launch.
  /// Whether every workgroup has run, and left its results. If not, memory is as it was.
  bool has_run = false;
};

/// Throws cpu::Fault.
Timing time_launch(const Subject& subject, bool may_sample);

}  // namespace gcnkit::timing
