// Why a GPU cannot be used, in words that both devices share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gcnkit/code_object.hpp>

namespace gcnkit::amd {

inline constexpr std::string_view way_round_gws = "assemble the barrier include with --no-gws";

/// Why `path` did not open, and what to do about it.
std::string explain_open_failure(std::string_view path, int error);

/// Empty if the GPU runs code for the target.
std::optional<std::string> why_incompatible(const Target& gpu, const Target& code);
/// Throws Error if it does not.
void check_compatible(const Target& gpu, const CodeObject& code);

}  // namespace gcnkit::amd
