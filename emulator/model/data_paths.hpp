// The ways from a compute unit's SIMDs to its LDS and its caches.
#pragma once

#include <array>
#include <span>

#include "emulator/model/cache.hpp"
#include "emulator/model/executor.hpp"
#include "emulator/model/memory_system.hpp"
#include "emulator/model/tally.hpp"

namespace gcnkit::timing {

class DataPaths {
 public:
  struct Access {
    const TimedSite& site;
    const Executed& executed;
    std::span<const uint64_t> lines;
    uint32_t group;
    unsigned simd;
    Cycles now;
  };

  DataPaths(const Chip& chip, unsigned die, MemorySystem& memory, Tally& tally);

  // Each returns when the access is done.
  Cycles lds(const Access& access);
  Cycles vector_memory(const Access& access);
  Cycles scalar_memory(const Access& access);
  Cycles fetch(uint32_t block, Cycles now);

  // When there is room for the SIMD's next instruction.
  Cycles lds_has_room(unsigned simd) const;
  Cycles l1_has_room(unsigned simd) const;

 private:
  Cycles load(const Access& access, Cycles looked_up);
  Cycles write(const Access& access, Cycles sent);
  Cycles control_caches(const analysis::MemoryEffect& effect, Cycles sent);

  const Design& design_;
  const unsigned die_;
  const unsigned line_shift_;
  const unsigned lds_ports_per_pair_;
  const Cycles fill_cycles_;  ///< of a line
  MemorySystem& memory_;
  Tally& tally_;
  Cache l1_, scalar_cache_, instruction_cache_;
  // When each part is next free. Two SIMDs share a port.
  std::array<Cycles, simds_per_cu / 2> lds_ports_{}, l1_ports_{};
  Cycles banks_ = 0, fills_ = 0;
  double lookups_ = 0;
};

}  // namespace gcnkit::timing
