// The C library's functions through which ROCr, libhsakmt and libdrm reach the kernel. Each passes everything that is
// not the GPU's on to the real one. exports.map lists them.
#undef _FORTIFY_SOURCE  // it would define open itself

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "runtime/sim/driver.hpp"
#include "runtime/sim/file_tree.hpp"
#include "runtime/sim/system.hpp"

#define REAL(function)                                                                           \
  ([] {                                                                                          \
    static const auto real = reinterpret_cast<decltype(function)*>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                 \
  }())

namespace {

namespace sim = gcnkit::sim;

/// The C library declares that paths are never null, so a plain test would be compiled away.
bool is_ours(const char* path) {
  const char* volatile unknown = path;
  return unknown != nullptr && sim::is_simulated_path(path);
}

/// Turns a refusal into errno and the function's value for a failure.
template <class Result, class Call>
Result system_call(Result failure, Call call) noexcept {
  try {
    return call();
  } catch (const std::system_error& refusal) {
    errno = refusal.code().value();
  } catch (const std::exception& error) {
    sim::log(error.what());
    errno = EIO;
  }
  return failure;
}

/// A simulated directory is opened as the root directory, whose entries are then replaced.
struct Listings {
  struct Listing {
    std::vector<std::string> names;
    size_t next = 0;
    dirent entry{};
  };

  std::mutex mutex;
  std::map<DIR*, Listing> open;
};

Listings& listings() {
  static Listings instance;
  return instance;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int open(const char* path, int flags, ...) {
  if (is_ours(path)) return system_call(-1, [&] { return sim::open_path(path, flags); });
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return REAL(open)(path, flags, mode);
}

int __open_2(const char* path, int flags) { return open(path, flags); }

FILE* fopen(const char* path, const char* mode) {
  if (!is_ours(path)) return REAL(fopen)(path, mode);
  const int descriptor =
      open(path, O_CLOEXEC | (mode[0] == 'r' && std::strchr(mode, '+') == nullptr ? O_RDONLY : O_RDWR));
  return descriptor < 0 ? nullptr : fdopen(descriptor, mode);
}

int stat(const char* path, struct stat* status) noexcept {
  if (!is_ours(path)) return REAL(stat)(path, status);
  return system_call(-1, [&] { return sim::stat_path(path, *status), 0; });
}

int fstat(int descriptor, struct stat* status) noexcept {
  const int result = REAL(fstat)(descriptor, status);
  if (result == 0) sim::disguise_status(descriptor, *status);
  return result;
}

// What programs built before glibc 2.33 call.
int __xstat(int /*version*/, const char* path, struct stat* status) { return stat(path, status); }
int __fxstat(int /*version*/, int descriptor, struct stat* status) { return fstat(descriptor, status); }

int access(const char* path, int mode) noexcept {
  struct stat status{};
  return is_ours(path) ? stat(path, &status) : REAL(access)(path, mode);
}

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return system_call(-1, [&] {
    return sim::try_ioctl(descriptor, request, argument) ? 0 : REAL(ioctl)(descriptor, request, argument);
  });
}

DIR* opendir(const char* path) {
  if (!is_ours(path)) return REAL(opendir)(path);
  return system_call<DIR*>(nullptr, [&] {
    Listings::Listing listing{sim::list_path(path)};
    DIR* directory = REAL(opendir)("/");
    const std::lock_guard lock(listings().mutex);
    if (directory != nullptr) listings().open[directory] = listing;
    return directory;
  });
}

dirent* readdir(DIR* directory) {
  std::unique_lock lock(listings().mutex);
  const auto found = listings().open.find(directory);
  const bool simulated = found != listings().open.end();
  lock.unlock();
  if (!simulated) return REAL(readdir)(directory);
  auto& [names, next, entry] = found->second;
  if (next == names.size()) return nullptr;
  entry = {.d_ino = next + 1, .d_reclen = sizeof entry, .d_type = DT_UNKNOWN};
  names[next++].copy(entry.d_name, sizeof entry.d_name - 1);
  return &entry;
}

int closedir(DIR* directory) {
  {
    const std::lock_guard lock(listings().mutex);
    listings().open.erase(directory);
  }
  return REAL(closedir)(directory);
}

// On a 64-bit machine these are the same functions.
[[gnu::alias("open")]] int open64(const char*, int, ...);
[[gnu::alias("__open_2")]] int __open64_2(const char*, int);
[[gnu::alias("fopen")]] FILE* fopen64(const char*, const char*);
int stat64(const char* path, struct stat64* status) noexcept {
  return stat(path, reinterpret_cast<struct stat*>(status));
}
int fstat64(int descriptor, struct stat64* status) noexcept {
  return fstat(descriptor, reinterpret_cast<struct stat*>(status));
}
[[gnu::alias("__xstat")]] int __xstat64(int, const char*, struct stat*);
[[gnu::alias("__fxstat")]] int __fxstat64(int, int, struct stat*);
dirent64* readdir64(DIR* directory) { return reinterpret_cast<dirent64*>(readdir(directory)); }

/// The linker sends this library's static destructors here, and they never run: a program's exit handlers may still
/// use the GPU, and a kernel may still be running.
int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
}
// NOLINTEND(bugprone-reserved-identifier)
