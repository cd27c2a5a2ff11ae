// The subcommands of `gcnkit`, each in the file of its name.
#pragma once

#include <gcnkit/command_line.hpp>

namespace gcnkit::cli {

Command as_command();
Command dis_command();
Command run_command();
Command check_command();
Command debug_command();
Command stencil_command();
Command info_command();
Command bench_command();
Command selftest_command();
Command exec_command();
Command lsp_command();

}  // namespace gcnkit::cli
