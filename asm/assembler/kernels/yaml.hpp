// Metadata as a source writes it, with the line of each key for the errors in it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <llvm/BinaryFormat/MsgPackDocument.h>

#include "asm/assembler/text/reader.hpp"

namespace llvm::yaml {
class MappingNode;
class Node;
}  // namespace llvm::yaml

namespace gcnkit::as {

using llvm::msgpack::DocNode;
using llvm::msgpack::MapDocNode;

/// Everything here throws Refusal.
class Yaml {
 public:
  struct Refusal {
    Place place;
    std::string message;
  };

  /// `place` is that of the block as a whole.
  Yaml(std::span<const Line> lines, Place place);

  llvm::msgpack::Document& document() { return document_; }
  MapDocNode root() { return document_.getRoot().getMap(true); }
  DocNode text(const std::string& value) { return document_.getNode(value, true); }

  std::optional<uint64_t> number(MapDocNode& map, const char* key);
  /// The word and the lists are empty if the key is missing.
  std::string word(MapDocNode& map, const char* key);
  std::vector<uint64_t> numbers(MapDocNode& map, const char* key);
  std::vector<MapDocNode> maps(MapDocNode& map, const char* key);
  void require(MapDocNode& map, std::span<const char* const> keys, std::string_view owner);

  /// The line of a key, or if it is missing the first of its map.
  Place place_of(MapDocNode& map, const std::string& key) const;
  [[noreturn]] void refuse(MapDocNode& map, const std::string& key, std::string message);
  [[noreturn]] void refuse(std::string message) { throw Refusal{place_, std::move(message)}; }

 private:
  Place place_at(const char* at) const;
  DocNode convert(llvm::yaml::Node* node, bool is_text, unsigned depth);
  DocNode convert_map(llvm::yaml::MappingNode& mapping, unsigned depth);
  uint64_t as_number(MapDocNode& map, const char* key, DocNode value);

  std::span<const Line> lines_;
  Place place_;
  llvm::msgpack::Document document_;
  std::string source_;
  std::vector<size_t> line_starts_;
  std::map<const DocNode*, const char*> positions_;  ///< where each value's key lies in `source_`
  std::optional<Refusal> syntax_error_;
};

}  // namespace gcnkit::as
