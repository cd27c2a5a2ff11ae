// The simulated kernel as system calls see it. Everything here refuses by throwing std::system_error.
#pragma once

#include <sys/stat.h>

#include "emulator/driver/device_files.hpp"

namespace gcnkit::sim {

int open_device(DeviceFile::Kind device, int flags);
/// `mode` is that of access().
bool may_access_devices(int mode);
/// Makes a status that of a device.
void describe_device(DeviceFile::Kind device, struct stat& status);

/// Makes the status of a descriptor that is a simulated device's look like one.
void disguise_status(int descriptor, struct stat& status);

/// False if the descriptor is no simulated device's.
bool try_ioctl(int descriptor, unsigned long request, void* argument);

}  // namespace gcnkit::sim
