// The lanes of a wave run in lockstep, so their accesses are ordered, but several may load one word, each change its
// copy, and all store it back. Only one of those updates survives. Lanes that store to one word without having read it
// lose nothing: they set a flag, or hold an election.
#pragma once

#include <array>
#include <vector>

#include "runtime/check/log.hpp"
#include "runtime/check/stored_values.hpp"
#include "runtime/cpu/observer.hpp"

namespace gcnkit::checker {

/// What the lanes of a wave's last few loads read.
class RecentLoads {
 public:
  struct Load {
    Load(const Site& site, const cpu::Transfer& transfer);
    /// Whether a lane read the byte.
    bool covers(unsigned lane, uint64_t address) const;

    const Site* site;
    cpu::Memory::Request request;
    std::array<uint64_t, wave_size> offsets;  ///< as in cpu::Context
  };

  void add(const Site& site, const cpu::Transfer& transfer);
  const std::vector<Load>& all() const { return loads_; }

 private:
  std::vector<Load> loads_;
  size_t count_ = 0;
};

struct Wave;

/// `store` is a plain one.
void check_lost_updates(Log& log, StoredValues& values, const Wave& wave, const cpu::Transfer& store);

}  // namespace gcnkit::checker
