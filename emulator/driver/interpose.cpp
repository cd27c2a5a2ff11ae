// The C library's functions through which a program reaches the GPU and its files. Each passes everything else on to
// the real one. exports.map lists them.
#undef _FORTIFY_SOURCE  // it would define open itself

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "emulator/driver/device_files.hpp"
#include "emulator/driver/driver.hpp"
#include "emulator/driver/system.hpp"

#define REAL(function)                                                                           \
  ([] {                                                                                          \
    static const auto real = reinterpret_cast<decltype(function)*>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                 \
  }())

namespace {

namespace sim = gcnkit::sim;

sim::ResolvedPath resolve(const char* path) { return {AT_FDCWD, path}; }

/// Turns a refusal into errno and -1.
template <class Call>
int system_call(Call call) noexcept {
  try {
    return call();
  } catch (const std::system_error& refusal) {
    errno = refusal.code().value();
  } catch (const std::exception& error) {
    sim::log(error.what());
    errno = EIO;
  }
  return -1;
}

int fail_with(int error) {
  errno = error;
  return -1;
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

/// A function that takes a directory and a path may be asked about the directory's descriptor itself.
bool names_nothing(const char* path) {
  const char* volatile unknown = path;
  return unknown == nullptr || *path == '\0';
}

char* make_apparent(char* path) {
  if (path == nullptr) return nullptr;
  const std::string_view apparent = sim::apparent_path(path);
  std::memmove(path, apparent.data(), apparent.size() + 1);
  return path;
}

/// The simulated entries of real directories, which follow their own.
class AddedEntries {
 public:
  static AddedEntries& get() {
    static auto& instance = *new AddedEntries;  // exit handlers may still list directories
    return instance;
  }

  dirent* next(DIR* directory) {
    const std::lock_guard lock(mutex_);
    const auto [found, is_new] = listings_.try_emplace(directory);
    auto& [names, entry] = found->second;
    if (is_new) names = sim::simulated_entries(dirfd(directory));
    if (names.empty()) return nullptr;
    entry = {.d_ino = names.size(), .d_reclen = sizeof entry, .d_type = DT_UNKNOWN};
    names.back().copy(entry.d_name, sizeof entry.d_name - 1);
    names.pop_back();
    return &entry;
  }

  void forget(DIR* directory) {
    const std::lock_guard lock(mutex_);
    listings_.erase(directory);
  }

 private:
  struct Listing {
    std::vector<std::string> names;
    dirent entry{};
  };

  std::mutex mutex_;
  std::map<DIR*, Listing> listings_;
};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return system_call(
      [&] { return sim::try_ioctl(descriptor, request, argument) ? 0 : REAL(ioctl)(descriptor, request, argument); });
}

// Opening.

int openat(int directory, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const sim::ResolvedPath actual(directory, path);
  if (const auto device = actual.device) return system_call([&] { return sim::open_device(*device, flags); });
  if (actual.simulated && ((flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC)) != 0)) {
    return fail_with(access(actual.c_str(), F_OK) == 0 || (flags & O_CREAT) != 0 ? EACCES : ENOENT);
  }
  return REAL(openat)(directory, actual.c_str(), flags, mode);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, path, flags, mode);
}

FILE* fopen(const char* path, const char* mode) {
  const sim::ResolvedPath actual = resolve(path);
  if (!actual.simulated) return REAL(fopen)(actual.c_str(), mode);
  const bool only_reads = mode[0] == 'r' && std::strchr(mode, '+') == nullptr;
  const int descriptor = open(path, O_CLOEXEC | (only_reads ? O_RDONLY : O_RDWR));
  return descriptor < 0 ? nullptr : fdopen(descriptor, mode);
}

// Status.

int fstat(int descriptor, struct stat* status) noexcept {
  const int result = REAL(fstat)(descriptor, status);
  if (result == 0) sim::disguise_status(descriptor, *status);
  return result;
}

int fstatat(int directory, const char* path, struct stat* status, int flags) noexcept {
  const sim::ResolvedPath actual(directory, path);
  const int result = REAL(fstatat)(directory, actual.c_str(), status, flags);
  if (result == 0 && actual.device) sim::describe_device(*actual.device, *status);
  if (result == 0 && names_nothing(path)) sim::disguise_status(directory, *status);
  return result;
}

int stat(const char* path, struct stat* status) noexcept { return fstatat(AT_FDCWD, path, status, 0); }
int lstat(const char* path, struct stat* status) noexcept {
  return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int statx(int directory, const char* path, int flags, unsigned mask, struct statx* status) noexcept {
  const sim::ResolvedPath actual(directory, path);
  const int result = REAL(statx)(directory, actual.c_str(), flags, mask, status);
  struct stat device{};
  if (result == 0 && (actual.device || names_nothing(path)) && fstatat(directory, path, &device, AT_EMPTY_PATH) == 0) {
    status->stx_mode = device.st_mode;
    status->stx_size = device.st_size;
    status->stx_rdev_major = major(device.st_rdev);
    status->stx_rdev_minor = minor(device.st_rdev);
  }
  return result;
}

int faccessat(int directory, const char* path, int mode, int flags) noexcept {
  const sim::ResolvedPath actual(directory, path);
  if (actual.device) return sim::may_access_devices(mode) ? 0 : fail_with(EACCES);
  if (actual.simulated && (mode & W_OK) != 0) return fail_with(access(actual.c_str(), F_OK) == 0 ? EACCES : ENOENT);
  return REAL(faccessat)(directory, actual.c_str(), mode, flags);
}

int access(const char* path, int mode) noexcept { return faccessat(AT_FDCWD, path, mode, 0); }
int euidaccess(const char* path, int mode) noexcept { return faccessat(AT_FDCWD, path, mode, AT_EACCESS); }

int statfs(const char* path, struct statfs* status) noexcept { return REAL(statfs)(resolve(path).c_str(), status); }
int statvfs(const char* path, struct statvfs* status) noexcept { return REAL(statvfs)(resolve(path).c_str(), status); }

ssize_t getxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  return REAL(getxattr)(resolve(path).c_str(), name, value, size);
}
ssize_t lgetxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  return REAL(lgetxattr)(resolve(path).c_str(), name, value, size);
}
ssize_t listxattr(const char* path, char* names, size_t size) noexcept {
  return REAL(listxattr)(resolve(path).c_str(), names, size);
}
ssize_t llistxattr(const char* path, char* names, size_t size) noexcept {
  return REAL(llistxattr)(resolve(path).c_str(), names, size);
}

// Links and the working directory.

ssize_t readlinkat(int directory, const char* path, char* target, size_t size) noexcept {
  return REAL(readlinkat)(directory, sim::ResolvedPath(directory, path).c_str(), target, size);
}
ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  return readlinkat(AT_FDCWD, path, target, size);
}

char* canonicalize_file_name(const char* path) noexcept {
  return make_apparent(REAL(canonicalize_file_name)(resolve(path).c_str()));
}
/// Before glibc 2.36, dlsym finds a version of this function that cannot allocate its result.
char* realpath(const char* path, char* resolved) noexcept {
  if (resolved == nullptr) return canonicalize_file_name(path);
  return make_apparent(REAL(realpath)(resolve(path).c_str(), resolved));
}

int chdir(const char* path) noexcept { return REAL(chdir)(resolve(path).c_str()); }
char* getcwd(char* path, size_t size) noexcept { return make_apparent(REAL(getcwd)(path, size)); }

// Listing.

DIR* opendir(const char* path) { return REAL(opendir)(resolve(path).c_str()); }

dirent* readdir(DIR* directory) {
  // Callers tell an error from the end by errno, so only the real function may change it.
  const int callers_error = errno;
  dirent* entry = nullptr;
  do {
    errno = 0;
    entry = REAL(readdir)(directory);
  } while (entry != nullptr && sim::is_simulated_entry(dirfd(directory), entry->d_name));
  if (entry == nullptr && errno != 0) return nullptr;
  if (entry == nullptr) entry = AddedEntries::get().next(directory);
  // In the tree a device is a regular file, so the caller has to ask for its status.
  if (entry != nullptr && sim::is_simulated_name(entry->d_name)) entry->d_type = DT_UNKNOWN;
  errno = callers_error;
  return entry;
}

void rewinddir(DIR* directory) noexcept {
  AddedEntries::get().forget(directory);
  REAL(rewinddir)(directory);
}

int closedir(DIR* directory) {
  AddedEntries::get().forget(directory);
  return REAL(closedir)(directory);
}

int scandir(const char* path, dirent*** entries, int (*filter)(const dirent*),
            int (*order)(const dirent**, const dirent**)) {
  return REAL(scandir)(resolve(path).c_str(), entries, filter, order);
}

/// The C library's calls of its own functions pass this library by, unless it is given others.
int glob(const char* pattern, int flags, int (*on_error)(const char*, int), glob_t* found) noexcept {
  if ((flags & GLOB_ALTDIRFUNC) == 0) {
    found->gl_opendir = [](const char* path) -> void* { return opendir(path); };
    found->gl_readdir = [](void* directory) { return readdir(static_cast<DIR*>(directory)); };
    found->gl_closedir = [](void* directory) { closedir(static_cast<DIR*>(directory)); };
    found->gl_stat = stat;
    found->gl_lstat = lstat;
  }
  return REAL(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
}

/// Mesa falls back on the CPU in silence. Its driver for that names its threads when it gets its first context.
int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  if (std::string_view(name) == "llvmpipe-0") {
    static std::once_flag once;
    std::call_once(once, sim::log,
                   "warning: Mesa runs shaders on the CPU with llvmpipe, where they are not checked; only a context "
                   "without a window, on a chip that Mesa knows, is on the simulated GPU");
  }
  return REAL(pthread_setname_np)(thread, name);
}

// What programs built with _FORTIFY_SOURCE call.
int __open_2(const char* path, int flags) { return open(path, flags); }
int __openat_2(int directory, const char* path, int flags) { return openat(directory, path, flags); }
char* __realpath_chk(const char* path, char* resolved, size_t room) noexcept {
  return make_apparent(REAL(__realpath_chk)(resolve(path).c_str(), resolved, room));
}
ssize_t __readlink_chk(const char* path, char* target, size_t size, size_t room) noexcept {
  return REAL(__readlink_chk)(resolve(path).c_str(), target, size, room);
}

// What programs built before glibc 2.33 call.
int __xstat(int /*version*/, const char* path, struct stat* status) { return stat(path, status); }
int __lxstat(int /*version*/, const char* path, struct stat* status) { return lstat(path, status); }
int __fxstat(int /*version*/, int descriptor, struct stat* status) { return fstat(descriptor, status); }
int __fxstatat(int /*version*/, int directory, const char* path, struct stat* status, int flags) {
  return fstatat(directory, path, status, flags);
}
}
// NOLINTEND(bugprone-reserved-identifier)

// On a 64-bit machine these are the same functions, though C++ gives their arguments other types.
#define ALIAS(name, function) asm(".globl " #name "\n.set " #name ", " #function)
ALIAS(open64, open);
ALIAS(openat64, openat);
ALIAS(fopen64, fopen);
ALIAS(stat64, stat);
ALIAS(lstat64, lstat);
ALIAS(fstat64, fstat);
ALIAS(fstatat64, fstatat);
ALIAS(statfs64, statfs);
ALIAS(statvfs64, statvfs);
ALIAS(readdir64, readdir);
ALIAS(scandir64, scandir);
ALIAS(glob64, glob);
ALIAS(__xstat64, __xstat);
ALIAS(__lxstat64, __lxstat);
ALIAS(__fxstat64, __fxstat);
ALIAS(__fxstatat64, __fxstatat);
ALIAS(__open64_2, __open_2);
ALIAS(__openat64_2, __openat_2);
ALIAS(eaccess, euidaccess);
