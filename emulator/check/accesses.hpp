#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "emulator/check/caches.hpp"
#include "emulator/check/lints.hpp"
#include "emulator/check/log.hpp"
#include "emulator/check/races.hpp"
#include "emulator/check/runs.hpp"
#include "emulator/check/signals.hpp"

namespace gcnkit::checker {

/// A code object's memory, as it was before a launch changed its variables.
struct SavedVariables {
  void restore() const { std::ranges::copy(bytes, region.host); }

  cpu::Region region{};
  std::vector<std::byte> bytes{};
};

/// Hands each access, line by line, to the checks of bounds, races, caches and unwritten LDS.
class Accesses {
 public:
  Accesses(Log& log, Lints& lints, L2Caches& l2, const cpu::Dispatch& dispatch);

  void next_instruction() {
    dwords_moved_ = 0;
    uses_scratch_descriptor_ = false;
  }
  void note_scratch_descriptor() { uses_scratch_descriptor_ = true; }
  void note_scalar_write_back(const ShadowWave& wave) {
    scalar_write_backs_[wave.id.bits].push_back(wave.times().issued[scalar_queue]);
  }
  void access(ShadowWave& wave, const cpu::Transfer& transfer);

  /// Whether memory has changed that is neither an argument's nor the code object's.
  bool wrote_elsewhere() const;
  const SavedVariables& variables() const { return variables_; }
  bool peeked_early() const { return signalling_.peeked_early; }

 private:
  struct Read {
    Stamp stamp;
    LaneRun run;
  };
  /// Reads matter only once something writes, and many buffers are never written. Until then they are only listed.
  struct Region : cpu::Region {
    bool written = false;
    bool shadowed = false;
    std::deque<Read> reads{};
  };

  /// Both return whether the lanes ascend, as for_each_run() does.
  bool access_lds(ShadowWave& wave, const cpu::Transfer& transfer, const Stamp& stamp);
  bool access_global(ShadowWave& wave, const cpu::Transfer& transfer, const Stamp& stamp);
  void load_unwritten(ShadowWave& wave, const LaneRun& run) const;
  void store_undefined(ShadowWave& wave, const LaneRun& run) const;
  bool is_private(const CodeSite& site, const cpu::Transfer& transfer) const;
  /// The region that holds the whole run, or null.
  Region* region_of(const LaneRun& run);
  void begin_writing(Region& region);
  void begin_shadowing(Region& region);
  void shadow(Races& races, const ShadowWave& wave, const Stamp& stamp, const LaneRun& run, bool signals,
              Races::KeepsBytes keeps_bytes);
  void report_bounds(const ShadowWave& wave, emulation::Space space, Stamp stamp, const LaneRun& lane);

  Log& log_;
  Lints& lints_;
  L2Caches& l2_;
  /// Whether a read fills two lines of the shadow. That matters only within a die, since L2Caches asks for more.
  const bool has_long_lines_;
  const cpu::AddressMap& memory_;
  const uint32_t lds_bytes_;
  const uint64_t image_address_;
  SavedVariables variables_;
  cpu::Region scratch_;
  bool uses_scratch_descriptor_ = false;
  std::deque<Region> regions_;
  Region* last_region_ = nullptr;
  Signalling signalling_;
  StoredValues values_;
  GlobalShadow shadow_;
  bool has_stored_scalars_ = false;
  ScalarWriteBacks scalar_write_backs_;
  std::array<uint64_t, wave_size> sources_{};  ///< by lane, of the last load into LDS
  unsigned dwords_moved_ = 0;                  ///< by the instruction's earlier accesses
};

}  // namespace gcnkit::checker
