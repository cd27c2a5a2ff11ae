// The distances that code holds as numbers: to the targets of its branches, and from s_getpc_b64.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include <gcnkit/code_object.hpp>

#include "asm/disassembler/listing.hpp"

namespace gcnkit::dis {

/// What the kernels of an object may run.
struct Reach {
  std::map<uint64_t, uint64_t> blocks;  ///< the end of each basic block, by its start
  std::set<uint64_t> jump_targets;      ///< as in KernelSurvey
};

/// Has the listing write them with labels. `reach` is given for the short form, which is to be edited: there, each
/// distance either follows an edit or is asserted. Returns whether any may lead to another section. Throws OverBudget.
bool write_distances_as_labels(Listing& listing, const CodeObject& object, const Reach* reach, Budget& budget);

}  // namespace gcnkit::dis
