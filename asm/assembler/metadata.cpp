// The metadata note: derived for short kernels, and otherwise read from the source's YAML and checked against the
// descriptors.
#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/BinaryFormat/AMDGPUMetadataVerifier.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>

#include "asm/assembler/pass.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::as {
namespace {

namespace yaml = llvm::yaml;
using llvm::msgpack::DocNode;
using llvm::msgpack::Document;
using llvm::msgpack::MapDocNode;
using llvm::msgpack::Type;

constexpr unsigned max_yaml_depth = 16;
constexpr const char* kernels_key = "amdhsa.kernels";

/// Their values are text, even if they look like a number or a truth value.
constexpr std::string_view text_keys[] = {".name", ".symbol",  ".type_name", ".language",
                                          "Name",  "TypeName", "SymbolName"};

constexpr const char* required_kernel_keys[] = {
    ".name",
    ".symbol",
    ".kernarg_segment_size",
    ".group_segment_fixed_size",
    ".private_segment_fixed_size",
    ".kernarg_segment_align",
    ".wavefront_size",
    ".sgpr_count",
    ".vgpr_count",
    ".max_flat_workgroup_size",
};

/// Version 2 had the same kinds in other words: "GlobalBuffer" for "global_buffer".
std::string snake_case(std::string_view word) {
  std::string result;
  for (const char c : word) {
    if (c != to_lower(c) && !result.empty()) result += '_';
    result += to_lower(c);
  }
  return result;
}

class Metadata {
 public:
  explicit Metadata(Pass& pass) : pass_(pass) {}

  std::string build() {
    if (pass_.metadata) read_source();
    if (pass_.metadata && pass_.metadata_is_v2) adopt_version_2();
    if (!document_.getRoot().isMap()) document_.getRoot() = document_.getMapNode();
    MapDocNode root = document_.getRoot().getMap();
    if (root[kernels_key].isEmpty()) root[kernels_key] = document_.getArrayNode();
    if (!root[kernels_key].isArray()) refuse(root, kernels_key, "expected a list of kernels");
    for (DocNode& kernel : root[kernels_key].getArray()) check_kernel(kernel);
    for (const Kernel& kernel : pass_.object.kernels) {
      if (kernel.arguments && !described_.contains(kernel.name))
        root[kernels_key].getArray().push_back(describe(kernel));
    }
    if (root["amdhsa.version"].isEmpty()) root["amdhsa.version"] = numbers({1, pass_.object.version == 4 ? 1U : 2U});
    if (!pass_.metadata) root["amdhsa.target"] = text("amdgcn-amd-amdhsa--" + pass_.object.target.id());
    if (pass_.metadata && !llvm::AMDGPU::HSAMD::V3::MetadataVerifier(false).verify(document_.getRoot())) {
      throw Refusal{pass_.metadata_place,
                    "a value in this metadata has the wrong type, or is not one that its key allows"};
    }
    std::string blob;
    document_.writeToBlob(blob);
    return blob;
  }

  struct Refusal {
    Place place;
    std::string message;
  };

 private:
  DocNode text(const std::string& value) { return document_.getNode(value, true); }

  DocNode numbers(std::initializer_list<uint32_t> values) {
    auto list = document_.getArrayNode();
    for (const uint32_t value : values) list.push_back(document_.getNode(value));
    return list;
  }

  Place place_at(const char* at) const {
    const auto start = std::ranges::upper_bound(line_starts_, static_cast<size_t>(at - yaml_.data()));
    if (at == nullptr || start == line_starts_.begin()) return pass_.metadata_place;
    const Line& line = pass_.metadata->lines[start - line_starts_.begin() - 1];
    return {line.file, line.number, pass_.metadata_place.expansion};
  }

  /// Names the line of a key, or if it is missing the first of its map.
  [[noreturn]] void refuse(MapDocNode& map, const std::string& key, std::string message) {
    const char* at = nullptr;
    for (const auto& [name, value] : map) {
      const auto found = positions_.find(&value);
      if (found == positions_.end()) continue;
      if (name.getString() == key) throw Refusal{place_at(found->second), std::move(message)};
      if (at == nullptr || found->second < at) at = found->second;
    }
    throw Refusal{place_at(at), std::move(message)};
  }

  DocNode convert(yaml::Node* node, bool is_text, unsigned depth) {
    if (node == nullptr) return {};
    if (llvm::isa<yaml::AliasNode, yaml::BlockScalarNode>(node))
      throw Refusal{place_at(node->getSourceRange().Start.getPointer()),
                    "metadata cannot use YAML's aliases or block text"};
    if (depth > max_yaml_depth)
      throw Refusal{place_at(node->getSourceRange().Start.getPointer()), "this metadata nests too deep"};
    llvm::SmallString<64> storage;
    if (auto* scalar = llvm::dyn_cast_or_null<yaml::ScalarNode>(node)) {
      const llvm::StringRef value = scalar->getValue(storage);
      DocNode result = text(value.str());
      const bool is_plain = scalar->getRawTag().empty() && scalar->getRawValue() == value;
      if (!is_text && is_plain) result.fromString(value);
      return result.isString() ? text(value.str()) : result;
    }
    if (auto* sequence = llvm::dyn_cast_or_null<yaml::SequenceNode>(node)) {
      auto list = document_.getArrayNode();
      for (yaml::Node& item : *sequence) {
        if (const DocNode value = convert(&item, false, depth + 1); !value.isEmpty()) list.push_back(value);
      }
      return list;
    }
    auto* mapping = llvm::dyn_cast_or_null<yaml::MappingNode>(node);
    if (mapping == nullptr) return {};
    auto map = document_.getMapNode();
    for (yaml::KeyValueNode& entry : *mapping) {
      auto* key = llvm::dyn_cast_or_null<yaml::ScalarNode>(entry.getKey());
      if (key == nullptr) throw Refusal{pass_.metadata_place, "a key in this metadata is not a word"};
      const std::string name = key->getValue(storage).str();
      const DocNode value = convert(entry.getValue(), std::ranges::count(text_keys, name) != 0, depth + 1);
      if (!value.isEmpty()) positions_[&(map[text(name)] = value)] = key->getRawValue().data();
    }
    return map;
  }

  void read_source() {
    for (const Line& line : pass_.metadata->lines) {
      line_starts_.push_back(yaml_.size());
      yaml_.append(line.text) += '\n';
    }
    llvm::SourceMgr sources;
    sources.setDiagHandler(
        [](const llvm::SMDiagnostic& diagnostic, void* context) {
          auto& self = *static_cast<Metadata*>(context);
          if (!self.syntax_error_)
            self.syntax_error_ = {self.place_at(diagnostic.getLoc().getPointer()), diagnostic.getMessage().str()};
        },
        this);
    yaml::Stream stream(yaml_, sources, false);
    const DocNode root = convert(stream.begin()->getRoot(), false, 0);
    if (syntax_error_) throw Refusal{syntax_error_->place, "invalid YAML: " + syntax_error_->message};
    if (root.isEmpty()) return;
    if (!root.isMap()) throw Refusal{pass_.metadata_place, "metadata must be a map of keys to values"};
    document_.getRoot() = root;
  }

  std::optional<uint64_t> number(MapDocNode& map, const char* key) {
    const auto found = map.find(key);
    if (found == map.end()) return std::nullopt;
    if (found->second.getKind() != Type::UInt || found->second.getUInt() > UINT32_MAX) {
      refuse(map, key, fmt::format("{} must be a number of 32 bits", key));
    }
    return found->second.getUInt();
  }

  std::string word(MapDocNode& map, const char* key) {
    const auto found = map.find(key);
    if (found != map.end() && !found->second.isString()) refuse(map, key, fmt::format("{} must be a string", key));
    return found == map.end() ? "" : found->second.getString().str();
  }

  std::vector<MapDocNode> maps(MapDocNode& map, const char* key) {
    const auto found = map.find(key);
    std::vector<MapDocNode> result;
    if (found == map.end()) return result;
    if (!found->second.isArray() || !std::ranges::all_of(found->second.getArray(), &DocNode::isMap)) {
      refuse(map, key, fmt::format("{} must be a list of maps", key));
    }
    for (DocNode& item : found->second.getArray()) result.push_back(item.getMap());
    return result;
  }

  void require(MapDocNode& map, std::span<const char* const> keys, std::string_view owner) {
    for (const char* key : keys) {
      if (map.find(key) == map.end()) refuse(map, key, fmt::format("the metadata of this {} lacks {}", owner, key));
    }
  }

  Kernel* find_kernel(const std::string& name) {
    if (kernels_.empty()) {
      for (Kernel& kernel : pass_.object.kernels) kernels_[kernel.name] = &kernel;
    }
    return kernels_.contains(name) ? kernels_[name] : nullptr;
  }

  void check_kernel(DocNode& node) {
    if (!node.isMap()) throw Refusal{pass_.metadata_place, "each of amdhsa.kernels must be a map"};
    MapDocNode map = node.getMap();
    require(map, required_kernel_keys, "kernel");
    const std::string symbol = word(map, ".symbol");
    const Kernel* kernel = symbol.ends_with(".kd") ? find_kernel(symbol.substr(0, symbol.size() - 3)) : nullptr;
    if (kernel == nullptr) refuse(map, ".symbol", fmt::format("no kernel has the descriptor '{}'", symbol));
    if (!described_.insert(kernel->name).second) refuse(map, ".symbol", fmt::format("'{}' is described twice", symbol));

    const KernelDescriptor& descriptor = kernel->descriptor;
    const auto compare = [&](const char* key, uint64_t low, uint64_t high) {
      const uint64_t stated = *number(map, key);
      if (stated < low || stated > high) {
        refuse(
            map, key,
            fmt::format("{} is {} here, but the kernel's descriptor gives {}", key, stated, stated < low ? low : high));
      }
    };
    const uint32_t rsrc1 = descriptor.compute_pgm_rsrc1;
    compare(".group_segment_fixed_size", descriptor.group_segment_fixed_size, descriptor.group_segment_fixed_size);
    compare(".private_segment_fixed_size", descriptor.private_segment_fixed_size,
            descriptor.private_segment_fixed_size);
    compare(".vgpr_count", 0, (isa::rsrc1::granulated_vgpr_count.get(rsrc1) + 1) * pass_.processor().vgpr_granule());
    const unsigned granule = pass_.processor().sgpr_granule();
    compare(".sgpr_count", 0, (std::max(kernel->sgprs, 1U) + granule - 1) / granule * granule);
    compare(".wavefront_size", wave_size, wave_size);
    if (const uint64_t size = *number(map, ".max_flat_workgroup_size"); size == 0 || size > max_group_size) {
      refuse(map, ".max_flat_workgroup_size", fmt::format("a workgroup has 1 to {} work-items", max_group_size));
    }
    if (descriptor.kernarg_size != 0)
      compare(".kernarg_segment_size", descriptor.kernarg_size, descriptor.kernarg_size);
    check_arguments(map);
  }

  void check_arguments(MapDocNode& kernel) {
    std::map<uint64_t, uint64_t> extents;
    for (MapDocNode& argument : maps(kernel, ".args")) {
      require(argument, std::array{".offset", ".size", ".value_kind"}, "argument");
      const uint64_t offset = *number(argument, ".offset");
      const uint64_t end = offset + *number(argument, ".size");
      if (const uint64_t size = *number(kernel, ".kernarg_segment_size"); end > size) {
        refuse(argument, ".offset",
               fmt::format("this argument ends at byte {}, but .kernarg_segment_size is {}", end, size));
      }
      const auto before = extents.lower_bound(end);
      if (before != extents.begin() && std::prev(before)->second > offset)
        refuse(argument, ".offset", "this argument overlaps another");
      extents[offset] = end;
    }
  }

  /// Takes the arguments and the workgroup size over from metadata of code object version 2.
  void adopt_version_2() {
    if (!document_.getRoot().isMap()) return;
    for (MapDocNode& old : maps(document_.getRoot().getMap(), "Kernels")) {
      Kernel* kernel = find_kernel(word(old, "Name"));
      if (kernel == nullptr) refuse(old, "Name", fmt::format("there is no kernel '{}'", word(old, "Name")));
      uint32_t end = 0;
      kernel->arguments.emplace();
      for (MapDocNode& argument : maps(old, "Args")) {
        require(argument, std::array{"Size", "Align", "ValueKind"}, "argument");
        const auto size = static_cast<uint32_t>(*number(argument, "Size"));
        const auto alignment = static_cast<uint32_t>(std::max<uint64_t>(*number(argument, "Align"), 1));
        const uint32_t offset = (end + alignment - 1) / alignment * alignment;
        kernel->arguments->push_back({word(argument, "Name"),
                                      {},
                                      snake_case(word(argument, "ValueKind")),
                                      word(argument, "TypeName"),
                                      offset,
                                      size,
                                      static_cast<uint32_t>(number(argument, "PointeeAlign").value_or(0))});
        end = offset + size;
      }
    }
    document_.getRoot() = document_.getMapNode();
  }

  DocNode describe(const ArgumentInfo& argument) {
    auto map = document_.getMapNode();
    if (!argument.name.empty()) map[".name"] = text(argument.name);
    if (!argument.type_name.empty()) map[".type_name"] = text(argument.type_name);
    map[".offset"] = argument.offset;
    map[".size"] = argument.size;
    map[".value_kind"] = text(argument.value_kind);
    if (argument.value_kind == "global_buffer") map[".address_space"] = "global";
    if (argument.value_kind == "dynamic_shared_pointer") map[".address_space"] = "local";
    if (argument.pointee_align != 0) map[".pointee_align"] = argument.pointee_align;
    return map;
  }

  DocNode describe(const Kernel& kernel) {
    auto map = document_.getMapNode();
    auto arguments = document_.getArrayNode();
    uint32_t argument_bytes = kernel.descriptor.kernarg_size;
    for (const ArgumentInfo& argument : *kernel.arguments) {
      arguments.push_back(describe(argument));
      argument_bytes = std::max(argument_bytes, argument.offset + argument.size);
    }
    map[".name"] = text(kernel.name);
    map[".symbol"] = text(kernel.name + ".kd");
    map[".args"] = arguments;
    map[".kernarg_segment_size"] = argument_bytes;
    map[".kernarg_segment_align"] = kernel.kernarg_align;
    map[".group_segment_fixed_size"] = kernel.descriptor.group_segment_fixed_size;
    map[".private_segment_fixed_size"] = kernel.descriptor.private_segment_fixed_size;
    map[".wavefront_size"] = wave_size;
    map[".sgpr_count"] = kernel.sgprs;
    map[".vgpr_count"] = kernel.vgprs;
    if (pass_.processor().has_agprs) map[".agpr_count"] = kernel.agprs;
    map[".max_flat_workgroup_size"] = largest_group(pass_.processor(), kernel);
    if (kernel.group) {
      const auto [x, y, z] = *kernel.group;
      map[".reqd_workgroup_size"] = numbers({x, y, z});
      map[".max_flat_workgroup_size"] = x * y * z;
    }
    return map;
  }

  Pass& pass_;
  Document document_;
  std::string yaml_;
  std::vector<size_t> line_starts_;
  std::map<const DocNode*, const char*> positions_;  ///< of each value's key in `yaml_`
  std::optional<Refusal> syntax_error_;
  std::map<std::string, Kernel*> kernels_;
  std::set<std::string> described_;
};

}  // namespace

void add_metadata_note(Pass& pass) {
  if (!pass.metadata &&
      std::ranges::none_of(pass.object.kernels, [](const Kernel& kernel) { return kernel.arguments.has_value(); }))
    return;
  try {
    pass.object.notes.push_back({"AMDGPU", llvm::ELF::NT_AMDGPU_METADATA, Metadata(pass).build()});
  } catch (const Metadata::Refusal& refusal) {
    pass.diagnostics.error({refusal.place}, refusal.message);
  }
}

}  // namespace gcnkit::as
