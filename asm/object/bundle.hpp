// Clang's offload bundles, which `hipcc --genco` writes: a table of code objects, one for each processor.
#pragma once

#include <string>
#include <string_view>

#include <gcnkit/code_object.hpp>

namespace gcnkit::object {

bool is_bundle(std::string_view bytes);

/// The code object for `processor`, or else the only one. Throws Error.
CodeObject unbundle(std::string_view bytes, const std::string& name, const Processor& processor);

}  // namespace gcnkit::object
