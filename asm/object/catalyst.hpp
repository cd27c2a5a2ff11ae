// The note that records a kernel's Catalyst ABI: a byte that counts the UAVs, their numbers, then three bytes for
// each piece of user data. It holds for every kernel of the object.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <gcnkit/code_object.hpp>

namespace gcnkit::object {

inline constexpr std::string_view catalyst_note_owner = "gcnkit";
inline constexpr uint32_t catalyst_note_type = 1;

/// A listing's word for each CatalystAbi::UserData::Kind.
inline constexpr std::string_view user_data_classes[] = {"PTR_UAV_TABLE", "IMM_UAV", "IMM_CONST_BUFFER"};

constexpr unsigned slot_count(CatalystAbi::UserData::Kind kind) {
  return kind == CatalystAbi::UserData::Kind::constant_buffer ? CatalystAbi::constant_buffers : CatalystAbi::max_uavs;
}

std::string encode(const CatalystAbi& abi);
/// Throws Error if the note is damaged.
std::optional<CatalystAbi> read_catalyst_note(std::span<const Note> notes);

}  // namespace gcnkit::object
