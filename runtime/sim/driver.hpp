// The simulated kernel as system calls see it. Everything here refuses by throwing std::system_error.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

namespace gcnkit::sim {

// For paths of which is_simulated_path holds.
int open_path(std::string_view path, int flags);
void stat_path(std::string_view path, struct stat& status);
std::vector<std::string> list_path(std::string_view path);

/// Makes the status of a descriptor that is a simulated device's look like one.
void disguise_status(int descriptor, struct stat& status);

/// False if the descriptor is no simulated device's.
bool try_ioctl(int descriptor, unsigned long request, void* argument);

}  // namespace gcnkit::sim
