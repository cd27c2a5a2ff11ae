// Starting ROCr, and saying why it would not start, which its own status does not.
#pragma once

#include <hsa/hsa.h>

#include <string_view>

#include "runtime/core/shared_library.hpp"

namespace gcnkit::rocr {

/// Loads the library and calls hsa_init. Throws Error.
detail::SharedLibrary start_rocr();

std::string_view describe_status(const detail::SharedLibrary& library, hsa_status_t status);

}  // namespace gcnkit::rocr
