#include "emulator/driver/page_table.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iterator>
#include <mutex>

#include <fmt/core.h>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

/// A page table sees 48 bits. Mesa's shaders set the rest, since Linux gives gfx9 the upper half of the addresses too.
constexpr uint64_t sign_extension = uint64_t{0xffff} << 48;

uint64_t end_of(const cpu::Region& region) { return region.address + region.size; }

[[noreturn]] void fault(uint64_t address, std::string_view why) {
  throw cpu::Fault(fmt::format("a packet used address {:#x}, which {}", address, why), cpu::Fault::Cause::memory,
                   address);
}

}  // namespace

void PageTable::map(const cpu::Region& region) {
  const std::lock_guard lock(mutex_);
  const auto after = regions_.lower_bound(end_of(region));
  require(after == regions_.begin() || end_of(std::prev(after)->second) <= region.address, EINVAL);
  regions_.emplace(region.address, region);
}

void PageTable::unmap(uint64_t address) {
  const std::lock_guard lock(mutex_);
  regions_.erase(address);
}

void PageTable::unmap_all(const std::shared_ptr<void>& owner) {
  const std::lock_guard lock(mutex_);
  std::erase_if(regions_, [&](const auto& entry) { return entry.second.owner == owner; });
}

void PageTable::clear(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex_);
  for (const uint64_t cut : {address, address + size}) {
    const auto after = regions_.lower_bound(cut);
    if (after == regions_.begin() || end_of(std::prev(after)->second) <= cut) continue;
    cpu::Region& head = std::prev(after)->second;
    const uint64_t kept = cut - head.address;
    regions_.emplace(cut, cpu::Region{cut, head.size - kept, head.host + kept, head.writable, head.owner});
    head.size = kept;
  }
  regions_.erase(regions_.lower_bound(address), regions_.lower_bound(address + size));
}

std::shared_ptr<const PageTable> PageTable::snapshot() const {
  const std::shared_lock lock(mutex_);
  auto copy = std::make_shared<PageTable>();
  copy->regions_ = regions_;
  return copy;
}

std::optional<cpu::Region> PageTable::find(uint64_t address) const {
  const uint64_t extension = address >= sign_extension ? sign_extension : 0;
  address -= extension;
  const std::shared_lock lock(mutex_);
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin() || address >= end_of(std::prev(after)->second)) return std::nullopt;
  cpu::Region region = std::prev(after)->second;
  region.address += extension;
  return region;
}

cpu::Region PageTable::region_at(uint64_t address, bool for_writing) const {
  const auto region = find(address);
  if (!region) fault(address, "is not mapped");
  if (for_writing && !region->writable) fault(address, "is read-only");
  return *region;
}

void PageTable::copy(uint64_t destination, uint64_t source, uint64_t size) const {
  for (uint64_t done = 0; done < size;) {
    const cpu::Region to = region_at(destination + done, true);
    const cpu::Region from = region_at(source + done, false);
    const uint64_t count = std::min({size, end_of(to) - destination, end_of(from) - source}) - done;
    std::memmove(to.host + (destination + done - to.address), from.host + (source + done - from.address), count);
    done += count;
  }
}

std::byte* PageTable::bytes(uint64_t address, uint64_t size, size_t alignment, bool for_writing) const {
  const cpu::Region region = region_at(address, for_writing);
  if (address % alignment != 0) {
    throw Error(fmt::format("a packet used address {:#x}, which is not a multiple of {}", address, alignment));
  }
  if (size > end_of(region) - address) fault(end_of(region), "is past the end of its buffer");
  return region.host + (address - region.address);
}

}  // namespace gcnkit::sim
