// Decides which of a program's paths lead to the simulated files.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "emulator/driver/device_files.hpp"
#include "emulator/driver/driver.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

const FileTree& tree() {
  static const FileTree instance(Model::of_process());
  return instance;
}

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Takes the first name off a path.
std::string_view take_name(std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return name;
}

/// A path with none of these names stays on its side: among the real files, or in the tree where it started. This
/// allocates nothing, since an allocator may open files while it starts.
bool may_cross_over(std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = take_name(path);
    if (name == ".." || is_simulated_name(name)) return true;
  }
  return false;
}

/// Whether `text` is what a root, or its last name, stands for.
bool matches(std::string_view pattern, std::string_view text) {
  if (!pattern.ends_with('*')) return text == pattern;
  pattern.remove_suffix(1);
  return text.starts_with(pattern) && text.find('/', pattern.size()) == std::string_view::npos;
}

bool is_root(std::string_view path) {
  return std::ranges::any_of(simulated_roots, [&](std::string_view root) { return matches(root, path); });
}

bool is_simulated_path(std::string_view path) {
  return std::ranges::any_of(simulated_roots, [&](std::string_view root) {
    return matches(root, path.substr(0, path.find('/', root.rfind('/') + 1)));
  });
}

/// The result is empty if it cannot be told.
std::string path_of(int directory) {
  std::error_code ignored;
  const std::string link = directory == AT_FDCWD ? "/proc/self/cwd" : fmt::format("/proc/self/fd/{}", directory);
  return std::string(apparent_path(std::filesystem::read_symlink(link, ignored).native()));
}

}  // namespace

ResolvedPath::ResolvedPath(int directory, const char* path) noexcept : given_(path) {
  // The C library declares that paths are never null, so a plain test would be compiled away.
  const char* volatile unknown = path;
  if (unknown == nullptr || !may_cross_over(path)) return;
  try {
    resolve(directory);
  } catch (const std::exception& error) {
    log(error.what());
    replacement_ = "";  // no file has this path, and a real GPU must stay hidden
  }
}

void ResolvedPath::resolve(int directory) {
  const std::string whole = given_[0] == '/' ? given_ : path_of(directory) + '/' + given_;
  std::string normal;
  bool passes_through = false;
  std::string_view name;
  for (std::string_view rest = whole; !rest.empty();) {
    name = take_name(rest);
    if (name == "..") {
      normal.resize(normal.empty() ? 0 : normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      (normal += '/') += name;
    }
    passes_through |= is_simulated_path(normal);
  }
  if (!passes_through) return;
  simulated = is_simulated_path(normal);
  // A final slash follows a link, and demands a directory.
  if (whole.ends_with('/') || name == "." || name == "..") normal += '/';
  if (simulated) device = tree().device_at(normal);
  replacement_ = simulated ? tree().real_path(normal) : normal;
}

bool is_simulated_name(std::string_view name) {
  return name.starts_with(render_node_prefix) ||
         std::ranges::any_of(simulated_roots, [&](std::string_view root) { return matches(last_name(root), name); });
}

bool is_simulated_entry(int directory, std::string_view name) noexcept {
  return is_simulated_name(name) && is_root(fmt::format("{}/{}", path_of(directory), name));
}

std::vector<std::string> simulated_entries(int directory) noexcept try {
  const std::string parent = path_of(directory);
  std::vector<std::string> names;
  const auto lies_in_parent = [&](std::string_view root) { return root.substr(0, root.rfind('/')) == parent; };
  if (std::ranges::none_of(simulated_roots, lies_in_parent)) return names;
  for (const std::string& name : tree().names_in(parent)) {
    if (is_root(parent + '/' + name)) names.push_back(name);
  }
  return names;
} catch (const Error& error) {
  log(error.what());
  return {};
}

}  // namespace gcnkit::sim
