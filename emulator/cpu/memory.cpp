#include "emulator/cpu/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "emulator/cpu/lane_routines.hpp"

namespace gcnkit::cpu {
namespace {

using emulation::AccessKind;
using emulation::Operation;
using emulation::Space;

void move(Lanes* dwords, size_t lane, std::byte* memory, unsigned bytes, bool writes) {
  if (bytes == 8) return move_unit<uint64_t>(dwords, lane, memory, writes);
  if (bytes == 4) return move_unit<uint32_t>(dwords, lane, memory, writes);
  if (bytes == 2) return move_unit<uint16_t>(dwords, lane, memory, writes);
  move_unit<uint8_t>(dwords, lane, memory, writes);
}

/// Memory that only one thread touches, such as a workgroup's LDS, needs no lock. The caller's constants fold into
/// this.
template <class T>
[[gnu::always_inline]] inline void update(WorkerContext& context, unsigned lane, std::byte* memory, bool locks,
                                          Operation operation) {
  constexpr unsigned dwords = sizeof(T) / 4;
  const auto operand = [&](unsigned first) {
    return static_cast<T>(context.data[first][lane] |
                          (dwords == 2 ? uint64_t{context.data[first + 1][lane]} << 32 : 0));
  };
  const auto result = [&](T old) { return atomic_result(operation, old, operand(0), operand(dwords)); };
  T old;
  if (!locks) {
    std::memcpy(&old, memory, sizeof old);
    const T changed = result(old);
    std::memcpy(memory, &changed, sizeof changed);
  } else {
    const std::atomic_ref word(*reinterpret_cast<T*>(memory));
    if (operation == Operation::add) {
      old = word.fetch_add(operand(0));
    } else {
      old = word.load();  // A maximum seldom changes, and then needs no lock.
      while (result(old) != old && !word.compare_exchange_weak(old, result(old))) {
      }
    }
  }
  for (unsigned i = 0; i < dwords; ++i) context.data[i][lane] = static_cast<uint64_t>(old) >> (32 * i);
}

void update(WorkerContext& context, unsigned lane, std::byte* memory, AccessKind kind, bool locks) {
  if (kind.bytes == 8) return update<uint64_t>(context, lane, memory, locks, kind.operation);
  update<uint32_t>(context, lane, memory, locks, kind.operation);
}

/// Nearly always the lanes lie in one region and within the limit. Each function takes lanes in order for as long as
/// they do, and returns those that are left.
template <class Offset>
class OneRegion {
 public:
  OneRegion(WorkerContext& context, const Memory::Request& request, CachedRegion region, bool locks)
      : context_(context),
        kind_(request.kind),
        locks_(locks),
        reach_{reinterpret_cast<std::byte*>(region.host), request.base - region.address, 0, kind_.address_mask()} {
    const uint64_t to_limit = std::max<int64_t>(static_cast<int64_t>(reach_.shift + request.limit), 0);
    const uint64_t size = kind_.bounded ? std::min(region.size, to_limit) : region.size;
    reach_.places = size - std::min<uint64_t>(size, kind_.bytes - 1);
  }

  uint64_t access(uint64_t lanes) const {
    if (kind_.atomic()) return update_all(lanes);
    if (const auto move_rows = context_.callbacks.lanes.move_checked_rows; move_rows != nullptr && kind_.bytes <= 4) {
      lanes = move_rows(context_, kind_, reach_, lanes);
      if (lanes == 0) return 0;
    }
    if (kind_.bytes == 16 && !kind_.writes() && std::popcount(lanes) > int{row_lanes} && reach_.places != 0) {
      return read_quads(lanes);
    }
    if (moves_qwords(kind_)) return kind_.writes() ? move_all<uint64_t, true>(lanes) : move_all<uint64_t, false>(lanes);
    if (kind_.bytes >= 4) return kind_.writes() ? move_all<uint32_t, true>(lanes) : move_all<uint32_t, false>(lanes);
    if (kind_.bytes == 2) return kind_.writes() ? move_all<uint16_t, true>(lanes) : move_all<uint16_t, false>(lanes);
    return kind_.writes() ? move_all<uint8_t, true>(lanes) : move_all<uint8_t, false>(lanes);
  }

 private:
  static constexpr uint64_t whole_row = (uint64_t{1} << row_lanes) - 1;

  Offset offset(size_t lane) const { return offset_of<Offset>(context_, lane); }
  bool is_inside(uint64_t offset) const { return offset + reach_.shift < reach_.places; }
  std::byte* place_of(uint64_t offset) const { return reach_.host + ((offset + reach_.shift) & reach_.mask); }

  /// The copy of this object stays in registers, whatever `visit` stores.
  template <class Visit>
  uint64_t while_inside(uint64_t lanes, Visit visit) const {
    for (const OneRegion self = *this; lanes != 0; lanes &= lanes - 1) {
      const unsigned lane = std::countr_zero(lanes);
      const uint64_t at = self.offset(lane);
      if (!self.is_inside(at)) break;
      visit(lane, self.place_of(at));
    }
    return lanes;
  }

  /// Does as while_inside() for the lanes of one row. If all are there, it is quicker not to look for them.
  template <class Visit>
  uint64_t while_inside_row(unsigned first, uint64_t lanes, Visit visit) const {
    if (lanes != whole_row << first) return while_inside(lanes, visit);
    const OneRegion self = *this;
#pragma GCC unroll 16
    for (size_t i = 0; i < row_lanes; ++i) {
      const uint64_t at = self.offset(first + i);
      if (!self.is_inside(at)) [[unlikely]] {
        return lanes & ~uint64_t{0} << (first + i);
      }
      visit(first + i, self.place_of(at));
    }
    return 0;
  }

  /// `take` is given a row's first lane and those of its lanes that are to be taken.
  template <class Take>
  static uint64_t row_by_row(uint64_t lanes, Take take) {
    for (unsigned first = 0; first < wave_size; first += row_lanes) {
      const uint64_t row = whole_row << first;
      const uint64_t left = take(first, lanes & row);
      lanes = (lanes & ~row) | left;
      if (left != 0) break;
    }
    return lanes;
  }

  bool is_contiguous_inside(unsigned first, Offset step) const {
    constexpr unsigned last = row_lanes - 1;
    const Offset start = offset(first);
    if (offset(first + last) != uint64_t{start} + last * step) return false;
    Offset differences = 0;
    for (unsigned i = 0; i < row_lanes; ++i) differences |= offset(first + i) - i * step - start;
    return differences == 0 && is_inside(start) && is_inside(offset(first + last));
  }

  /// At the edge of a stencil, most rows are still contiguous.
  template <class Unit, bool Writes>
  uint64_t move_all(uint64_t lanes) const {
    return row_by_row(lanes, [&](unsigned first, uint64_t of_row) {
      uint64_t left = 0;
      if (of_row == whole_row << first && kind_.dwords() == 1 && is_contiguous_inside(first, sizeof(Unit))) {
        std::array<Unit, row_lanes> units;
        uint32_t* words = &context_.data[0][first];
        if (Writes) std::copy_n(words, row_lanes, units.begin());
        std::memcpy(Writes ? static_cast<void*>(place_of(offset(first))) : units.data(),
                    Writes ? static_cast<void*>(units.data()) : place_of(offset(first)), sizeof units);
        if (!Writes) std::ranges::copy(units, words);
      } else {
        for (size_t done = 0; done < kind_.bytes; done += sizeof(Unit)) {
          left =
              while_inside_row(first, of_row, [dwords = &context_.data[done / 4], done](size_t lane, std::byte* place) {
                move_unit<Unit>(dwords, lane, place + done, Writes);
              });
        }
      }
      return left;
    });
  }

  /// Lanes that are off are read too, and those outside read the region's start. The order of loads does not matter.
  uint64_t read_quads(uint64_t lanes) const {
    const OneRegion self = *this;
    const uint64_t places = std::min<uint64_t>(reach_.places, UINT32_MAX);
    Lanes within;
    uint64_t farthest = 0;
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      const uint64_t place = self.offset(lane) + self.reach_.shift;
      farthest = std::max(farthest, place);
      within[lane] = place < places ? place & self.reach_.mask : 0;
    }
    uint64_t outside = 0;
    for (unsigned lane = 0; lane < wave_size && farthest >= places; ++lane) {
      outside |= uint64_t{offset(lane) + reach_.shift >= places} << lane;
    }
    context_.callbacks.lanes.read.back()(reach_.host, within, context_.data.data(), ~uint64_t{0});
    return lanes & outside;
  }

  [[gnu::flatten]] uint64_t update_all(uint64_t lanes) const {
    using enum Operation;
    const bool adds = kind_.operation == add && kind_.bytes == 4;
    if (adds && locks_ && add_together(lanes)) return 0;
    if (adds && !locks_) {  // as a histogram does in LDS
      return row_by_row(lanes, [&](unsigned first, uint64_t of_row) {
        return while_inside_row(first, of_row, [&context = context_](size_t lane, std::byte* place) {
          update<uint32_t>(context, lane, place, false, add);
        });
      });
    }
    // A locked instruction lets no later load start, so the lines are all asked for first.
    if (locks_) while_inside(lanes, [](unsigned, std::byte* place) { asm("prefetchw %0" : : "m"(*place)); });
    return update_by<add, compare_swap, smin, umin, smax, umax, float_add, flushing_float_add>(lanes);
  }

  /// Each of the common operations has a loop of its own.
  template <Operation Common, Operation... Others>
  uint64_t update_by(uint64_t lanes) const {
    WorkerContext& context = context_;
    if (kind_.operation == Common && kind_.bytes == 4) {
      return while_inside(lanes, [&context, locks = locks_](unsigned lane, std::byte* place) {
        update<uint32_t>(context, lane, place, locks, Common);
      });
    }
    if constexpr (sizeof...(Others) != 0) return update_by<Others...>(lanes);
    return while_inside(lanes, [&](unsigned lane, std::byte* place) { update(context, lane, place, kind_, locks_); });
  }

  /// Lanes that all add to one counter do so with one locked instruction.
  bool add_together(uint64_t lanes) const {
    std::byte* const counter = place_of(offset(std::countr_zero(lanes)));
    if (offset(std::countr_zero(lanes)) != offset(std::bit_width(lanes) - 1)) return false;
    bool together = true;
    if (while_inside(lanes, [&](unsigned, std::byte* place) { together &= place == counter; }) != 0 || !together) {
      return false;
    }
    auto& words = context_.data[0];
    uint32_t total = 0;
    while_inside(lanes, [&](unsigned lane, std::byte*) { words[lane] = std::exchange(total, total + words[lane]); });
    const uint32_t old = std::atomic_ref(*reinterpret_cast<uint32_t*>(counter)).fetch_add(total);
    for (uint32_t& word : words) word += old;
    return true;
  }

  WorkerContext& context_;
  AccessKind kind_;
  bool locks_;
  Reach reach_;
};

}  // namespace

HostPages::HostPages(size_t size)
    : data_(static_cast<std::byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
      size_(size) {
  if (data_ == MAP_FAILED) {
    throw Error(ErrorCode::out_of_memory, fmt::format("out of memory: cannot allocate {} bytes", size));
  }
}

HostPages::~HostPages() { munmap(data_, size_); }

const Region* Memory::find(uint64_t address) {
  auto found =
      std::ranges::find_if(regions_, [&](const Region& region) { return address - region.address < region.size; });
  if (found == regions_.end()) {
    auto region = map_->find(address);
    if (!region) return nullptr;
    found = regions_.insert(regions_.end(), std::move(*region));
  }
  return &*found;
}

CachedRegion Memory::region_at(uint64_t address, bool writes) {
  const Region* region = find(address);
  if (region == nullptr || (writes && !region->writable)) return {.address = address};
  if (writes && checkpoint_ != nullptr && std::ranges::count(saved_, region->address) == 0) {
    if (!checkpoint_->save(*region)) return {.address = address};
    saved_.push_back(region->address);
  }
  return {region->address, region->size, reinterpret_cast<uint64_t>(region->host)};
}

std::byte* Memory::translate(uint64_t address, uint64_t bytes, bool writes) {
  const CachedRegion region = region_at(address, writes);
  const uint64_t place = address - region.address;
  return bytes <= region.size - place ? reinterpret_cast<std::byte*>(region.host + place) : nullptr;
}

template <class Offset>
std::optional<Memory::WildAddress> Memory::access_lanes(WorkerContext& context, const Request& request) {
  const AccessKind kind = request.kind;
  const uint64_t mask = kind.address_mask();
  const auto address_of = [mask, base = request.base](uint64_t offset) { return (base + offset) & mask; };
  const auto locate = [&](uint64_t address, uint64_t bytes) {
    return kind.space == Space::lds ? request.lds + address : translate(address, bytes, kind.writes());
  };

  const bool locks = is_shared_ && kind.space == Space::global;
  std::optional<CachedRegion> region;  // Both goes keep to one, since a load may fill lanes that it was not given.
  const auto in_one_region = [&](uint64_t lanes) -> uint64_t {
    if (lanes == 0) return 0;
    const uint64_t first = offset_of<Offset>(context, std::countr_zero(lanes));
    if (kind.bounded && first >= request.limit) return lanes;
    if (!region) {
      region = kind.space == Space::lds ? CachedRegion{0, UINT64_MAX, reinterpret_cast<uint64_t>(request.lds)}
                                        : region_at(address_of(first), kind.writes());
    }
    return OneRegion<Offset>(context, request, *region, locks).access(lanes);
  };
  uint64_t left = in_one_region(request.active);
  if (left != 0 && kind.bounded) {  // Kernels turn lanes off by sending them beyond the limit.
    uint64_t beyond = 0;
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      beyond |= uint64_t{offset_of<Offset>(context, lane) >= request.limit} << lane;
    }
    beyond &= left;
    left = in_one_region(left & ~beyond);
    for (unsigned dword = 0; dword < kind.dwords_returned(); ++dword) {
      for (uint64_t lanes = beyond; lanes != 0; lanes &= lanes - 1) context.data[dword][std::countr_zero(lanes)] = 0;
    }
  }
  const auto piece_at = [&](uint64_t offset, unsigned done) -> unsigned {
    const bool is_qword = !kind.atomic() && moves_qwords(kind) && done % 8 == 0 &&
                          (!kind.bounded || offset + 8 <= request.limit) && locate(address_of(offset), 8) != nullptr;
    return is_qword ? 8 : kind.piece();
  };
  for (uint64_t lanes = left; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    for (unsigned done = 0, piece = 0; done < kind.bytes; done += piece) {
      const uint64_t offset = uint64_t{offset_of<Offset>(context, lane)} + done;
      piece = piece_at(offset, done);
      if (kind.bounded && offset + piece > request.limit) {
        for (unsigned i = 0; i < piece; i += 4) context.data[(done + i) / 4][lane] = 0;
      } else if (std::byte* memory = locate(address_of(offset), piece)) {
        kind.atomic() ? update(context, lane, memory, kind, locks)
                      : move(&context.data[done / 4], lane, memory, piece, kind.writes());
      } else {
        return WildAddress{address_of(offset) - done, lane};
      }
    }
  }
  return std::nullopt;
}

std::optional<Memory::WildAddress> Memory::access(WorkerContext& context, const Request& request) {
  return request.kind.wide ? access_lanes<uint64_t>(context, request) : access_lanes<uint32_t>(context, request);
}

}  // namespace gcnkit::cpu
