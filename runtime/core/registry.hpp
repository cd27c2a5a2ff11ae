#pragma once

#include <memory>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

// Each returns at least 1, or throws Error, saying why this machine has no such device.
unsigned count_rocr();
unsigned count_drm();
unsigned count_cuda();

// Each opens the device at the options' index, which is below the count. It throws Error, saying why, if the device is
// not usable or cannot run the options' target.
std::unique_ptr<Backend> open_rocr(const DeviceOptions& options);
std::unique_ptr<Backend> open_drm(const DeviceOptions& options);
std::unique_ptr<Backend> open_cpu(const DeviceOptions& options);
std::unique_ptr<Backend> open_cuda(const DeviceOptions& options);

}  // namespace gcnkit::detail
