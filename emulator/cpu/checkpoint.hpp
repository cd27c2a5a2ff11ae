#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <vector>

#include "emulator/cpu/engine.hpp"

namespace gcnkit::cpu {

/// The memory as a launch found it, so that the launch can start again. A region is copied when it is first written.
class Checkpoint {
 public:
  /// Returns false if there is no room for the region, which must then not be written. Any thread may call it.
  bool save(const Region& region) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(saved_, region.address, &SavedRegion::address) != 0) return true;
    overflowed_ |= region.size > room_;
    if (overflowed_) return false;
    room_ -= region.size;
    try {
      saved_.push_back({region.address, region.host, {region.host, region.host + region.size}});
    } catch (const std::bad_alloc&) {
      overflowed_ = true;
    }
    return !overflowed_;
  }

  bool overflowed() const { return overflowed_; }

  /// Regions may overlap, so the first that was saved is the last to be put back.
  void restore() const {
    for (auto each = saved_.rbegin(); each != saved_.rend(); ++each) std::ranges::copy(each->bytes, each->host);
  }

 private:
  struct SavedRegion {
    uint64_t address;
    std::byte* host;
    std::vector<std::byte> bytes;
  };

  std::mutex mutex_;
  std::vector<SavedRegion> saved_;
  size_t room_ = size_t{256} << 20;
  bool overflowed_ = false;
};

}  // namespace gcnkit::cpu
