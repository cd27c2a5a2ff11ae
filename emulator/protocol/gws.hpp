// A GWS resource, made of atomics. Both devices run this code, so it uses no library.
//
// The hardware counts a barrier down, and reloads the counter from the operand of the wave that finds it at zero. Done
// that way in memory, the others would wait for a second atomic. Here an arrival takes a numbered ticket instead, and
// the same word says which ticket ends the round. So the last arrival's one atomic releases everybody, and it sets up
// the next round afterwards. A wave that comes before then, or before the first ds_gws_init, holds its ticket and
// waits.
#pragma once

#include <stdint.h>

namespace gcnkit::emulation {

enum class GwsOperation : uint8_t { init, barrier, sema_v, sema_br, sema_p, sema_release_all };

/// All zeros is an uninitialised resource.
struct alignas(32) GwsResource {
  uint64_t barrier;   ///< a BarrierWord
  uint32_t permits;   ///< the counter, as a semaphore sees it
  uint32_t releases;  ///< how often sema_release_all has run
};

/// From the top: the next ticket, the round's first ticket, its last, and whether it was ever initialised.
struct BarrierWord {
  static constexpr unsigned ticket_bits = 21;
  static constexpr uint32_t ticket_mask = (1U << ticket_bits) - 1;
  static constexpr uint64_t one_ticket = uint64_t{1} << (64 - ticket_bits);

  /// Tickets wrap.
  static constexpr int32_t distance(uint32_t from, uint32_t to) {
    return static_cast<int32_t>((to - from) << (32 - ticket_bits)) >> (32 - ticket_bits);
  }

  constexpr uint32_t next() const { return bits >> (64 - ticket_bits); }
  constexpr uint32_t first() const { return bits >> (1 + ticket_bits) & ticket_mask; }
  constexpr uint32_t last() const { return bits >> 1 & ticket_mask; }
  constexpr bool initialised() const { return (bits & 1) != 0; }
  /// The last wave has come, and has yet to set up the next round.
  constexpr bool complete() const { return initialised() && distance(last(), next()) > 0; }

  constexpr BarrierWord with_round(uint32_t first, uint32_t last) const {
    return {(bits & ~(one_ticket - 1)) | uint64_t{first & ticket_mask} << (1 + ticket_bits) |
            (last & ticket_mask) << 1 | 1};
  }

  uint64_t bits;
};

/// One wave's operation, while it lasts.
struct GwsWait {
  GwsOperation operation;
  uint32_t value;
  uint32_t ticket = 0;  ///< at a semaphore, the count of releases when the wave queued
};

/// `Atomics` has load() and fetch_add(), which acquire, and add(), compare_swap() and fence(). The caller orders the
/// kernel's own accesses around an operation.
template <class Atomics>
class Gws {
 public:
  explicit Gws(GwsResource& resource) : resource_(resource) {}

  /// Starts an operation. If that does not finish it, retry() must be called until it does.
  bool begin(GwsWait& wait) {
    if (wait.operation == GwsOperation::barrier) {
      const BarrierWord before{Atomics::fetch_add(resource_.barrier, BarrierWord::one_ticket)};
      wait.ticket = before.next();
      return passes({before.bits + BarrierWord::one_ticket}, wait);
    }
    if (wait.operation == GwsOperation::init) {
      init(wait.value);
      return true;
    }
    wait.ticket = Atomics::load(resource_.releases);
    return retry(wait);
  }

  bool retry(const GwsWait& wait) {
    const BarrierWord word{Atomics::load(resource_.barrier)};
    if (wait.operation == GwsOperation::barrier) return passes(word, wait);
    if (!word.initialised()) return false;
    Atomics::fence();
    if (wait.operation == GwsOperation::sema_p) {
      return Atomics::load(resource_.releases) != wait.ticket || take_permit();
    }
    if (wait.operation == GwsOperation::sema_release_all) {
      Atomics::add(resource_.releases, 1U);
    } else {
      const uint32_t permits = wait.operation == GwsOperation::sema_br ? wait.value : 1;
      update(resource_.permits, [&](uint32_t old) { return (old + permits) & counter_mask; });
    }
    return true;
  }

  /// Waves that are queued stay queued, but no longer count, unless this is the first initialisation.
  void init(uint32_t value) {
    value &= counter_mask;
    update(resource_.permits, [&](uint32_t) { return value; });
    Atomics::fence();  // whoever sees the resource initialised sees its permits
    while (true) {
      const BarrierWord word{Atomics::load(resource_.barrier)};
      const BarrierWord wanted =
          word.with_round(word.first(), (word.initialised() ? word.next() : word.first()) + value);
      if (!word.complete() && Atomics::compare_swap(resource_.barrier, word.bits, wanted.bits)) return;
    }
  }

 private:
  static constexpr uint32_t counter_mask = 0xfff;

  bool passes(BarrierWord word, const GwsWait& wait) {
    if (BarrierWord::distance(wait.ticket, word.first()) > 0) return true;
    const int32_t to_last = BarrierWord::distance(wait.ticket, word.last());
    if (!word.complete() || to_last < 0) return false;
    if (to_last == 0) {
      const uint32_t first = wait.ticket + 1;
      Atomics::add(resource_.barrier, word.with_round(first, first + (wait.value & counter_mask)).bits - word.bits);
    }
    return true;
  }

  bool take_permit() {
    while (const uint32_t permits = Atomics::load(resource_.permits)) {
      if (Atomics::compare_swap(resource_.permits, permits, permits - 1)) return true;
    }
    return false;
  }

  template <class Change>
  static void update(uint32_t& word, Change change) {
    uint32_t old = Atomics::load(word);
    while (!Atomics::compare_swap(word, old, change(old))) old = Atomics::load(word);
  }

  GwsResource& resource_;
};

}  // namespace gcnkit::emulation
