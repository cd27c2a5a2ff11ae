// Pointer provenance: which of a kernel's buffer arguments the address of each global access derives from.
//
// GCN has no pointers, only integers that are split, added to and joined again. So this is a taint analysis. A buffer
// argument taints the values that are computed from it, through any instruction but a comparison or a global access,
// and an address carries the taints of all that went into it. The sets only grow, so the propagation ends.
//
// An address may also come from elsewhere: from dwords that were loaded, from an argument that is declared a number, or
// from the code's own place. Such a *stray* value is harmless once it has been added to what is a buffer's pointer on
// every path, since it is then an index. An address that it reaches in any other way may point anywhere.
//
// The analysis takes a pointer to stay within its buffer, as C does. Buffers lie gigabytes apart, so an index that
// leaves one faults and does not reach another.
#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>

#include "emulator/lifter/placeholder.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::lifter {

/// Bit n stands for the kernel's n-th buffer argument, and for every 64th after it.
using Buffers = uint64_t;
inline constexpr Buffers any_buffer = ~Buffers{0};

class Provenance {
 public:
  /// Analyses the current Builder's function. Every buffer that an access may touch is in its set. So a loaded pointer
  /// may point anywhere, and nothing is known if two arguments may share a buffer.
  Provenance(const Source& source, const Primitives& primitives);

  /// The buffers of a global access that was there at the analysis: all of them, if it derives from none.
  Buffers of(const Placeholder& access) const {
    const Buffers found = accesses_.lookup(access.call);
    return found != 0 ? found : any_buffer;
  }

 private:
  llvm::DenseMap<llvm::Value*, Buffers> accesses_;
};

}  // namespace gcnkit::lifter
