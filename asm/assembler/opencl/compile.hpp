#pragma once

#include <string>
#include <string_view>

#include <gcnkit/assemble.hpp>

namespace gcnkit::as {

/// Compiles OpenCL C to assembly with clang. Throws SourceError, or Error if the compiler is missing.
std::string compile_opencl(std::string_view source, const std::string& name, const AssembleOptions& options);

}  // namespace gcnkit::as
