// The metadata note: derived for short kernels and for those of version 2, and otherwise read from the source and
// checked against the descriptors.
#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include <fmt/format.h>
#include <llvm/BinaryFormat/AMDGPUMetadataVerifier.h>
#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/kernels/yaml.hpp"
#include "asm/isa/allocation.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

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

class MetadataWriter {
 public:
  MetadataWriter(Sweep& sweep, const MetadataBlock& block) : sweep_(sweep), yaml_(block.body.lines, block.place) {
    for (Kernel& kernel : sweep.object.kernels) kernels_[kernel.name] = &kernel;
  }

  std::string build() {
    if (sweep_.metadata && sweep_.metadata->is_version2) adopt_version_2();
    MapDocNode root = yaml_.root();
    for (MapDocNode& kernel : yaml_.maps(root, object::kernels_key)) check_kernel(kernel);
    llvm::msgpack::ArrayDocNode kernels = root[object::kernels_key].getArray(true);
    for (const Kernel& kernel : sweep_.object.kernels) {
      if (described_.contains(&kernel)) continue;
      if (kernel.arguments) {
        kernels.push_back(describe(kernel));
      } else if (kernel.cooperative) {
        throw Yaml::Refusal{kernel.place, "a cooperative kernel needs metadata, which tells the launch so"};
      }
    }
    if (root["amdhsa.version"].isEmpty()) root["amdhsa.version"] = list({1, sweep_.object.version == 4 ? 1U : 2U});
    if (root["amdhsa.target"].isEmpty()) {
      root["amdhsa.target"] = yaml_.text(object::with_triple(sweep_.object.target.id()));
    }
    if (sweep_.metadata && !llvm::AMDGPU::HSAMD::V3::MetadataVerifier(false).verify(root)) {
      yaml_.refuse("a value in this metadata has the wrong type, or is not one that its key allows");
    }
    std::string blob;
    yaml_.document().writeToBlob(blob);
    return blob;
  }

 private:
  DocNode list(const std::vector<uint32_t>& values) {
    auto result = yaml_.document().getArrayNode();
    for (const uint32_t value : values) result.push_back(yaml_.document().getNode(value));
    return result;
  }

  void check_kernel(MapDocNode& map) {
    yaml_.require(map, required_kernel_keys, "kernel");
    const std::string symbol = yaml_.word(map, ".symbol");
    Kernel* kernel = kernels_.lookup(object::kernel_of(symbol).value_or(""));
    if (kernel == nullptr) yaml_.refuse(map, ".symbol", fmt::format("no kernel has the descriptor '{}'", symbol));
    if (!described_.insert(kernel).second) yaml_.refuse(map, ".symbol", fmt::format("'{}' is described twice", symbol));
    compare_with_descriptor(map, *kernel);
    const auto stated = [&](const char* key) {
      return StatedCount{static_cast<unsigned>(*yaml_.number(map, key)), yaml_.place_of(map, key)};
    };
    kernel->stated_vgprs = stated(".vgpr_count");
    kernel->stated_sgprs = stated(".sgpr_count");
    check_alignment(map, ".kernarg_segment_align");
    const uint64_t largest = *yaml_.number(map, ".max_flat_workgroup_size");
    if (largest == 0 || largest > max_group_size) {
      yaml_.refuse(map, ".max_flat_workgroup_size", fmt::format("a workgroup has 1 to {} work-items", max_group_size));
    }
    required_group(map, ".reqd_workgroup_size", largest);
    check_arguments(map);
    if (kernel->cooperative) map[object::cooperative_key] = true;
  }

  /// The hardware goes by the descriptor. So metadata that promises more is an error, and metadata that understates a
  /// size, as some that AMD ships does, is only stale. So is too high a count of SGPRs, which AMD also ships.
  void compare_with_descriptor(MapDocNode& map, const Kernel& kernel) {
    const auto compare = [&](const char* key, uint64_t low, uint64_t high, bool may_overstate = false) {
      const uint64_t stated = *yaml_.number(map, key);
      if (stated >= low && stated <= high) return;
      const std::string message =
          fmt::format("{} is {} here, but the kernel's descriptor gives {}", key, stated, stated < low ? low : high);
      if (stated > high && !may_overstate) yaml_.refuse(map, key, message);
      sweep_.diagnostics.warning({yaml_.place_of(map, key)}, message);
    };
    const auto expect = [&](const char* key, uint64_t value) { compare(key, value, value); };
    const KernelDescriptor& descriptor = kernel.descriptor;
    expect(".group_segment_fixed_size", descriptor.group_segment_fixed_size);
    expect(".private_segment_fixed_size", descriptor.private_segment_fixed_size);
    if (descriptor.kernarg_size != 0) expect(".kernarg_segment_size", descriptor.kernarg_size);
    compare(".vgpr_count", 0, isa::allocated_vgprs(sweep_.processor(), descriptor.compute_pgm_rsrc1));
    compare(".sgpr_count", 0, align_up(std::max(kernel.sgprs, 1U), sweep_.processor().sgpr_granule()), true);
    if (const uint64_t size = *yaml_.number(map, ".wavefront_size"); size != wave_size) {
      yaml_.refuse(map, ".wavefront_size",
                   fmt::format(".wavefront_size is {} here, but a wave has {} lanes", size, wave_size));
    }
  }

  /// An alignment of 0 states none.
  uint64_t check_alignment(MapDocNode& map, const char* key) {
    const uint64_t alignment = yaml_.number(map, key).value_or(0);
    if (std::popcount(alignment) > 1) yaml_.refuse(map, key, fmt::format("{} must be a power of 2", key));
    return alignment;
  }

  std::optional<std::array<uint32_t, 3>> required_group(MapDocNode& map, const char* key, uint64_t largest) {
    const std::vector<uint64_t> sizes = yaml_.numbers(map, key);
    if (std::ranges::all_of(sizes, std::logical_not())) return std::nullopt;
    std::array<uint32_t, 3> group{};
    for (size_t axis = 0; sizes.size() == group.size() && axis < group.size(); ++axis) {
      group[axis] = std::min(sizes[axis], largest + 1);
    }
    if (const uint32_t volume = group[0] * group[1] * group[2]; volume == 0 || volume > largest) {
      yaml_.refuse(map, key, fmt::format("{} must be three sizes that make 1 to {} work-items", key, largest));
    }
    return group;
  }

  void check_arguments(MapDocNode& kernel) {
    std::map<uint64_t, uint64_t> extents;
    for (MapDocNode& argument : yaml_.maps(kernel, ".args")) {
      yaml_.require(argument, std::array{".offset", ".size", ".value_kind"}, "argument");
      const uint64_t offset = *yaml_.number(argument, ".offset");
      const uint64_t end = offset + *yaml_.number(argument, ".size");
      if (const uint64_t size = *yaml_.number(kernel, ".kernarg_segment_size"); end > size) {
        const std::string message =
            fmt::format("this argument ends at byte {}, but .kernarg_segment_size is {}", end, size);
        if (end > align_up(size, object::kernarg_granule)) yaml_.refuse(argument, ".offset", message);
        sweep_.diagnostics.warning({yaml_.place_of(argument, ".offset")}, message);
      }
      const auto before = extents.lower_bound(end);
      if (before != extents.begin() && std::prev(before)->second > offset) {
        yaml_.refuse(argument, ".offset", "this argument overlaps another");
      }
      extents[offset] = end;
      check_alignment(argument, ".pointee_align");
    }
  }

  /// Takes the arguments and the workgroup size over, and drops the rest.
  void adopt_version_2() {
    MapDocNode root = yaml_.root();
    for (MapDocNode& old : yaml_.maps(root, "Kernels")) {
      Kernel* kernel = kernels_.lookup(yaml_.word(old, "Name"));
      if (kernel == nullptr) yaml_.refuse(old, "Name", fmt::format("there is no kernel '{}'", yaml_.word(old, "Name")));
      kernel->arguments = read_version_2_arguments(old);
      make_room_for_arguments(*kernel);
      if (const auto attributes = old.find("Attrs"); attributes != old.end() && attributes->second.isMap()) {
        kernel->group = required_group(attributes->second.getMap(), "ReqdWorkGroupSize", max_group_size);
      }
    }
    yaml_.document().getRoot() = yaml_.document().getMapNode();
  }

  /// Runtimes of version 2 went by the metadata, so sources with too small a size in their header worked.
  void make_room_for_arguments(Kernel& kernel) {
    uint32_t& size = kernel.descriptor.kernarg_size;
    const uint32_t end =
        kernel.arguments->empty() ? 0 : kernel.arguments->back().offset + kernel.arguments->back().size;
    if (size == 0 || end <= size) return;
    sweep_.diagnostics.warning(
        {kernel.place},
        fmt::format("kernarg_segment_byte_size is {}, but the arguments take {} bytes, and get them", size, end));
    size = end;
    const Value& descriptor = sweep_.symbols.global(object::descriptor_symbol(kernel.name)).value;
    std::memcpy(&sweep_.object.sections[descriptor.section].bytes[descriptor.number], &kernel.descriptor,
                sizeof kernel.descriptor);
  }

  std::vector<ArgumentInfo> read_version_2_arguments(MapDocNode& kernel) {
    std::vector<ArgumentInfo> arguments;
    uint64_t end = 0;
    for (MapDocNode& argument : yaml_.maps(kernel, "Args")) {
      yaml_.require(argument, std::array{"Size", "Align", "ValueKind"}, "argument");
      const uint64_t offset = align_up(end, std::max<uint64_t>(check_alignment(argument, "Align"), 1));
      end = offset + *yaml_.number(argument, "Size");
      if (end > UINT32_MAX) yaml_.refuse(argument, "Size", "this argument ends past 4 GiB");
      arguments.push_back({.name = yaml_.word(argument, "Name"),
                           .value_kind = snake_case(yaml_.word(argument, "ValueKind")),
                           .type_name = yaml_.word(argument, "TypeName"),
                           .offset = static_cast<uint32_t>(offset),
                           .size = static_cast<uint32_t>(end - offset),
                           .pointee_align = static_cast<uint32_t>(check_alignment(argument, "PointeeAlign")),
                           .value_type = lower_case(yaml_.word(argument, "ValueType"))});
    }
    return arguments;
  }

  DocNode describe(const ArgumentInfo& argument) {
    auto map = yaml_.document().getMapNode();
    if (!argument.name.empty()) map[".name"] = yaml_.text(argument.name);
    if (!argument.type_name.empty()) map[".type_name"] = yaml_.text(argument.type_name);
    if (!argument.value_type.empty()) map[".value_type"] = yaml_.text(argument.value_type);
    map[".offset"] = argument.offset;
    map[".size"] = argument.size;
    map[".value_kind"] = yaml_.text(argument.value_kind);
    if (argument.value_kind == "global_buffer") map[".address_space"] = "global";
    if (argument.value_kind == "dynamic_shared_pointer") map[".address_space"] = "local";
    if (argument.pointee_align != 0) map[".pointee_align"] = argument.pointee_align;
    return map;
  }

  DocNode describe(const Kernel& kernel) {
    auto map = yaml_.document().getMapNode();
    auto arguments = yaml_.document().getArrayNode();
    uint32_t argument_bytes = kernel.descriptor.kernarg_size;
    for (const ArgumentInfo& argument : *kernel.arguments) {
      arguments.push_back(describe(argument));
      argument_bytes = std::max(argument_bytes, argument.offset + argument.size);
    }
    map[".name"] = yaml_.text(kernel.name);
    map[".symbol"] = yaml_.text(object::descriptor_symbol(kernel.name));
    map[".args"] = arguments;
    map[".kernarg_segment_size"] = argument_bytes;
    map[".kernarg_segment_align"] = kernel.kernarg_align;
    map[".group_segment_fixed_size"] = kernel.descriptor.group_segment_fixed_size;
    map[".private_segment_fixed_size"] = kernel.descriptor.private_segment_fixed_size;
    map[".wavefront_size"] = wave_size;
    map[".sgpr_count"] = kernel.sgprs;
    map[".vgpr_count"] = kernel.vgprs;
    if (has(sweep_.processor(), Feature::agprs)) map[".agpr_count"] = kernel.agprs;
    if (kernel.cooperative) map[object::cooperative_key] = true;
    map[".max_flat_workgroup_size"] = largest_group(sweep_.processor(), kernel);
    if (kernel.group) {
      const auto [x, y, z] = *kernel.group;
      map[".reqd_workgroup_size"] = list({x, y, z});
      map[".max_flat_workgroup_size"] = x * y * z;
    }
    if (kernel.is_stated) add_stated_keys(kernel, map);
    return map;
  }

  DocNode node_of(const object::StatedValue& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return yaml_.text(*text);
    if (const auto* numbers = std::get_if<std::vector<uint32_t>>(&value)) return list(*numbers);
    if (const auto* flag = std::get_if<bool>(&value)) return yaml_.document().getNode(*flag);
    return yaml_.document().getNode(std::get<uint32_t>(value));
  }

  void add_stated_keys(const Kernel& kernel, MapDocNode& map) {
    const uint64_t largest = map[".max_flat_workgroup_size"].getUInt();
    for (const auto& [key, value] : kernel.stated_keys) map[yaml_.text('.' + key)] = node_of(value);
    llvm::msgpack::MapDocNode alone = yaml_.document().getMapNode();
    alone["amdhsa.version"] = list({1, 0});
    alone[object::kernels_key].getArray(true).push_back(map);
    DocNode& stated = map[".max_flat_workgroup_size"];
    if (!llvm::AMDGPU::HSAMD::V3::MetadataVerifier(true).verify(alone) || stated.getUInt() == 0 ||
        std::popcount(map[".kernarg_segment_align"].getUInt()) > 1) {
      throw Yaml::Refusal{kernel.place, "a value in this kernel's .metadata or .args is not one that its key allows"};
    }
    // The registers may no longer allow as large a workgroup.
    stated = kernel.group ? largest : std::min(largest, stated.getUInt());
  }

  Sweep& sweep_;
  Yaml yaml_;
  llvm::StringMap<Kernel*> kernels_;
  std::set<const Kernel*> described_;
};

template <bool is_v2>
void metadata_block(Sweep& sweep, Cursor&) {
  static constexpr std::string_view closer[] = {is_v2 ? ".end_amd_amdgpu_hsa_metadata" : ".end_amdgpu_metadata"};
  const Body body = sweep.reader.capture({}, closer);
  if (sweep.metadata) fail(nullptr, "the source already has its metadata");
  for (const Line& line : body.lines) {
    const auto starts_item = [](char c) { return c == ',' || c == '[' || c == '{' || c == '-'; };
    sweep.memory.add(cost::yaml_item * (1 + std::ranges::count_if(line.text, starts_item)) +
                     2 * cost::name_byte * line.text.size());
  }
  sweep.metadata = {body, sweep.reader.place(), is_v2};
}

}  // namespace

constexpr Directives metadata_directives = {
    {".amdgpu_metadata", metadata_block<false>},
    {".amd_amdgpu_hsa_metadata", metadata_block<true>},
};

void add_metadata_note(Sweep& sweep) {
  const auto needs_note = [](const Kernel& kernel) { return kernel.arguments || kernel.cooperative; };
  if (!sweep.metadata && std::ranges::none_of(sweep.object.kernels, needs_note)) return;
  try {
    std::string note = MetadataWriter(sweep, sweep.metadata.value_or(MetadataBlock())).build();
    sweep.object.notes.push_back(
        {std::string(object::metadata_note_owner), llvm::ELF::NT_AMDGPU_METADATA, std::move(note)});
  } catch (const Yaml::Refusal& refusal) {
    sweep.diagnostics.error({refusal.place}, refusal.message);
  }
}

}  // namespace gcnkit::as
