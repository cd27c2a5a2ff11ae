// The host's memory under the software GPU, and the general case of an access to it, which compiled code calls when
// its own vector loads and stores do not apply.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "emulator/cpu/checkpoint.hpp"
#include "emulator/cpu/context.hpp"
#include "emulator/cpu/engine.hpp"

namespace gcnkit::cpu {

/// Zeroed memory from the kernel, which costs nothing until it is touched.
class HostPages {
 public:
  /// Throws Error.
  explicit HostPages(size_t size);
  ~HostPages();
  HostPages(const HostPages&) = delete;
  HostPages& operator=(const HostPages&) = delete;

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_;
  size_t size_;
};

/// A lane's element of WorkerContext::offsets.
template <class Offset>
Offset offset_of(const WorkerContext& context, size_t lane) {
  Offset offset;
  std::memcpy(&offset, reinterpret_cast<const std::byte*>(context.offsets.data()) + lane * sizeof offset,
              sizeof offset);
  return offset;
}

/// One worker's view of memory. It performs any access, lane by lane.
class Memory {
 public:
  struct Request {
    emulation::AccessKind kind;
    uint64_t base;
    uint32_t limit;
    uint64_t active;
    std::byte* lds;
  };
  struct WildAddress {
    uint64_t address;
    unsigned lane;
  };

  /// `is_shared` says whether another thread may access the same memory meanwhile. The checkpoint may be null.
  void attach(const AddressMap& map, bool is_shared, Checkpoint* checkpoint) {
    checkpoint_ = checkpoint;
    saved_.clear();
    map_ = &map;
    is_shared_ = is_shared;
  }
  /// Lets go of the regions that the dispatch has used.
  void detach() { regions_.clear(); }

  /// The result is empty, and at `address`, if no region there allows the access.
  CachedRegion region_at(uint64_t address, bool writes);
  std::optional<WildAddress> access(WorkerContext& context, const Request& request);

 private:
  const Region* find(uint64_t address);
  /// Returns null unless all the bytes lie in one region that allows the access.
  std::byte* translate(uint64_t address, uint64_t bytes, bool writes);
  template <class Offset>
  std::optional<WildAddress> access_lanes(WorkerContext& context, const Request& request);

  const AddressMap* map_ = nullptr;
  bool is_shared_ = true;
  Checkpoint* checkpoint_ = nullptr;
  std::vector<uint64_t> saved_;  ///< the addresses of the regions that this worker knows it to have
  std::vector<Region> regions_;  ///< that the dispatch has used
};

}  // namespace gcnkit::cpu
