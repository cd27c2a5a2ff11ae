#include "asm/object/metadata.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/BinaryFormat/MsgPackReader.h>
#include <llvm/Support/raw_ostream.h>

#include <gcnkit/error.hpp>

#include "asm/object/format.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::object {
namespace {

namespace msgpack = llvm::msgpack;
using msgpack::DocNode;
using msgpack::Type;

/// The memory that a node of the document takes, with its share of the kernels or of the text that is made from it.
constexpr uint64_t bytes_per_node = 80;
constexpr uint64_t bytes_per_map = sizeof(KernelInfo);

bool is_metadata(const Note& note) {
  return note.owner == metadata_note_owner && note.type == llvm::ELF::NT_AMDGPU_METADATA;
}

/// LLVM's Document trusts that keys are scalars, and recurses when it prints, so the note is vetted first.
bool is_plain_tree(msgpack::Reader& reader, Claim& memory, bool is_key = false, unsigned depth = 0) {
  constexpr unsigned max_depth = 32;
  msgpack::Object object;
  if (!llvm::expectedToOptional(reader.read(object)).value_or(false) || depth > max_depth) return false;
  // llvm-mc writes a key that looks like a number or a truth value as one.
  if (is_key) {
    return object.Kind == Type::String || object.Kind == Type::UInt || object.Kind == Type::Int ||
           object.Kind == Type::Boolean;
  }
  memory.add(bytes_per_node + (object.Kind == Type::Map ? bytes_per_map : 0));
  if (object.Kind != Type::Map && object.Kind != Type::Array) {
    return object.Kind != Type::Binary && object.Kind != Type::Extension;
  }
  for (size_t i = 0; i < object.Length; ++i) {
    if (object.Kind == Type::Map && !is_plain_tree(reader, memory, true, depth + 1)) return false;
    if (!is_plain_tree(reader, memory, false, depth + 1)) return false;
  }
  return true;
}

/// A file linked from several objects has a note from each. Their lists of kernels are joined.
void load(std::span<const Note> notes, msgpack::Document& document, Claim& memory) {
  const auto merge = [](DocNode* existing, DocNode added, DocNode key) {
    if (existing->getKind() != added.getKind()) return -1;
    const bool is_list = key.isString() && key.getString() == kernels_key && existing->isArray();
    return is_list ? static_cast<int>(existing->getArray().size()) : 0;
  };
  for (const Note& note : notes) {
    if (!is_metadata(note)) continue;
    const std::string_view blob = as_text(note.contents);
    msgpack::Reader reader(blob);
    if (!is_plain_tree(reader, memory) || !document.readFromBlob(blob, false, merge)) {
      throw Error(ErrorCode::bad_format, "its metadata note is damaged");
    }
  }
}

/// A map of the metadata, whose getters check types.
class Fields {
 public:
  explicit Fields(DocNode node) : map_(as_map(node)) {}

  std::string text(const char* key) {
    const auto node = find(key);
    if (node && !node->isString()) wrong(key, "a string");
    return node ? node->getString().str() : "";
  }
  uint32_t number(const char* key) {
    const auto node = find(key);
    return node ? as_number(*node, key) : 0;
  }
  std::vector<DocNode> list(const char* key) {
    auto node = find(key);
    if (!node) return {};
    if (!node->isArray()) wrong(key, "a list");
    return {node->getArray().begin(), node->getArray().end()};
  }

  static uint32_t as_number(DocNode node, const char* key) {
    if (node.getKind() == Type::Boolean) return node.getBool() ? 1 : 0;
    if (node.getKind() != Type::UInt && node.getKind() != Type::Int) wrong(key, "a number");
    const uint64_t value = node.getKind() == Type::UInt ? node.getUInt() : node.getInt();
    if (value > std::numeric_limits<uint32_t>::max()) wrong(key, "a 32-bit number");
    return value;
  }

 private:
  static msgpack::MapDocNode as_map(DocNode node) {
    if (!node.isMap()) wrong("an entry", "a map");
    return node.getMap();
  }
  [[noreturn]] static void wrong(const char* key, const char* expected) {
    throw Error(ErrorCode::bad_format, fmt::format("in its metadata, {} is not {}", key, expected));
  }
  std::optional<DocNode> find(const char* key) {
    const auto entry = map_.find(key);
    return entry == map_.end() ? std::nullopt : std::optional(entry->second);
  }

  msgpack::MapDocNode map_;
};

ArgumentInfo::Kind argument_kind(std::string_view value_kind) {
  using Kind = ArgumentInfo::Kind;
  const auto* known = std::ranges::find(value_kinds, value_kind);
  if (known != std::end(value_kinds)) return static_cast<Kind>(known - value_kinds);
  return value_kind.starts_with("hidden_") ? Kind::hidden : Kind::other;
}

ArgumentInfo read_argument(Fields fields) {
  const std::string value_kind = fields.text(".value_kind");
  return {.name = fields.text(".name"),
          .kind = argument_kind(value_kind),
          .value_kind = value_kind,
          .type_name = fields.text(".type_name"),
          .offset = fields.number(".offset"),
          .size = fields.number(".size"),
          .pointee_align = fields.number(".pointee_align"),
          .value_type = fields.text(".value_type")};
}

KernelInfo read_kernel(Fields fields) {
  KernelInfo kernel{.name = fields.text(".name"),
                    .symbol = fields.text(".symbol"),
                    .kernarg_size = fields.number(".kernarg_segment_size"),
                    .kernarg_align = fields.number(".kernarg_segment_align"),
                    .max_group_size = fields.number(".max_flat_workgroup_size"),
                    .vgpr_count = fields.number(".vgpr_count"),
                    .sgpr_count = fields.number(".sgpr_count"),
                    .uniform_groups = fields.number(".uniform_work_group_size") != 0,
                    .uses_dynamic_stack = fields.number(".uses_dynamic_stack") != 0,
                    .cooperative = fields.number(cooperative_key) != 0,
                    .language = fields.text(".language")};
  for (const DocNode& node : fields.list(".args")) {
    const ArgumentInfo& argument = kernel.arguments.emplace_back(read_argument(Fields(node)));
    const uint64_t end = uint64_t{argument.offset} + argument.size;
    if (end > std::min<uint64_t>(align_up<uint64_t>(kernel.kernarg_size, kernarg_granule), UINT32_MAX)) {
      throw Error(ErrorCode::bad_format,
                  fmt::format("argument {} of kernel '{}' lies outside its {} bytes of arguments",
                              kernel.arguments.size() - 1, kernel.name, kernel.kernarg_size));
    }
    kernel.kernarg_size = std::max<uint64_t>(kernel.kernarg_size, end);
  }
  constexpr const char* group_key = ".reqd_workgroup_size";
  std::array<uint32_t, 3> group{};
  const auto sizes = fields.list(group_key);
  for (size_t i = 0; i < std::min(sizes.size(), group.size()); ++i) group[i] = Fields::as_number(sizes[i], group_key);
  if (std::ranges::count(group, 0) == 0) kernel.required_group = group;
  return kernel;
}

std::string yaml_of(msgpack::Document& document) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  document.toYAML(stream);
  return text;
}

bool is_small_number(const DocNode& node) { return node.getKind() == Type::UInt && node.getUInt() <= UINT32_MAX; }

/// AMDGPUUsage has no key of a kernel, but for its arguments, whose value is anything else.
std::optional<StatedValue> stated_value(DocNode node) {
  if (node.isString()) return node.getString().str();
  if (node.getKind() == Type::Boolean) return node.getBool();
  if (is_small_number(node)) return static_cast<uint32_t>(node.getUInt());
  if (!node.isArray() || !std::all_of(node.getArray().begin(), node.getArray().end(), is_small_number)) {
    return std::nullopt;
  }
  std::vector<uint32_t> numbers;
  for (const DocNode& each : node.getArray()) numbers.push_back(each.getUInt());
  return numbers;
}

/// The counts of spills describe a compilation, which an edit leaves behind.
StatedKeys stated_keys(msgpack::MapDocNode kernel) {
  const auto is_name_letter = [](char c) { return llvm::isLower(c) || llvm::isDigit(c) || c == '_'; };
  StatedKeys keys;
  for (const auto& [key, node] : kernel) {
    llvm::StringRef name = key.isString() ? key.getString() : "";
    if (!name.consume_front(".") || name.empty() || !llvm::isLower(name[0]) || !llvm::all_of(name, is_name_letter)) {
      continue;
    }
    if (is_derived_key(name) || name.ends_with("_spill_count")) continue;
    if (auto value = stated_value(node)) keys.emplace(name, *std::move(value));
  }
  return keys;
}

}  // namespace

std::vector<KernelInfo> read_kernel_metadata(std::span<const Note> notes, Claim& memory) {
  msgpack::Document document;
  load(notes, document, memory);
  std::vector<KernelInfo> kernels;
  if (document.getRoot().isEmpty()) return kernels;
  Fields root(document.getRoot());
  std::vector<std::string> formats;
  uint64_t format_bytes = 0;
  for (const DocNode& node : root.list("amdhsa.printf")) {
    if (node.isString()) format_bytes += sizeof(std::string) + formats.emplace_back(node.getString()).size();
  }
  for (const DocNode& node : root.list(kernels_key)) {
    memory.add(format_bytes);
    kernels.emplace_back(read_kernel(Fields(node))).printf_formats = formats;
  }
  return kernels;
}

std::string metadata_as_yaml(std::span<const Note> notes) {
  Budget budget;
  Claim memory(budget);
  msgpack::Document document;
  load(notes, document, memory);
  return document.getRoot().isEmpty() ? "" : yaml_of(document);
}

UnderivedMetadata underived_metadata(std::span<const Note> notes) {
  Budget budget;
  Claim memory(budget);
  msgpack::Document document;
  load(notes, document, memory);
  UnderivedMetadata result;
  if (document.getRoot().isEmpty()) return result;
  for (DocNode& kernel : Fields(document.getRoot()).list(kernels_key)) {
    result.keys[Fields(kernel).text(".symbol")] = stated_keys(kernel.getMap());
  }
  msgpack::MapDocNode& root = document.getRoot().getMap();
  for (const char* key : {kernels_key, "amdhsa.version", "amdhsa.target"}) root.erase(document.getNode(key));
  if (!root.empty()) result.yaml = yaml_of(document);
  return result;
}

}  // namespace gcnkit::object
