#include "runtime/sim/file_tree.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "runtime/sim/system.hpp"
#include "runtime/sim/topology.hpp"

namespace gcnkit::sim {
namespace {

constexpr std::string_view simulated_roots[] = {"/dev/kfd",       "/dev/dri",           "/sys/devices/virtual/kfd",
                                                "/sys/class/kfd", "/sys/dev/char/226:", "/sys/module/amdgpu",
                                                "/proc/modules"};

std::string normal(std::string_view path) {
  std::string result = std::filesystem::path(path).lexically_normal();
  if (result.ends_with('/')) result.pop_back();
  constexpr std::string_view alias = "/sys/class/kfd";
  return result.starts_with(alias) ? result.replace(0, alias.size(), "/sys/devices/virtual/kfd") : result;
}

}  // namespace

bool is_simulated_path(std::string_view path) {
  return std::ranges::any_of(simulated_roots, [&](std::string_view root) { return path.starts_with(root); });
}

FileTree::FileTree(const Model& model) {
  if (model.injects(Injection::no_driver)) {
    add_text("/proc/modules", "");
    return;
  }
  add_text("/proc/modules", "amdgpu 1 0 - Live 0x0\n");
  const std::string module = "/sys/module/amdgpu/";
  add_text(module + "initstate", "live\n");
  add_text(module + "refcnt", "0\n");
  add_text(module + "coresize", "1\n");
  add(module + "holders", {Node::Kind::directory});
  // Linux shows only the first of the engines' limits.
  add_text(module + "parameters/lockup_timeout",
           fmt::format("{:.0f}\n", std::max(1.0, 1e3 * model.options.job_timeout.count())));

  const std::string render_node = fmt::format("renderD{}", Model::render_minor);
  add("/dev/dri/" + render_node, {Node::Kind::render_node});
  add(fmt::format("/sys/dev/char/{}:{}/device/drm/{}", Model::drm_major, Model::render_minor, render_node),
      {Node::Kind::directory});
  if (!model.has_kfd()) return;
  add("/dev/kfd", {Node::Kind::kfd});
  for (const auto& [name, text] : topology_files(model)) {
    add_text("/sys/devices/virtual/kfd/kfd/topology/" + name, text);
  }
}

const FileTree::Node& FileTree::at(std::string_view path) const { return lookup(nodes_, normal(path), ENOENT); }

std::vector<std::string> FileTree::list(std::string_view path) const {
  require(at(path).kind == Node::Kind::directory, ENOTDIR);
  std::vector<std::string> names{".", ".."};
  const std::filesystem::path folder = normal(path);
  for (const auto& [name, node] : nodes_) {
    if (const std::filesystem::path entry = name; entry.parent_path() == folder) names.push_back(entry.filename());
  }
  return names;
}

void FileTree::add(const std::string& path, const Node& node) {
  nodes_.emplace(path, node);
  if (const size_t slash = path.rfind('/'); slash != 0) add(path.substr(0, slash), {Node::Kind::directory});
}

void FileTree::add_text(const std::string& path, std::string text) { add(path, {Node::Kind::text, std::move(text)}); }

}  // namespace gcnkit::sim
