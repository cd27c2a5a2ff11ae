// The order that waves make through memory. An atomic releases what its wave knows, and so does a plain store that
// another wave polls for. A load that bypasses the cache acquires it, as does an atomic that returns.
//
// A flag that is read only once looks much like data that races, so both sides must show what they mean: the load
// peeks (see CodeSite), and the store announces. Where instructions state a scope, such a store may be an atomic one,
// which releases to any coherent read. But data is stored with sc1 too. So in a compiler's code every store with a
// scope counts as atomic, and in code that was written by hand only one whose lanes all set the same word.
//
// Each word has a clock, except that atomics whose lanes go to different words, as in a histogram, pool theirs, and so
// do the words past a limit. That keeps time and memory in bounds, and can only hide a race.
#pragma once

#include <deque>
#include <unordered_map>

#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

class Signalling {
 public:
  Signalling(const KernelCode& code, bool is_compiled);

  /// Sets the members of a store's stamp that tell its part in signalling.
  void classify(const ShadowWave& wave, Stamp& stamp, const cpu::Transfer& transfer) const;
  /// Prepares for the accesses of one instruction. Returns whether they have to be passed to access().
  bool begin(ShadowWave& wave, const Stamp& stamp, const cpu::Transfer& transfer);
  /// `line` is an address, and `accesses` are the earlier ones there.
  void access(uint64_t line, uint64_t bytes, Records& accesses);
  /// Whether some wave has seen what was written to a word, which shows that the write had finished.
  bool was_observed(ShadowWave& wave, emulation::Space space, const Stamp& write, uint64_t address);

  /// Whether a plain store may be a flag's, which gives its order only for as long as the shadow remembers it.
  bool has_flags(emulation::Space space) const { return has_polls_[static_cast<size_t>(space)] || has_peeks_; }

  const bool is_compiled;
  bool peeked_early = false;  ///< A wave has read a flag once, and before it was set.

 private:
  /// What a wave knew when it stored.
  struct Past {
    uint32_t time;
    WaveClock clock;
  };

  SignalWords& signals_of(ShadowWave& wave, emulation::Space space) {
    return space == emulation::Space::lds ? wave.group->lds_signals : global_;
  }
  void remember(const ShadowWave& wave, const Stamp& store);
  void take(const VectorClock& knowledge);
  void acquire(SignalWords& signals, uint64_t key);
  void acquire_stores(uint64_t bytes, Records& accesses);

  // These two go by Space. Most kernels have neither polls nor acquires, and then nothing is kept.
  std::array<bool, 2> has_polls_{};
  std::array<bool, 2> has_acquires_{};
  bool has_peeks_ = false;
  std::vector<bool> pools_;  ///< by site: an atomic that has gone to several words at once
  SignalWords global_;
  std::unordered_map<uint64_t, std::deque<Past>> pasts_;  ///< by wave and queue

  // The rest describes the present instruction.
  ShadowWave* wave_ = nullptr;
  emulation::Space space_{};
  bool polls_ = false, peeks_ = false, acquires_ = false, releases_ = false, pool_acquired_ = false;
  VectorClock acquired_;
  VectorClock released_;
};

}  // namespace gcnkit::checker
