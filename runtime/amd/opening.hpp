// What `rocr` and `drm` share when they open a GPU: how they describe it, and why they refuse it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gcnkit/code_object.hpp>
#include <gcnkit/device.hpp>

namespace gcnkit::amd {

inline constexpr std::string_view way_round_gws = "assemble the barrier include with --no-gws";

/// Throws Error if the environment hides the GPUs. It is called before any device file is opened.
void check_not_hidden();

/// Why `path` did not open, and what to do about it.
std::string explain_open_failure(std::string_view path, int error);

// These checks throw Error unless the GPU runs the code. An empty target stands for any.
void check_compatible(const Target& gpu, const std::optional<Target>& code);
void check_compatible(const Target& gpu, const CodeObject& code);

/// Adds what both devices say alike of a GPU whose target and compute units are known.
void complete_description(DeviceInfo& info);

/// A driver whose GPU is this machine's cores has this file, which holds DeviceOptions::threads. Linux's amdgpu has
/// none.
inline constexpr const char* host_threads_file = "/sys/module/amdgpu/parameters/gcnkit_host_threads";

}  // namespace gcnkit::amd
