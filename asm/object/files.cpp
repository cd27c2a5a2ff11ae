#include <gcnkit/files.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit {
namespace {

namespace fs = std::filesystem;
using Parts = std::span<const std::span<const std::byte>>;

constexpr size_t max_file_bytes = size_t{1} << 29;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

void check_size(size_t size) {
  if (size > max_file_bytes) throw std::length_error(fmt::format("it has more than {} MiB", max_file_bytes >> 20));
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
    check_size(status.st_size);
    std::vector<std::byte> bytes(status.st_size + 1);  // one more, so that the read that finds the end has room
    for (size_t size = 0;;) {
      check_size(size);
      if (size == bytes.size()) bytes.resize(std::min(2 * size + 4096, max_file_bytes + 1));
      const ssize_t count = ::read(descriptor_, bytes.data() + size, bytes.size() - size);
      if (count < 0 && errno == EINTR) continue;
      if (checked(count) == 0) {
        bytes.resize(size);
        return bytes;
      }
      size += count;
    }
  }

  void write(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      bytes = bytes.subspan(checked(count));
    }
  }

  void close() { checked(::close(std::exchange(descriptor_, -1))); }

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

bool is_written_in_place(const fs::file_status& status) { return fs::exists(status) && !fs::is_regular_file(status); }

template <class Action>
void writing(const fs::path& path, Action action) {
  try {
    action();
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::file, fmt::format("cannot write '{}': {}", path.string(), error.code().message()));
  }
}

}  // namespace

struct OutputFile::State {
  ~State() {
    if (!temporary.empty()) ::unlink(temporary.c_str());
  }

  void open_temporary(const fs::file_status& old) {
    if (fs::exists(old)) checked(::access(destination.c_str(), W_OK));
    // A file with no name leaves nothing behind if the process is killed, but not every file system can make one.
    const fs::path folder = destination.has_parent_path() ? destination.parent_path() : ".";
    int descriptor = fs::exists("/proc/self/fd") ? ::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
    is_nameless = descriptor >= 0;
    if (!is_nameless) {
      descriptor =
          take_name([](const char* name) { return ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); });
    }
    file.emplace(descriptor);
    if (fs::exists(old)) checked(::fchmod(descriptor, static_cast<mode_t>(old.permissions())));
  }

  /// Calls `create` with temporary names until one is free, and returns its result.
  int take_name(const auto& create) {
    while (true) {
      const fs::path name = destination.parent_path() / fmt::format(".gcnkit-{}-{}.tmp", ::getpid(), serial++);
      const int result = create(name.c_str());
      if (result < 0 && errno == EEXIST) continue;
      checked(result);
      temporary = name;
      return result;
    }
  }

  static inline std::atomic<unsigned> serial;
  bool is_nameless = false;
  fs::path path;
  fs::path destination;
  fs::path temporary;  // empty if the destination is written in place, or the file has no name yet
  std::optional<File> file;
};

OutputFile::OutputFile(const fs::path& path) : state_(std::make_unique<State>()) {
  writing(state_->path = path, [&] {
    const fs::path& destination = state_->destination = final_path(path);
    if (const auto descriptor = own_descriptor(destination)) {
      state_->file.emplace(::dup(*descriptor));
    } else if (const auto status = fs::status(destination); is_written_in_place(status)) {
      state_->file.emplace(::open(destination.c_str(), O_WRONLY | O_CLOEXEC));
    } else {
      state_->open_temporary(status);
    }
  });
}

OutputFile::~OutputFile() = default;

void OutputFile::write(std::span<const std::byte> bytes) {
  writing(state_->path, [&] { state_->file->write(bytes); });
}

void OutputFile::commit() {
  writing(state_->path, [&] {
    if (state_->is_nameless) {
      const std::string open_file = fmt::format("/proc/self/fd/{}", state_->file->descriptor());
      state_->take_name(
          [&](const char* name) { return ::linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
    }
    state_->file->close();
    if (!state_->temporary.empty()) fs::rename(state_->temporary, state_->destination);
    state_->temporary.clear();
  });
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored)) OutputFile{path};  // a pipe's reader would take the close for the end
}

std::vector<std::byte> read_file(const fs::path& path) try {
  return File(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)).read();
} catch (const std::system_error& error) {
  throw Error(ErrorCode::file, fmt::format("cannot read '{}': {}", path.string(), error.code().message()));
} catch (const std::length_error& error) {
  throw Error(ErrorCode::limit, fmt::format("cannot read '{}': {}", path.string(), error.what()));
}

void write_file(const fs::path& path, Parts parts) {
  OutputFile file(path);
  for (const auto part : parts) file.write(part);
  file.commit();
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) { write_file(path, std::span(&bytes, 1)); }

}  // namespace gcnkit
