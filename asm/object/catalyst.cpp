#include "asm/object/catalyst.hpp"

#include <algorithm>

#include <gcnkit/error.hpp>

#include "asm/isa/allocation.hpp"

namespace gcnkit::object {
namespace {

using UserData = CatalystAbi::UserData;

bool is_sound(const UserData& data) {
  return data.kind <= UserData::Kind::constant_buffer && data.slot < slot_count(data.kind) &&
         data.first_sgpr + data.dwords() <= isa::max_user_sgprs;
}

std::optional<CatalystAbi> decode(std::span<const uint8_t> bytes) {
  constexpr size_t user_data_bytes = 3;
  if (bytes.empty() || bytes[0] >= bytes.size()) return std::nullopt;
  const auto uavs = bytes.subspan(1, bytes[0]);
  const auto rest = bytes.subspan(1 + uavs.size());
  if (rest.size() % user_data_bytes != 0 || rest.size() / user_data_bytes > isa::max_user_sgprs) return std::nullopt;
  CatalystAbi abi{{uavs.begin(), uavs.end()}};
  for (size_t at = 0; at < rest.size(); at += user_data_bytes) {
    abi.user_data.push_back({UserData::Kind{rest[at]}, rest[at + 1], rest[at + 2]});
  }
  const auto is_uav = [](uint8_t id) { return id < CatalystAbi::max_uavs; };
  if (!std::ranges::all_of(abi.user_data, is_sound) || !std::ranges::all_of(abi.uavs, is_uav)) return std::nullopt;
  return abi;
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
  if (auto abi = decode(bytes)) return abi;
  throw Error(ErrorCode::bad_format, "its note on the Catalyst ABI is damaged");
}

}  // namespace gcnkit::object
