// The state of the wait analysis: the memory operations that have issued and may not have finished. waits.cpp explains
// it.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "asm/analysis/step.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::analysis {

/// The operations that share a counter and an order. LLVM and ACO call these events.
enum class WaitQueue : uint8_t {
  vector_memory,
  lds,
  gds,
  message,
  store_data,  ///< the registers of a store, which gfx6 reads late
  gds_data,    ///< those of a GDS operation, which every generation reads late
  export_data,
  // The operations of the last four finish in any order.
  write_back,
  scalar_memory,
  flat_memory,
  flat_lds,
};

constexpr bool is_ordered(WaitQueue queue) { return queue < WaitQueue::write_back; }
constexpr bool holds_sources(WaitQueue queue) {
  return queue >= WaitQueue::store_data && queue <= WaitQueue::export_data;
}

constexpr isa::Counter counter_of(WaitQueue queue) {
  if (queue == WaitQueue::vector_memory || queue == WaitQueue::flat_memory || queue == WaitQueue::write_back) {
    return isa::vmcnt;
  }
  return holds_sources(queue) ? isa::expcnt : isa::lgkmcnt;
}

// The spare register numbers that stand for memory.
inline constexpr Range global_stores = range(first_spare_number);
inline constexpr Range lds_stores = range(first_spare_number + 1);
inline constexpr Range lds_fills = range(first_spare_number + 2);  // loads from memory into LDS
inline constexpr Range lds_loads = range(first_spare_number + 3);
inline constexpr Range gds_accesses = range(first_spare_number + 4);
inline constexpr Range gws_operations = range(first_spare_number + 5);
inline constexpr Range write_backs = range(first_spare_number + 6);
inline constexpr Range memory_effects = {global_stores.first, write_backs.end};

/// The operations that may be in flight, each with the fewest later ones that any path puts behind it.
class InFlight {
 public:
  struct Operation {
    auto key() const { return std::tuple(holds.first, holds.end, queue, is_handed_over); }
    bool operator==(const Operation&) const = default;

    Range holds;
    WaitQueue queue;
    uint8_t later = 0;  ///< up to the counter's largest value
    const Step* step;
    bool is_handed_over = false;  ///< It was in flight at the end of a region that takes insertions.
  };

  const std::vector<Operation>& operations() const { return operations_; }
  /// Whether the counter has been used since it was last at zero.
  bool is_busy(isa::Counter counter) const { return used_[counter] != 0; }
  bool is_busy(WaitQueue queue) const { return (used_[counter_of(queue)] & bit(queue)) != 0; }
  /// Whether the whole counter falls in the order of issue. LLVM trusts no count but zero otherwise.
  bool is_in_order(isa::Counter counter) const {
    if (counter != isa::expcnt && (is_busy(WaitQueue::flat_memory) || is_busy(WaitQueue::flat_lds))) return false;
    return (used_[counter] & (used_[counter] - 1)) == 0 && used_[counter] < bit(WaitQueue::export_data);
  }

  void enqueue(WaitQueue queue, uint8_t most) {
    used_[counter_of(queue)] |= bit(queue);
    if (!is_ordered(queue)) return;
    for (Operation& each : operations_) each.later += each.queue == queue && each.later < most ? 1 : 0;
  }

  /// The operation that was last enqueued holds these registers.
  void hold(Range registers, WaitQueue queue, const Step& step) {
    if (!registers.empty()) put({registers, queue, 0, &step}, true);
  }

  void hand_over() {
    for (Operation each : std::exchange(operations_, {})) {
      each.is_handed_over = true;
      put(each, false);
    }
  }

  void retire(const auto& is_done) { std::erase_if(operations_, is_done); }

  void wait(isa::Counter counter, uint8_t count) {
    if (count == 0) used_[counter] = 0;
    retire([&](const Operation& each) { return counter_of(each.queue) == counter && count <= each.later; });
  }

  void join(const InFlight& other) {
    for (const Operation& theirs : other.operations_) put(theirs, false);
    for (size_t i = 0; i < used_.size(); ++i) used_[i] |= other.used_[i];
  }

  bool operator==(const InFlight&) const = default;

 private:
  static constexpr uint16_t bit(WaitQueue queue) { return 1U << static_cast<unsigned>(queue); }

  void put(const Operation& operation, bool replaces) {
    const auto place = std::ranges::lower_bound(operations_, operation.key(), {}, &Operation::key);
    if (place == operations_.end() || place->key() != operation.key()) {
      operations_.insert(place, operation);
    } else if (replaces || operation.later < place->later) {
      *place = operation;
    }
  }

  std::vector<Operation> operations_;  ///< by key
  std::array<uint16_t, 3> used_{};     ///< the queues of each counter, a bit each
};

}  // namespace gcnkit::analysis
