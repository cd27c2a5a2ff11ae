#pragma once

#include <memory>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

// Each throws Error, saying why, if this machine has no such device or it cannot run the options' target.
std::unique_ptr<Backend> open_rocr(const DeviceOptions& options);
std::unique_ptr<Backend> open_drm(const DeviceOptions& options);
std::unique_ptr<Backend> open_cpu(const DeviceOptions& options);
std::unique_ptr<Backend> open_cuda(const DeviceOptions& options);

}  // namespace gcnkit::detail
