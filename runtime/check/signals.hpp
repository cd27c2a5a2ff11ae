// The order that waves make through memory. An atomic releases what its wave knows, and so does a plain store that
// another wave polls for. A load that bypasses the cache acquires it, as does an atomic that returns.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "runtime/check/waves.hpp"

namespace gcnkit::checker {

class Signalling {
 public:
  explicit Signalling(const Code& code);

  /// Before the accesses of one instruction. Returns whether they have to be passed to access().
  bool begin(Wave& wave, const Stamp& stamp, emulation::AccessKind kind);
  /// `line` is an address, and `accesses` are the earlier ones there.
  void access(uint64_t line, uint64_t bytes, const Records& accesses);
  /// Whether some wave has seen what was written to a word, which shows that the write had finished.
  bool was_observed(Wave& wave, emulation::Space space, uint64_t address);

 private:
  /// What a wave knew when it stored.
  struct Past {
    uint32_t time;
    Knowledge knowledge;
  };

  Signals& signals_of(Wave& wave, emulation::Space space) {
    return space == emulation::Space::lds ? wave.group->lds_signals : global_;
  }
  void remember(const Wave& wave, const Stamp& store);
  void take(const Knowledge& knowledge);
  void acquire_stores(uint64_t line, uint64_t bytes, const Records& accesses);

  // By Space. Most kernels have neither, and then nothing is kept.
  std::array<bool, 2> has_polls_{};
  std::array<bool, 2> has_acquires_{};
  Signals global_;
  std::unordered_map<uint64_t, std::deque<Past>> pasts_;  ///< by wave and queue

  // Of the instruction.
  Wave* wave_ = nullptr;
  emulation::Space space_{};
  bool polls_ = false, acquires_ = false, releases_ = false;
  std::optional<uint64_t> last_key_;
  Knowledge acquired_;
  std::optional<Knowledge> released_;
};

}  // namespace gcnkit::checker
