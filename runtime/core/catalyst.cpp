// The ABI of AMD's Catalyst driver, for gcnc listings.
//
// A kernel finds each buffer's descriptor in a table of UAVs (unordered access views), the grid's sizes in constant
// buffer 0, and its arguments in constant buffer 1. All of these go where another kernel's kernarg segment would, so a
// device that sets the user SGPRs itself needs to know nothing more.
#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/support/bytes.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::detail {
namespace {

using Descriptor = std::array<uint32_t, 4>;
using Kind = CatalystAbi::UserData::Kind;

constexpr uint32_t slot_bytes = 16;  // the room that an argument takes
constexpr uint32_t uav_bytes = 32;
constexpr uint32_t constant_buffer_bytes = 1024;
// The listings overwrite a descriptor's record count with this table's address, so its low bits must not be small.
constexpr uint32_t uav_table = CatalystAbi::constant_buffers * constant_buffer_bytes;
constexpr uint32_t segment_bytes = uav_table + CatalystAbi::max_uavs * uav_bytes;

/// Bytes in order, as 32-bit floats. A descriptor with no format would read as empty.
constexpr uint32_t raw_format = 0x27fac;

Descriptor describe(uint64_t address, uint64_t size) {
  return {static_cast<uint32_t>(address), static_cast<uint16_t>(address >> 32),
          static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX)), raw_format};
}

template <class T>
void put(Launch& launch, uint32_t offset, const T& value) {
  std::memcpy(&launch.kernarg[offset], &value, sizeof value);
}

void put_sizes(Launch& launch) {
  const Dim3 counts = group_counts(launch.grid, launch.group);
  for (unsigned axis = 0; axis < 3; ++axis) {
    put(launch, 4 * axis, launch.grid[axis]);
    put(launch, 4 * (4 + axis), launch.group[axis]);
    put(launch, 4 * (8 + axis), counts[axis]);
  }
  put(launch, 4 * 3, launch.dimensions);
}

}  // namespace

void pack_catalyst_arguments(Launch& launch, std::span<const Argument> arguments, uint32_t extra_lds_bytes) {
  const KernelInfo& kernel = *launch.kernel;
  const std::vector<uint8_t>& uavs = kernel.catalyst->uavs;
  const auto is_buffer = [](const Argument& argument) { return std::holds_alternative<RawBuffer>(argument.content); };
  if (const size_t given = std::ranges::count_if(arguments, is_buffer); given != uavs.size()) {
    throw Error(fmt::format("kernel '{}' takes a buffer for each of its {} UAVs, but was given {}", kernel.name,
                            uavs.size(), given));
  }
  launch.kernarg.assign(segment_bytes, std::byte{});
  launch.buffers_repeat = true;  // nothing is known of where the kernel's descriptors point
  put_sizes(launch);

  uint64_t lds_end = uint64_t{kernel.descriptor.group_segment_fixed_size} + extra_lds_bytes;
  uint64_t offset = constant_buffer_bytes;
  auto uav = uavs.begin();
  for (const Argument& argument : arguments) {
    const auto* value = std::get_if<Argument::Value>(&argument.content);
    const uint64_t end = offset + (value != nullptr ? align_up(value->bytes.size(), slot_bytes) : slot_bytes);
    if (end > uav_table) {
      throw Error(ErrorCode::limit, fmt::format("the arguments of kernel '{}' take more than {} bytes", kernel.name,
                                                constant_buffer_bytes));
    }
    if (value != nullptr) {
      std::ranges::copy(value->bytes, &launch.kernarg[offset]);
    } else if (const auto* buffer = std::get_if<RawBuffer>(&argument.content)) {
      put(launch, uav_table + *uav++ * uav_bytes, describe(buffer->address(), buffer->size_bytes()));
    } else {
      lds_end = align_up(lds_end, slot_bytes);
      put(launch, offset, static_cast<uint32_t>(lds_end));
      lds_end += std::get<Lds>(argument.content).bytes;
    }
    offset = end;
  }
  launch.lds_bytes = std::min<uint64_t>(lds_end, UINT32_MAX);
}

UserSgprs catalyst_user_sgprs(const Launch& launch, uint64_t address) {
  UserSgprs sgprs{};
  for (const CatalystAbi::UserData& data : launch.kernel->catalyst->user_data) {
    Descriptor words = describe(address + data.slot * constant_buffer_bytes, constant_buffer_bytes);
    if (data.kind == Kind::uav) {
      std::memcpy(words.data(), &launch.kernarg[uav_table + data.slot * uav_bytes], sizeof words);
    }
    const uint64_t table = address + uav_table;
    if (data.kind == Kind::uav_table) std::memcpy(words.data(), &table, sizeof table);
    std::copy_n(words.begin(), data.dwords(), &sgprs[data.first_sgpr]);
  }
  return sgprs;
}

}  // namespace gcnkit::detail
