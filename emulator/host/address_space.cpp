#include "emulator/host/address_space.hpp"

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::emulation {
namespace {

constexpr unsigned address_bits = 48;

}  // namespace

uint64_t AddressSpace::map(uint64_t size, uint64_t backing, bool writable, uint32_t skew, uint64_t wished_slot) {
  const std::lock_guard lock(mutex_);
  // The first and the last slot stay empty, for null pointers and for addresses beyond 48 bits.
  const uint64_t end = (uint64_t{1} << (address_bits - slot_bits_)) - 1;
  const uint64_t wanted = slots_for(skew + size);
  for (const uint64_t start : {wished_slot != 0 ? wished_slot : next_slot_, uint64_t{1}}) {
    uint64_t slot = start;
    auto above = by_slot_.lower_bound(slot);
    if (above != by_slot_.begin()) slot = std::max(slot, slot_after(std::prev(above)->second));
    for (; above != by_slot_.end() && above->first < slot + wanted; ++above) slot = slot_after(above->second);
    if (slot + wanted > end) continue;
    if (slot != wished_slot) next_slot_ = slot + wanted;
    return by_slot_.emplace(slot, Mapping{(slot << slot_bits_) + lead + skew, size, backing, writable})
        .first->second.address;
  }
  throw Error(ErrorCode::limit, fmt::format("too many buffers: this device has addresses for {} at once", end - 1));
}

void AddressSpace::unmap(uint64_t address) {
  const std::lock_guard lock(mutex_);
  by_slot_.erase(address >> slot_bits_);
}

std::optional<Mapping> AddressSpace::owner_of_slot(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  const uint64_t slot = address >> slot_bits_;
  const auto above = by_slot_.upper_bound(slot);
  if (above == by_slot_.begin() || slot >= slot_after(std::prev(above)->second)) return std::nullopt;
  return std::prev(above)->second;
}

std::optional<Mapping> AddressSpace::find(uint64_t address) const {
  const auto owner = owner_of_slot(address);
  return owner && address - owner->address < owner->size ? owner : std::nullopt;
}

std::string AddressSpace::describe(uint64_t address) const {
  const auto owner = owner_of_slot(address);
  if (!owner) return "which is near no buffer";
  if (address < owner->address) {
    return fmt::format("{} bytes before a buffer of {} bytes", owner->address - address, owner->size);
  }
  return fmt::format("at offset {} of a {}buffer of {} bytes", address - owner->address,
                     owner->writable ? "" : "read-only ", owner->size);
}

}  // namespace gcnkit::emulation
