// The options that say how a source becomes a code object, for every subcommand that reads one.
#pragma once

#include <optional>

#include <gcnkit/assemble.hpp>
#include <gcnkit/target.hpp>

#include "cli/command.hpp"

namespace gcnkit::cli {

/// -mcpu and --offload-arch.
void add_target_option(Command& command, std::optional<Target>& target);

/// The target and the assembler's options. Also sends warnings to standard error.
void add_source_options(Command& command, AssembleOptions& options);

}  // namespace gcnkit::cli
