#include <gcnkit/files.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <optional>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit {
namespace {

namespace fs = std::filesystem;
using Parts = std::span<const std::span<const std::byte>>;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

class File {
 public:
  explicit File(int descriptor) : descriptor_(checked(descriptor)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  std::vector<std::byte> read() const {
    struct stat status{};
    checked(::fstat(descriptor_, &status));
    std::vector<std::byte> bytes(status.st_size + 1);  // one more, so that the read that finds the end has room
    for (size_t size = 0;;) {
      if (size == bytes.size()) bytes.resize(2 * size + 4096);
      const ssize_t count = ::read(descriptor_, bytes.data() + size, bytes.size() - size);
      if (count < 0 && errno == EINTR) continue;
      if (checked(count) == 0) {
        bytes.resize(size);
        return bytes;
      }
      size += count;
    }
  }

  void write_and_close(Parts parts) {
    for (std::span<const std::byte> part : parts) {
      while (!part.empty()) {
        const ssize_t count = ::write(descriptor_, part.data(), part.size());
        if (count < 0 && errno == EINTR) continue;
        part = part.subspan(checked(count));
      }
    }
    checked(::close(std::exchange(descriptor_, -1)));
  }

 private:
  int descriptor_;
};

/// The descriptor that a path such as /dev/fd/3 stands for.
std::optional<int> own_descriptor(const fs::path& path) {
  if (path == "-") return STDOUT_FILENO;
  std::error_code ignored;
  if (!fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)) return std::nullopt;
  const std::string name = path.filename();
  int descriptor = -1;
  std::from_chars(name.data(), name.data() + name.size(), descriptor);
  return descriptor;
}

/// Follows links, so that the file is replaced and not the link to it.
fs::path final_path(fs::path path) {
  constexpr int max_links = 40;  // as in Linux
  for (int links = 0; !own_descriptor(path) && fs::is_symlink(path); ++links) {
    if (links == max_links) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void replace(const fs::path& path, const fs::file_status& old, Parts parts) {
  if (fs::exists(old)) checked(::access(path.c_str(), W_OK));
  static std::atomic<unsigned> serial;
  fs::path temporary;
  int descriptor = -1;
  do {
    temporary = path.parent_path() / fmt::format(".gcnkit-{}-{}.tmp", ::getpid(), serial++);
    descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  File file(descriptor);
  try {
    if (fs::exists(old)) checked(::fchmod(file.descriptor(), static_cast<mode_t>(old.permissions())));
    file.write_and_close(parts);
    fs::rename(temporary, path);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

std::vector<std::byte> read_file(const fs::path& path) try {
  return File(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)).read();
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot read '{}': {}", path.string(), error.code().message()));
}

void write_file(const fs::path& path, Parts parts) try {
  const fs::path destination = final_path(path);
  if (const auto descriptor = own_descriptor(destination)) {
    File(::dup(*descriptor)).write_and_close(parts);
  } else if (const auto status = fs::status(destination); fs::exists(status) && !fs::is_regular_file(status)) {
    File(::open(destination.c_str(), O_WRONLY | O_CLOEXEC)).write_and_close(parts);
  } else {
    replace(destination, status, parts);
  }
} catch (const std::system_error& error) {
  throw Error(fmt::format("cannot write '{}': {}", path.string(), error.code().message()));
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) { write_file(path, std::span(&bytes, 1)); }

}  // namespace gcnkit
