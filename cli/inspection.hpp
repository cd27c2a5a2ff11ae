// The options of `gcnkit run` that trace or profile the launch.
#pragma once

#include <span>

#include <gcnkit/inspect.hpp>

#include "cli/command.hpp"

namespace gcnkit::cli {

class Inspection {
 public:
  void add_options(Command& command);
  /// Has the assembler leave the names of registers and macros here.
  void learn_names(AssembleOptions& source) {
    source.facts = &options_.facts;
    source.always_warns = true;
  }
  bool wanted() const { return traces() || profile_; }
  /// Launches the kernel, and writes what was asked for to standard error.
  void run(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments) const;

 private:
  bool traces() const { return trace_ || wave_given_ || !options_.dump_at.empty(); }

  TraceOptions options_;
  bool trace_ = false;
  bool wave_given_ = false;
  bool profile_ = false;
};

}  // namespace gcnkit::cli
