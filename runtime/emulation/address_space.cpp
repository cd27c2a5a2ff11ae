#include "runtime/emulation/address_space.hpp"

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::emulation {
namespace {

constexpr unsigned address_bits = 48;

}  // namespace

uint64_t AddressSpace::map(uint64_t size, uint64_t backing) {
  const std::lock_guard lock(mutex_);
  // The first and the last slot stay empty, for null pointers and for addresses beyond 48 bits.
  const uint64_t end = (uint64_t{1} << (address_bits - slot_bits_)) - 1;
  const uint64_t wanted = slots_for(size);
  for (const uint64_t start : {next_slot_, uint64_t{1}}) {
    uint64_t slot = start;
    auto above = by_slot_.lower_bound(slot);
    if (above != by_slot_.begin())
      slot = std::max(slot, std::prev(above)->first + slots_for(std::prev(above)->second.size));
    for (; above != by_slot_.end() && above->first < slot + wanted; ++above)
      slot = above->first + slots_for(above->second.size);
    if (slot + wanted > end) continue;
    next_slot_ = slot + wanted;
    return by_slot_.emplace(slot, Mapping{(slot << slot_bits_) + lead, size, backing}).first->second.address;
  }
  throw Error(fmt::format("too many buffers: this device has addresses for {} at once", end - 1));
}

void AddressSpace::unmap(uint64_t address) {
  const std::lock_guard lock(mutex_);
  by_slot_.erase(address >> slot_bits_);
}

std::optional<Mapping> AddressSpace::find(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  const auto above = by_slot_.upper_bound(address >> slot_bits_);
  if (above == by_slot_.begin()) return std::nullopt;
  const Mapping& mapping = std::prev(above)->second;
  return address - mapping.address < mapping.size ? std::optional(mapping) : std::nullopt;
}

std::string AddressSpace::describe(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  const uint64_t slot = address >> slot_bits_;
  const auto above = by_slot_.upper_bound(slot);
  if (above == by_slot_.begin() || slot >= std::prev(above)->first + slots_for(std::prev(above)->second.size)) {
    return "which is near no buffer";
  }
  const Mapping& nearest = std::prev(above)->second;
  if (address < nearest.address) {
    return fmt::format("{} bytes before a buffer of {} bytes", nearest.address - address, nearest.size);
  }
  return fmt::format("at offset {} of a buffer of {} bytes", address - nearest.address, nearest.size);
}

}  // namespace gcnkit::emulation
