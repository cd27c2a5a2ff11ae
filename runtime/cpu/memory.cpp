#include "runtime/cpu/memory.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

namespace gcnkit::cpu {
namespace {

using emulation::AccessKind;
using emulation::Operation;
using emulation::Space;

template <class Visit>
void for_each_lane(uint64_t lanes, Visit visit) {
  if (lanes == ~uint64_t{0}) {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < wave_size; ++lane) visit(lane);
  } else {
    for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
  }
}

template <class T>
void move_unit(uint32_t& word, std::byte* memory, bool writes) {
  auto unit = static_cast<T>(word);
  if (writes) {
    std::memcpy(memory, &unit, sizeof unit);
  } else {
    std::memcpy(&unit, memory, sizeof unit);
    word = unit;
  }
}

void move(uint32_t& word, std::byte* memory, AccessKind kind) {
  if (kind.bytes >= 4) return move_unit<uint32_t>(word, memory, kind.writes());
  if (kind.bytes == 2) return move_unit<uint16_t>(word, memory, kind.writes());
  move_unit<uint8_t>(word, memory, kind.writes());
}

/// Only one thread touches a workgroup's LDS, so its atomics need no lock. The caller's constants fold into this.
template <class T>
[[gnu::always_inline]] inline void update(Context& context, unsigned lane, std::byte* memory, Space space,
                                          Operation operation) {
  constexpr unsigned dwords = sizeof(T) / 4;
  const auto operand = [&](unsigned first) {
    return static_cast<T>(context.data[first][lane] |
                          (dwords == 2 ? uint64_t{context.data[first + 1][lane]} << 32 : 0));
  };
  const auto result = [&](T old) {
    return operation == Operation::add ? old + operand(0) : atomic_result(operation, old, operand(0), operand(dwords));
  };
  T old;
  if (space == Space::lds) {
    std::memcpy(&old, memory, sizeof old);
    const T changed = result(old);
    std::memcpy(memory, &changed, sizeof changed);
  } else {
    const std::atomic_ref word(*reinterpret_cast<T*>(memory));
    if (operation == Operation::add) {
      old = word.fetch_add(operand(0));
    } else {
      old = word.load();
      while (!word.compare_exchange_weak(old, result(old))) {
      }
    }
  }
  for (unsigned i = 0; i < dwords; ++i) context.data[i][lane] = static_cast<uint64_t>(old) >> (32 * i);
}

void update(Context& context, unsigned lane, std::byte* memory, AccessKind kind) {
  if (kind.bytes == 8) return update<uint64_t>(context, lane, memory, kind.space, kind.operation);
  update<uint32_t>(context, lane, memory, kind.space, kind.operation);
}

/// Lanes that all add to one counter do so with one locked instruction.
void add_together(Context& context, uint64_t lanes, std::byte* memory) {
  auto& words = context.data[0];
  uint32_t total = 0;
  for_each_lane(lanes, [&](unsigned lane) { words[lane] = std::exchange(total, total + words[lane]); });
  const uint32_t old = std::atomic_ref(*reinterpret_cast<uint32_t*>(memory)).fetch_add(total);
  for (uint32_t& word : words) word += old;
}

struct Extremes {
  uint64_t lowest;
  uint64_t highest;
};

/// Not std::pair: clang 22 fails to emit a constructor that only the clones below call.
template <class Offset>
[[gnu::always_inline]] inline Extremes extremes_of(const Context& context, uint64_t lanes) {
  Offset lowest = ~Offset{0};
  Offset highest = 0;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    const Offset on = -static_cast<Offset>(lanes >> lane & 1);
    const Offset offset = offset_of<Offset>(context, lane);
    lowest = (offset | ~on) < lowest ? offset | ~on : lowest;
    highest = (offset & on) > highest ? offset & on : highest;
  }
  return {lowest, highest};
}

[[gnu::target_clones("arch=x86-64-v4", "avx2", "default")]] Extremes extremes(const Context& context, uint64_t lanes,
                                                                              bool wide) {
  if (wide) return extremes_of<uint64_t>(context, lanes);
  return extremes_of<uint32_t>(context, lanes);
}

}  // namespace

const Region* Memory::find(uint64_t address) {
  auto found =
      std::ranges::find_if(regions_, [&](const Region& region) { return address - region.address < region.size; });
  if (found == regions_.end()) {
    auto region = map_->find(address);
    if (!region) return nullptr;
    found = regions_.insert(regions_.end(), std::move(*region));
  }
  if (found != regions_.begin()) std::iter_swap(found, regions_.begin());
  return &regions_.front();
}

CachedRegion Memory::region_at(uint64_t address) {
  const Region* region = find(address);
  if (region == nullptr || !region->writable) return {.address = address};
  return {region->address, region->size, reinterpret_cast<uint64_t>(region->host)};
}

std::byte* Memory::translate(uint64_t address, uint64_t bytes, bool writes) {
  const Region* region = find(address);
  const bool allowed =
      region != nullptr && bytes <= region->size - (address - region->address) && (region->writable || !writes);
  return allowed ? region->host + (address - region->address) : nullptr;
}

template <class Offset>
std::optional<Memory::WildAddress> Memory::access_lanes(Context& context, const Request& request) {
  const AccessKind kind = request.kind;
  const uint64_t mask = kind.address_mask();
  const auto address_of = [mask, base = request.base](uint64_t offset) { return (base + offset) & mask; };
  const auto locate = [&](uint64_t address, uint64_t bytes) {
    return kind.space == Space::lds ? request.lds + address : translate(address, bytes, kind.writes());
  };

  // Nearly always the lanes lie in one region and within the limit, and one check serves them all.
  const auto [lowest, highest] = extremes(context, request.active, kind.wide);
  const bool within_limit = !kind.bounded || highest + kind.bytes <= request.limit;
  const uint64_t first = address_of(lowest);
  const uint64_t spread = address_of(highest) - first;
  if (std::byte* host = within_limit && spread < INT64_MAX ? locate(first, spread + kind.bytes) : nullptr) {
    const auto at = [&](unsigned lane) { return host + (address_of(offset_of<Offset>(context, lane)) - first); };
    const bool adds = kind.operation == Operation::add && kind.bytes == 4;
    for (unsigned dword = 0; dword < (kind.atomic() ? 1 : kind.dwords()); ++dword) {
      auto& words = context.data[dword];
      if (adds && kind.space == Space::lds) {
        for_each_lane(request.active,
                      [&](unsigned lane) { update<uint32_t>(context, lane, at(lane), Space::lds, Operation::add); });
      } else if (adds && spread == 0) {
        add_together(context, request.active, host);
      } else if (kind.atomic()) {
        for_each_lane(request.active, [&](unsigned lane) { update(context, lane, at(lane), kind); });
      } else if (kind.bytes >= 4 && !kind.writes()) {
        for_each_lane(request.active, [&](unsigned lane) { std::memcpy(&words[lane], at(lane) + 4 * dword, 4); });
      } else {
        for_each_lane(request.active, [&](unsigned lane) { move(words[lane], at(lane) + 4 * dword, kind); });
      }
    }
    return std::nullopt;
  }

  const unsigned piece = kind.atomic() ? kind.bytes : kind.unit();
  for (uint64_t lanes = request.active; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    for (unsigned done = 0; done < kind.bytes; done += piece) {
      const uint64_t offset = uint64_t{offset_of<Offset>(context, lane)} + done;
      if (kind.bounded && offset + (piece == 8 ? 4 : 0) >= request.limit) {
        for (unsigned i = 0; i < piece; i += 4) context.data[(done + i) / 4][lane] = 0;
      } else if (std::byte* memory = locate(address_of(offset), piece)) {
        kind.atomic() ? update(context, lane, memory, kind) : move(context.data[done / 4][lane], memory, kind);
      } else {
        return WildAddress{address_of(offset) - done, lane};
      }
    }
  }
  return std::nullopt;
}

std::optional<Memory::WildAddress> Memory::access(Context& context, const Request& request) {
  if (request.active == 0) return std::nullopt;
  return request.kind.wide ? access_lanes<uint64_t>(context, request) : access_lanes<uint32_t>(context, request);
}

}  // namespace gcnkit::cpu
