// Gathers the affine accesses of a block into *runs*, each of which is checked once.
//
// A check in front of each access would cut the code into pieces, between which x86 can neither schedule nor fold a
// load into the arithmetic that uses it. So the addresses of a run are all computed first, which is possible as long
// as none depends on a load of the run. The instructions from there on then exist twice: a *quick* copy with plain
// loads and stores and no branch, and a *general* one for when any check fails. Both keep the kernel's order, so which
// of them runs changes nothing but the time.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cpu {

struct AccessRun {
  /// Leads to the quick copy if its condition, which has yet to be set, is true. The addresses are known before it.
  llvm::BranchInst* test = nullptr;
  std::vector<lifter::Placeholder> quick{};
  std::vector<lifter::Placeholder> general{};
};

/// Says what an access's form is likeliest to fail by, as AffineAnalysis::doubt_of() does, or nothing if it has none.
/// Accesses that may fail by different things stay apart, so that one at the edge of a field does not slow the others.
using DoubtOf = std::function<std::optional<llvm::Value*>(const lifter::Placeholder& access)>;

/// Works on the current Builder's function.
std::vector<AccessRun> form_runs(const lifter::Primitives& primitives, const DoubtOf& doubt_of);

}  // namespace gcnkit::cpu
