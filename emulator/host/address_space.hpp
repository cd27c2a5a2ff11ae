// The GPU addresses of gcnkit's own launches. Each buffer starts a slot of its own, far from any other, so an index
// that runs off one buffer meets nothing, and the upper bits of an address say which buffer it is in.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace gcnkit::emulation {

struct Mapping {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t backing = 0;  ///< where the bytes really are
  bool writable = true;
};

class AddressSpace {
 public:
  /// A buffer starts this far into its slot, so that any base from which two 32-bit offsets reach it is in the slot
  /// too.
  static constexpr uint64_t lead = uint64_t{1} << 33;

  /// The slots have 2^slot_bits bytes, and fill the 48 bits that a buffer descriptor can hold.
  explicit AddressSpace(unsigned slot_bits) : slot_bits_(slot_bits) {}

  /// Throws Error if no slot is free. An address is not used again until the others have been. The buffer starts `skew`
  /// bytes after the lead. A `wished_slot` other than 0 is tried first, however lately it was used.
  uint64_t map(uint64_t size, uint64_t backing, bool writable = true, uint32_t skew = 0, uint64_t wished_slot = 0);
  void unmap(uint64_t address);

  std::optional<Mapping> find(uint64_t address) const;
  /// "at offset 1028 of a buffer of 1024 bytes"
  std::string describe(uint64_t address) const;

 private:
  uint64_t slots_for(uint64_t size) const { return ((lead + size) >> slot_bits_) + 1; }
  uint64_t slot_after(const Mapping& mapping) const {
    return (mapping.address >> slot_bits_) + slots_for(mapping.address % lead + mapping.size);
  }
  std::optional<Mapping> owner_of_slot(uint64_t address) const;

  unsigned slot_bits_;
  mutable std::mutex mutex_;
  std::map<uint64_t, Mapping> by_slot_;
  uint64_t next_slot_ = 1;
};

}  // namespace gcnkit::emulation
