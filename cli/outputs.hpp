// The files that a command writes.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace gcnkit::cli {

/// Throws Error if an output cannot be written, or is an input or another output. It passes over empty paths,
/// "-", pipes and devices.
void check_outputs(std::span<const std::filesystem::path> outputs, std::span<const std::filesystem::path> inputs = {});

void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace gcnkit::cli
