// Writes the simulated files to a temporary folder.
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <iterator>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "emulator/driver/device_files.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

namespace fs = std::filesystem;

/// A tree is TEMPORARY/gcnkit-gpu-files-USER/HASH. TMPDIR has no say, since a program may change it for its children.
constexpr std::string_view tree_marker = "/gcnkit-gpu-files-";
constexpr std::string_view temporary_folders[] = {"/tmp", "/dev/shm"};

size_t hash_of(const std::map<std::string, DeviceFile>& files) {
  std::string all;
  for (const auto& [path, file] : files) all += path + '\n' + file.text + '\n';
  return std::hash<std::string>()(all);
}

/// Anybody can make a folder of this name, so one that is not the user's own is refused.
void make_private_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) refuse(errno);
  struct stat status{};
  require(lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid(), EACCES);
}

bool holds(const fs::path& path, const std::string& text) {
  std::ifstream file(path);
  return file && std::string(std::istreambuf_iterator<char>(file), {}) == text;
}

}  // namespace

FileTree::FileTree(const Model& model) : files_(device_files(model)) {
  std::string failures;
  for (const std::string_view temporary : temporary_folders) {
    const fs::path of_user = fmt::format("{}{}{}", temporary, tree_marker, geteuid());
    folder_ = of_user / fmt::format("{:016x}", hash_of(files_));
    try {
      make_private_folder(of_user);
      for (const auto& [path, file] : files_) write(path, file);
      return;
    } catch (const std::system_error& error) {
      failures += fmt::format("; {}: {}", of_user.native(), error.code().message());
    }
  }
  throw Error(ErrorCode::file, "cannot write the simulated files" + failures);
}

/// Other processes may be reading the tree, or writing the same to it, so a file appears in one step.
void FileTree::write(const fs::path& path, const DeviceFile& file) const {
  const fs::path real = real_path(path.native());
  const bool is_link = file.kind == DeviceFile::Kind::link;
  fs::create_directories(file.kind == DeviceFile::Kind::directory ? real : real.parent_path());
  if (file.kind == DeviceFile::Kind::directory || (is_link ? fs::is_symlink(real) : holds(real, file.text))) return;
  const fs::path partial = folder_ / fmt::format("partial-{}", getpid());
  fs::remove(partial);
  if (is_link) {
    const fs::path target = file.text;
    fs::create_symlink(target.parent_path().lexically_relative(path.parent_path()) / target.filename(), partial);
  } else {
    require((std::ofstream(partial) << file.text).flush().good(), ENOSPC);
    fs::permissions(partial, fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read);
  }
  fs::rename(partial, real);
}

std::optional<dev_t> FileTree::device_at(const std::string& path) const {
  const auto found = files_.find(path);
  if (found == files_.end() || found->second.kind != DeviceFile::Kind::device) return std::nullopt;
  return found->second.number;
}

std::set<std::string> FileTree::names_in(const std::string& directory) const {
  const std::string start = directory + '/';
  std::set<std::string> names;
  for (const auto& [path, file] : files_) {
    if (path.starts_with(start)) names.insert(path.substr(start.size(), path.find('/', start.size()) - start.size()));
  }
  return names;
}

std::string_view apparent_path(std::string_view real) {
  const size_t marker = real.find(tree_marker);
  const size_t hash = marker != std::string_view::npos ? real.find('/', marker + 1) : marker;
  if (hash == std::string_view::npos) return real;
  const size_t rest = real.find('/', hash + 1);
  return rest != std::string_view::npos ? real.substr(rest) : "/";
}

}  // namespace gcnkit::sim
