// A resource of GWS (global wave sync, the unit with which any waves of a chip wait for each other), made of atomics.
// Both devices run this code, so it uses no library.
//
// The hardware counts a barrier down. The wave that finds the counter at zero releases the others, and reloads the
// counter from its own operand. Done that way in memory, everybody would wait for two atomics in a row: the last
// arrival, and then the release. So this is a ticket barrier, whose whole state is one word:
//
//   | next ticket | first ticket of the round | last ticket of the round | initialised |
//
// An arrival takes a ticket, by adding one to the top field. That field overflows into nothing, so the addition never
// disturbs the others. The round is *complete* once `next` has passed `last`. Every waiting wave can see that for
// itself, so the last arrival's one atomic releases them all. Afterwards that wave sets up the next round: it starts
// at the ticket after its own, and is as long as its operand says. A wave passes if its ticket is in a complete round,
// or lies before `first`, where it would be if the wave was slow to look.
//
// Each wave passes in the round that the hardware would give it:
//
// - The atomic puts the arrivals in one order. Rounds are consecutive runs of that order, each as long as the last
//   arrival of the round before has said.
// - Only the holder of `last` changes the bounds of a complete round, since init() waits for it. So it can replace them
//   by adding the difference, while other waves go on taking tickets.
// - A wave that arrives before the next round is set up holds a ticket after `last`, and waits. If such waves fill that
//   round, it is complete from the start, and the holder of its last ticket finds that at its next retry.
//
// Tickets wrap, and are compared by their distance. That is right while fewer than 2^20 waves arrive between two looks
// of a waiting wave; a round has at most 4096.
//
// An operation on a resource that has not been initialised waits until it is. The hardware could have run the waves in
// that order too, so a kernel that races with its ds_gws_init runs repeatably, and the checker reports the race.
//
// As a semaphore, the resource is a count of permits. sema_release_all frees the waves that are queued without giving
// any, so it is counted apart, and a wave also passes if that count has changed since it queued.
#pragma once

#include <stdint.h>

namespace gcnkit::emulation {

enum class GwsOperation : uint8_t { init, barrier, sema_v, sema_br, sema_p, sema_release_all };

/// A resource that is all zeros has not been initialised.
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

  /// How many tickets `to` lies after `from`.
  static constexpr int32_t distance(uint32_t from, uint32_t to) {
    return static_cast<int32_t>((to - from) << (32 - ticket_bits)) >> (32 - ticket_bits);
  }

  constexpr uint32_t next() const { return bits >> (64 - ticket_bits); }
  constexpr uint32_t first() const { return bits >> (1 + ticket_bits) & ticket_mask; }
  constexpr uint32_t last() const { return bits >> 1 & ticket_mask; }
  constexpr bool initialised() const { return (bits & 1) != 0; }
  /// Whether the last wave has come, and has yet to set up the next round.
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
    Atomics::fence();  // Whoever sees the resource initialised sees its permits.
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

struct HostAtomics {
  template <class T>
  static T load(T& word) {
    return __atomic_load_n(&word, __ATOMIC_SEQ_CST);
  }
  template <class T>
  static T fetch_add(T& word, T amount) {
    return __atomic_fetch_add(&word, amount, __ATOMIC_SEQ_CST);
  }
  template <class T>
  static void add(T& word, T amount) {
    fetch_add(word, amount);
  }
  template <class T>
  static bool compare_swap(T& word, T expected, T wanted) {
    return __atomic_compare_exchange_n(&word, &expected, wanted, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  }
  static void fence() {}  // The others are sequentially consistent.
};

using HostGws = Gws<HostAtomics>;

}  // namespace gcnkit::emulation
