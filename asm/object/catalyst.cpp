#include "asm/object/catalyst.hpp"

#include <algorithm>

#include <gcnkit/error.hpp>

namespace gcnkit::object {
namespace {

using UserData = CatalystAbi::UserData;

bool is_sound(const UserData& data) {
  const unsigned slots =
      data.kind == UserData::Kind::constant_buffer ? CatalystAbi::constant_buffers : CatalystAbi::max_uavs;
  return data.kind <= UserData::Kind::constant_buffer && data.slot < slots && data.first_sgpr + data.dwords() <= 16;
}

}  // namespace

std::string encode(const CatalystAbi& abi) {
  std::string bytes(1, static_cast<char>(abi.uavs.size()));
  bytes.append(abi.uavs.begin(), abi.uavs.end());
  for (const UserData& data : abi.user_data) {
    bytes += {static_cast<char>(data.kind), static_cast<char>(data.slot), static_cast<char>(data.first_sgpr)};
  }
  return bytes;
}

std::optional<CatalystAbi> read_catalyst_note(std::span<const Note> notes) {
  const auto note = std::ranges::find_if(
      notes, [](const Note& each) { return each.owner == catalyst_note_owner && each.type == catalyst_note_type; });
  if (note == notes.end()) return std::nullopt;
  const std::span bytes(reinterpret_cast<const uint8_t*>(note->contents.data()), note->contents.size());
  if (!bytes.empty() && bytes[0] < bytes.size() && (bytes.size() - 1 - bytes[0]) % 3 == 0) {
    CatalystAbi abi{{bytes.begin() + 1, bytes.begin() + 1 + bytes[0]}};
    for (size_t at = 1 + bytes[0]; at < bytes.size(); at += 3) {
      abi.user_data.push_back({UserData::Kind{bytes[at]}, bytes[at + 1], bytes[at + 2]});
    }
    const auto is_uav = [](uint8_t id) { return id < CatalystAbi::max_uavs; };
    if (std::ranges::all_of(abi.user_data, is_sound) && std::ranges::all_of(abi.uavs, is_uav)) return abi;
  }
  throw Error("its note on the Catalyst ABI is damaged");
}

}  // namespace gcnkit::object
