#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>

#include "emulator/cpu/engine.hpp"

namespace gcnkit::sim {

/// A GPU's page table. Every engine reaches memory through one, so an address that is not mapped faults.
class PageTable : public cpu::AddressMap {
 public:
  /// Refuses with EINVAL if the region overlaps another.
  void map(const cpu::Region& region);
  void unmap(uint64_t address);
  /// Unmaps every region that has this owner.
  void unmap_all(const std::shared_ptr<void>& owner);
  /// Unmaps a range, and keeps the parts of regions that lie outside it.
  void clear(uint64_t address, uint64_t size);
  /// The mappings as they are now. It keeps their memory alive.
  std::shared_ptr<const PageTable> snapshot() const;

  std::optional<cpu::Region> find(uint64_t address) const override;

  // The functions below throw cpu::Fault.
  cpu::Region region_at(uint64_t address, bool for_writing) const;
  void copy(uint64_t destination, uint64_t source, uint64_t size) const;

  /// A const T is read, and any other written. Throws Error too, if the address is not aligned for a T.
  template <class T>
  std::span<T> array(uint64_t address, size_t count) const {
    return {reinterpret_cast<T*>(bytes(address, count * sizeof(T), alignof(T), !std::is_const_v<T>)), count};
  }

  template <class T>
  T& at(uint64_t address) const {
    return array<T>(address, 1).front();
  }

  /// Like `copy`, it may run from one mapping into the next.
  template <class T>
  void fill(uint64_t address, uint64_t count, T value) const {
    while (count != 0) {
      const cpu::Region region = region_at(address, true);
      const uint64_t here = std::min(count, (region.address + region.size - address) / sizeof(T));
      std::ranges::fill(array<T>(address, here), value);
      address += here * sizeof(T);
      count -= here;
    }
  }

 private:
  std::byte* bytes(uint64_t address, uint64_t size, size_t alignment, bool for_writing) const;

  mutable std::shared_mutex mutex_;
  std::map<uint64_t, cpu::Region> regions_;
};

}  // namespace gcnkit::sim
