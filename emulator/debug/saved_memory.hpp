#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "emulator/cpu/engine.hpp"

namespace gcnkit::debug {

/// An address map that can put memory back as it was. It copies a region when that is first asked for, so it serves
/// compiled code too, whose stores nobody sees. Pages of zeros take no room, as scratch and outputs mostly are.
class SavedMemory : public cpu::AddressMap {
 public:
  explicit SavedMemory(const cpu::AddressMap& memory) : memory_(memory) {}

  std::optional<cpu::Region> find(uint64_t address) const override {
    auto region = memory_.find(address);
    const std::lock_guard lock(mutex_);
    if (!region || !region->writable || recent_.contains(region->address)) return region;
    Copy copy{{region->host, region->size}};
    for (size_t offset = 0; offset < region->size; offset += zeros.size()) {
      const auto page = page_of(copy, offset);
      if (std::memcmp(page.data(), zeros.data(), page.size()) != 0) copy.pages[offset].assign(page.begin(), page.end());
    }
    recent_.emplace(region->address, std::move(copy));
    return region;
  }
  std::string describe(uint64_t address) const override { return memory_.describe(address); }

  /// The present contents become those that restore_to_mark() gives.
  void mark() {
    original_.merge(recent_);
    recent_.clear();
  }
  void restore_to_mark() const { restore(recent_); }
  /// Gives the contents from before any mark, and forgets the mark.
  void restore_original() {
    if (original_.empty()) return restore(recent_);
    mark();
    restore(original_);
    std::swap(original_, recent_);
  }

 private:
  static constexpr std::array<std::byte, 16384> zeros{};

  struct Copy {
    std::span<std::byte> host;
    std::map<size_t, std::vector<std::byte>> pages{};
  };
  using Copies = std::map<uint64_t, Copy>;

  static std::span<std::byte> page_of(const Copy& copy, size_t offset) {
    return copy.host.subspan(offset, std::min(zeros.size(), copy.host.size() - offset));
  }

  static void restore(const Copies& copies) {
    for (const auto& [address, copy] : copies) {
      for (size_t offset = 0; offset < copy.host.size(); offset += zeros.size()) {
        const auto page = page_of(copy, offset);
        const auto saved = copy.pages.find(offset);
        const std::byte* old = saved != copy.pages.end() ? saved->second.data() : zeros.data();
        if (std::memcmp(page.data(), old, page.size()) != 0) std::memcpy(page.data(), old, page.size());
      }
    }
  }

  const cpu::AddressMap& memory_;
  mutable std::mutex mutex_;
  mutable Copies recent_;
  Copies original_;
};

}  // namespace gcnkit::debug
