// The files under /dev, /sys and /proc by which programs find an AMD GPU. They hide those of a real one.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/sim/model.hpp"

namespace gcnkit::sim {

/// Whether the tree decides what is at a path. It is cheap, as every open of the program passes through it.
bool is_simulated_path(std::string_view path);

class FileTree {
 public:
  struct Node {
    enum class Kind : uint8_t { directory, text, kfd, render_node };

    Kind kind;
    std::string text{};
  };

  explicit FileTree(const Model& model);

  /// Refuses with ENOENT.
  const Node& at(std::string_view path) const;
  /// The names in a directory.
  std::vector<std::string> list(std::string_view path) const;

 private:
  void add(const std::string& path, const Node& node);
  void add_text(const std::string& path, std::string text);

  std::map<std::string, Node> nodes_;
};

}  // namespace gcnkit::sim
