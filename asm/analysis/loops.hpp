// The loops of the shared graph, and what each does to memory.
//
// Blocks are in reverse post-order, so every cycle has a back edge: one from a tail to a head that is not later. The
// loop of a back edge is the blocks that lie on a path from its head to its tail. Where the head dominates the tail,
// that is the natural loop; but nothing here needs dominance, so a loop with two entries is found too. Back edges that
// share a head make a loop each, because a spin often shares its head with the loop around it.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "asm/analysis/memory_model.hpp"
#include "asm/isa/control_flow.hpp"

namespace gcnkit::analysis {

struct Loop {
  unsigned head() const { return blocks.front(); }
  bool contains(unsigned block) const;
  /// Whether a plain load in the loop can be waiting for another workgroup. A loop that invalidates and also writes is
  /// taken to be doing work between barriers.
  bool polls_through_cache() const { return !invalidated.empty() && !writes_global; }

  std::vector<unsigned> blocks;  ///< in ascending order
  unsigned latch;                ///< the tail of its back edge
  std::set<Cache> invalidated{};
  bool writes_global = false;
};

enum class Cycles : uint8_t {
  all,    ///< A second call of a function leads back too, and counts.
  spins,  ///< Only real loops count, and only by the paths that pass no barrier and no GWS operation.
};

/// The inner loops come first.
std::vector<Loop> find_loops(const isa::ControlFlow& flow, Cycles cycles = Cycles::all);

/// The addresses of the reads by which a wave may be watching for a signal: those that read coherently, and the loads
/// of the loops that poll through a cache. A load that is coherent only within its die counts if the kernel asks which
/// die that is.
std::set<uint64_t> watching_reads(const isa::ControlFlow& flow);

}  // namespace gcnkit::analysis
