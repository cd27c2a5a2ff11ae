#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace gcnkit {

/// The whole of a file or pipe. "-" is standard input. Throws Error.
std::vector<std::byte> read_file(const std::filesystem::path& path);

/// Writes the parts, one after another. A regular file is replaced whole or left as it was; a pipe or a device is
/// written in place. "-" is standard output. Throws Error.
void write_file(const std::filesystem::path& path, std::span<const std::span<const std::byte>> parts);
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace gcnkit
