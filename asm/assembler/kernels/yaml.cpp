#include "asm/assembler/kernels/yaml.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>

namespace gcnkit::as {
namespace {

namespace yaml = llvm::yaml;

constexpr unsigned max_yaml_depth = 16;

/// Their values are text, even if they look like a number or a truth value.
constexpr std::string_view text_keys[] = {".name", ".symbol",  ".type_name", ".language",
                                          "Name",  "TypeName", "SymbolName"};

}  // namespace

Yaml::Yaml(std::span<const Line> lines, Place place) : lines_(lines), place_(place) {
  if (lines_.empty()) return;
  for (const Line& line : lines_) {
    line_starts_.push_back(source_.size());
    source_.append(line.text) += '\n';
  }
  llvm::SourceMgr sources;
  sources.setDiagHandler(
      [](const llvm::SMDiagnostic& diagnostic, void* context) {
        auto& self = *static_cast<Yaml*>(context);
        if (!self.syntax_error_) {
          self.syntax_error_ = {self.place_at(diagnostic.getLoc().getPointer()), diagnostic.getMessage().str()};
        }
      },
      this);
  yaml::Stream stream(source_, sources, false);
  const DocNode root = convert(stream.begin()->getRoot(), false, 0);
  if (syntax_error_) throw Refusal{syntax_error_->place, "invalid YAML: " + syntax_error_->message};
  if (root.isEmpty()) return;
  if (!root.isMap()) refuse("metadata must be a map of keys to values");
  document_.getRoot() = root;
}

Place Yaml::place_at(const char* at) const {
  const auto start = std::ranges::upper_bound(line_starts_, static_cast<size_t>(at - source_.data()));
  if (at == nullptr || start == line_starts_.begin()) return place_;
  const Line& line = lines_[start - line_starts_.begin() - 1];
  return {line.file, line.number, place_.expansion};
}

Place Yaml::place_of(MapDocNode& map, const std::string& key) const {
  const char* at = nullptr;
  for (const auto& [name, value] : map) {
    const auto found = positions_.find(&value);
    if (found == positions_.end()) continue;
    if (name.getString() == key) return place_at(found->second);
    if (at == nullptr || found->second < at) at = found->second;
  }
  return place_at(at);
}

void Yaml::refuse(MapDocNode& map, const std::string& key, std::string message) {
  throw Refusal{place_of(map, key), std::move(message)};
}

DocNode Yaml::convert(yaml::Node* node, bool is_text, unsigned depth) {
  if (node == nullptr) return {};
  const auto refuse_node = [&](const char* message) {
    throw Refusal{place_at(node->getSourceRange().Start.getPointer()), message};
  };
  if (llvm::isa<yaml::AliasNode, yaml::BlockScalarNode>(node)) {
    refuse_node("metadata cannot use YAML's aliases or block text");
  }
  if (depth > max_yaml_depth) refuse_node("this metadata nests too deep");
  if (auto* scalar = llvm::dyn_cast<yaml::ScalarNode>(node)) {
    llvm::SmallString<64> storage;
    const llvm::StringRef value = scalar->getValue(storage);
    DocNode result = text(value.str());
    // The raw text keeps the spaces before a closing bracket.
    const bool is_plain = scalar->getRawTag().empty() && scalar->getRawValue().rtrim() == value;
    if (!is_text && is_plain) result.fromString(value);
    return result.isString() ? text(value.str()) : result;
  }
  if (auto* sequence = llvm::dyn_cast<yaml::SequenceNode>(node)) {
    auto list = document_.getArrayNode();
    for (yaml::Node& item : *sequence) {
      if (const DocNode value = convert(&item, false, depth + 1); !value.isEmpty()) list.push_back(value);
    }
    return list;
  }
  auto* mapping = llvm::dyn_cast<yaml::MappingNode>(node);
  return mapping == nullptr ? DocNode() : convert_map(*mapping, depth);
}

DocNode Yaml::convert_map(yaml::MappingNode& mapping, unsigned depth) {
  llvm::SmallString<64> storage;
  auto map = document_.getMapNode();
  for (yaml::KeyValueNode& entry : mapping) {
    auto* key = llvm::dyn_cast_or_null<yaml::ScalarNode>(entry.getKey());
    if (key == nullptr) refuse("a key in this metadata is not a word");
    const std::string name = key->getValue(storage).str();
    const DocNode value = convert(entry.getValue(), std::ranges::count(text_keys, name) != 0, depth + 1);
    if (!value.isEmpty()) positions_[&(map[text(name)] = value)] = key->getRawValue().data();
  }
  return map;
}

uint64_t Yaml::as_number(MapDocNode& map, const char* key, DocNode value) {
  if (value.getKind() != llvm::msgpack::Type::UInt || value.getUInt() > UINT32_MAX) {
    refuse(map, key, fmt::format("{} must be a number of 32 bits", key));
  }
  return value.getUInt();
}

std::optional<uint64_t> Yaml::number(MapDocNode& map, const char* key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(as_number(map, key, found->second));
}

std::vector<uint64_t> Yaml::numbers(MapDocNode& map, const char* key) {
  const auto found = map.find(key);
  std::vector<uint64_t> result;
  if (found == map.end()) return result;
  if (!found->second.isArray()) refuse(map, key, fmt::format("{} must be a list of numbers", key));
  for (const DocNode item : found->second.getArray()) result.push_back(as_number(map, key, item));
  return result;
}

std::string Yaml::word(MapDocNode& map, const char* key) {
  const auto found = map.find(key);
  if (found != map.end() && !found->second.isString()) refuse(map, key, fmt::format("{} must be a string", key));
  return found == map.end() ? "" : found->second.getString().str();
}

std::vector<MapDocNode> Yaml::maps(MapDocNode& map, const char* key) {
  const auto found = map.find(key);
  std::vector<MapDocNode> result;
  if (found == map.end()) return result;
  if (!found->second.isArray() || !std::ranges::all_of(found->second.getArray(), &DocNode::isMap)) {
    refuse(map, key, fmt::format("{} must be a list of maps", key));
  }
  for (DocNode& item : found->second.getArray()) result.push_back(item.getMap());
  return result;
}

void Yaml::require(MapDocNode& map, std::span<const char* const> keys, std::string_view owner) {
  for (const char* key : keys) {
    if (map.find(key) == map.end()) refuse(map, key, fmt::format("the metadata of this {} lacks {}", owner, key));
  }
}

}  // namespace gcnkit::as
