// The lanes of a wave run in lockstep, so their accesses are ordered, but several may load one word, each change its
// copy, and all store it back. Only one of those updates survives. Lanes that store to one word without having read it
// lose nothing: they set a flag, or hold an election.
#pragma once

#include <span>

#include <llvm/ADT/SmallVector.h>

#include "emulator/check/log.hpp"
#include "emulator/check/stored_values.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

/// A wave's last few loads in which several lanes may have read one word.
class RecentLoads {
 public:
  struct Load {
    /// Whether a lane read the byte.
    bool covers(unsigned lane, uint64_t address) const {
      if (kind.scalar) lane = 0;
      return (active >> lane & 1) != 0 && address - addresses[lane] < kind.bytes;
    }

    const CodeSite* site = nullptr;
    emulation::AccessKind kind;
    uint64_t active = 0;
    llvm::SmallVector<uint64_t, 1> addresses;  ///< by lane
  };

  void add(const CodeSite& site, const cpu::Transfer& transfer);
  std::span<const Load> all() const { return loads_; }

 private:
  llvm::SmallVector<Load, 4> loads_;
  size_t count_ = 0;
};

struct ShadowWave;

/// `store` is a plain one, in which several lanes may write one word.
void check_lost_updates(Log& log, StoredValues& values, const ShadowWave& wave, const cpu::Transfer& store);

}  // namespace gcnkit::checker
