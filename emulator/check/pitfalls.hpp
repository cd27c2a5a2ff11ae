// What the hardware does without a word, though the author is unlikely to mean it: it drops an address's low bits, or a
// whole access. The lifter's rows remark on these, and also on where they only assume what a card does.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::checker {

class Pitfalls {
 public:
  explicit Pitfalls(Log& log) : log_(log), descriptors_(log.code.sites().size()) {}

  /// Takes an Observer::remark about the instruction that the wave is running.
  void remark(ShadowWave& wave, lifter::Remark remark, uint64_t lanes, uint64_t address);
  /// The transfer has an active lane.
  void access(const CodeSite& site, const cpu::Transfer& transfer) {
    if (!descriptors_[site.index].bound_at) note_binding(site, transfer);
  }
  /// Logs what only the whole launch shows.
  void finish();
  /// Returns a note for each assumption that a result rests on.
  std::vector<Finding::Note> notes() const;

 private:
  /// Where an instruction's descriptor first pointed, in each state.
  struct DescriptorUse {
    std::optional<uint64_t> bound_at;
    std::optional<uint64_t> unbound_at;
  };

  void note_binding(const CodeSite& site, const cpu::Transfer& transfer);
  bool is_switched_on_purpose(const CodeSite& site, uint64_t base) const;

  Log& log_;
  std::vector<DescriptorUse> descriptors_;  ///< by site
  /// By assumption and site: whether the assumed value has reached a store, an address or a branch.
  std::map<std::pair<Assumption::Id, uint32_t>, bool> relied_on_;
};

}  // namespace gcnkit::checker
