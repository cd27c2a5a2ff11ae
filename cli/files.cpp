#include "cli/files.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

#include <fmt/core.h>

#include <gcnkit/files.hpp>

namespace gcnkit::cli {

namespace fs = std::filesystem;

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

void collect_inputs(AssembleOptions& options, std::vector<fs::path>& inputs) {
  options.on_dependency = [&inputs](const fs::path& path) {
    if (std::ranges::find(inputs, path) == inputs.end()) inputs.push_back(path);
  };
}

AssembleOptions for_device(AssembleOptions options, const Target& device_target) {
  options.default_target = device_target;
  options.no_gws |= !device_target.gws;
  return options;
}

void write_text(const fs::path& path, std::string_view text) { write_file(path, std::as_bytes(std::span(text))); }

}  // namespace gcnkit::cli
