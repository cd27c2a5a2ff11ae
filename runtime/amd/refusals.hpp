// Why a GPU cannot be used, in words that both devices share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gcnkit/code_object.hpp>

namespace gcnkit::amd {

inline constexpr std::string_view way_round_gws = "assemble the barrier include with --no-gws";

/// Comes before any device file is opened. Throws Error if the environment hides the GPUs.
void check_not_hidden();

/// Why `path` did not open, and what to do about it.
std::string explain_open_failure(std::string_view path, int error);

// Both throw Error unless the GPU runs the code. An empty target is any.
void check_compatible(const Target& gpu, const std::optional<Target>& code);
void check_compatible(const Target& gpu, const CodeObject& code);

}  // namespace gcnkit::amd
