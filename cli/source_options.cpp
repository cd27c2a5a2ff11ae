#include "cli/source_options.hpp"

#include <cstdio>
#include <string>

#include <fmt/core.h>

namespace gcnkit::cli {

void add_target_option(Command& command, std::optional<Target>& target) {
  command.option("-mcpu,--offload-arch", "GPU", "The processor, by LLVM's name: gfx900, tahiti, gfx906:xnack-",
                 store(target, Target::parse));
}

void add_source_options(Command& command, AssembleOptions& options) {
  add_target_option(command, options.target);
  command.option("-I", "DIR", "Search DIR for included files", append(options.include_directories));
  command.option(
      "-D", "NAME[=VALUE]", "Define a symbol, as 1 if there is no VALUE", [&options](const std::string& text) {
        const size_t equals = text.find('=');
        options.definitions[text.substr(0, equals)] = equals == std::string::npos ? "1" : text.substr(equals + 1);
      });
  command.flag("-Werror", "Treat warnings as errors", options.warnings_are_errors);
  command.flag("--no-gws", "Assemble the barrier include with atomics in place of GWS", options.no_gws);
  command.option("--cl-option", "OPTION", "Pass an option to the OpenCL C compiler, as in --cl-option=-cl-std=CL2.0",
                 append(options.compiler_options));
  options.on_warning = [](std::string_view warning) {
    fmt::print(stderr, "{}{}", warning, warning.ends_with('\n') ? "" : "\n");
  };
}

}  // namespace gcnkit::cli
