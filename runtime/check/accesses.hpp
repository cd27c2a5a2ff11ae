#pragma once

#include "runtime/check/log.hpp"
#include "runtime/check/runs.hpp"
#include "runtime/check/signals.hpp"

namespace gcnkit::checker {

/// Hands each access, line by line, to the checks of bounds, races, caches and unwritten LDS.
class Accesses {
 public:
  Accesses(Log& log, const cpu::Dispatch& dispatch);

  void next_instruction() { dwords_loaded_ = 0; }
  void access(Wave& wave, const cpu::Transfer& transfer);

 private:
  void access_lds(Wave& wave, const cpu::Transfer& transfer, const Stamp& stamp);
  void access_global(Wave& wave, const cpu::Transfer& transfer, const Stamp& stamp);
  void load_unwritten(Wave& wave, const Run& run) const;
  bool is_private(const Site& site, const cpu::Transfer& transfer) const;
  bool is_mapped(uint64_t address, uint64_t bytes);
  void report_bounds(const Wave& wave, emulation::Space space, Stamp stamp, const Run& lane);

  Log& log_;
  const cpu::AddressMap& memory_;
  const uint32_t lds_bytes_;
  cpu::Region scratch_;
  std::vector<cpu::Region> regions_;  ///< the last one used comes first
  Signalling signalling_;
  GlobalShadow shadow_;
  unsigned dwords_loaded_ = 0;  ///< by the instruction's earlier accesses
};

}  // namespace gcnkit::checker
