// The source that a subcommand reads, and the files that it writes.
#pragma once

#include <filesystem>
#include <string_view>

#include <gcnkit/assemble.hpp>
#include <gcnkit/command_line.hpp>

namespace gcnkit::cli {

/// Adds the target and the assembler's options, and sends warnings to standard error.
void add_source_options(Command& command, AssembleOptions& options);

/// The options as they are, with the device's target for a source that names none.
AssembleOptions for_device(AssembleOptions options, const Target& device_target);

void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace gcnkit::cli
