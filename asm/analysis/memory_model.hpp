// The one reading of what an instruction does to memory, and of which other waves can tell. The wait insertion, the
// lifter, the cpu device and the checker all ask here, and none of them looks at a cache bit itself.
//
// Each compute unit has a vector L1, which writes through, and a scalar cache, which writes back. Nothing keeps either
// in step with those of other units. The units of a die share an L2. So a wave sees what another workgroup has written
// only if it goes past its L1 (with glc, or with an atomic), or if it invalidates the L1 first.
//
// Up to gfx90a a chip has one die, and its L2 is stale only for memory that the host or another device writes. Later
// chips have several, whose L2s write back and are not kept in step either. Their instructions state a scope, in the
// bits sc0 and sc1. An atomic, or an access with sc1, is coherent among the dies. Any other store stays in its die's L2
// until `buffer_wbl2 sc1`, and any other load may hit an old line there until `buffer_inv sc1`. The bit sc0 has the
// place of glc, but does not take a load past the L1.
#pragma once

#include <cstdint>

#include "asm/isa/instruction.hpp"

namespace gcnkit::analysis {

/// A flat address may point into global memory, scratch or LDS. A buffer counts as global, whatever it describes.
enum class MemorySpace : uint8_t { none, global, flat, scratch, lds, gds };

/// The waves among which an operation is coherent, from the fewest to the most.
enum class Scope : uint8_t { wave, workgroup, die, device, system };

enum class Cache : uint8_t { none, vector, scalar, l2 };

struct MemoryEffect {
  enum class Action : uint8_t { none, load, store, atomic, invalidate, write_back, synchronise };

  bool is_atomic() const { return action == Action::atomic; }
  bool writes() const { return action == Action::store || is_atomic(); }
  /// Whether it hands the wave a value from memory.
  bool reads() const { return action == Action::load || returns_old_value; }
  bool invalidates() const { return action == Action::invalidate; }
  bool invalidates(Cache which) const { return invalidates() && cache == which; }
  bool writes_back() const { return action == Action::write_back; }
  /// Whether it is an atomic that returns, or a load that is meant to see what the waves of its scope have written.
  bool reads_coherently() const {
    return returns_old_value || (action == Action::load && (bypasses_cache || stated != Scope::wave));
  }
  /// Whether it can show the wave what another workgroup has done since the launch, or lets a later load do so.
  bool may_observe() const {
    return scope >= Scope::die && (reads() || invalidates() || action == Action::synchronise);
  }
  /// Whether another workgroup can see what it does before the launch ends.
  bool may_signal() const {
    return scope >= Scope::die && (writes() || writes_back() || action == Action::synchronise);
  }

  Action action = Action::none;  ///< s_barrier and the GWS operations synchronise
  MemorySpace space = MemorySpace::none;
  Scope scope = Scope::wave;
  Scope stated = Scope::wave;   ///< what the scope bits of a load or a store ask for, which may be less than it gets
  Cache cache = Cache::none;    ///< the first on an access's way, or the one that is invalidated or written back
  bool bypasses_cache = false;  ///< The access neither hits in that cache nor leaves its line there.
  bool returns_old_value = false;
};

MemoryEffect memory_effect(const isa::Instruction& instruction);

/// Whether it tells the wave which die it runs on. Nothing else does, so only then can a kernel rely on Scope::die.
bool reads_die(const isa::Instruction& instruction);

}  // namespace gcnkit::analysis
