// The source that a subcommand reads, and the files that it writes.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>
#include <gcnkit/command_line.hpp>

namespace gcnkit::cli {

/// Adds the target and the assembler's options, and sends warnings to standard error.
void add_source_options(Command& command, AssembleOptions& options);

/// Has the assembler add each file that it reads to `inputs`, once.
void collect_inputs(AssembleOptions& options, std::vector<std::filesystem::path>& inputs);

/// The options as they are, with the device's target for a source that names none.
AssembleOptions for_device(AssembleOptions options, const Target& device_target);

void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace gcnkit::cli
