// What every handler of a system call needs: its arguments, and ways of saying no.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace gcnkit::sim {

/// Makes the system call fail with `error` in errno.
[[noreturn]] inline void refuse(int error) { throw std::system_error(error, std::generic_category()); }

inline void require(bool condition, int error) {
  if (!condition) refuse(error);
}

/// Prints what Linux would put in dmesg. The program knows nothing of the simulation, so there is no caller to tell.
inline void log(const std::string& message) { std::fprintf(stderr, "gcnkit exec: %s\n", message.c_str()); }

/// Refuses a request that Linux may know, but the simulation does not.
[[noreturn]] inline void refuse_unknown(const std::string& what) {
  log(what + " is not simulated");
  refuse(EINVAL);
}

/// What tells an open file from every other.
inline std::pair<dev_t, ino_t> identity_of(int descriptor) {
  struct stat status{};
  require(fstat(descriptor, &status) == 0, EBADF);
  return {status.st_dev, status.st_ino};
}

/// An array that an ioctl's argument points to.
template <class T>
std::span<T> user_array(uint64_t address, size_t count) {
  require(address != 0 || count == 0, EFAULT);
  return {reinterpret_cast<T*>(address), count};
}

/// An entry of a table of handles.
template <class Map>
auto& lookup(Map& map, const typename Map::key_type& key, int error) {
  const auto found = map.find(key);
  require(found != map.end(), error);
  return found->second;
}

template <class Arguments>
Arguments& arguments_at(void* argument) {
  require(argument != nullptr, EFAULT);
  return *static_cast<Arguments*>(argument);
}

/// Calls a handler with an ioctl's argument, as the type that it takes.
template <class Driver, class Arguments>
void handle(Driver& driver, void (Driver::*handler)(Arguments&), void* argument) {
  (driver.*handler)(arguments_at<Arguments>(argument));
}

}  // namespace gcnkit::sim
