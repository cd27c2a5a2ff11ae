// What the writer, the reader and the disassembler all know of HSA code objects, from LLVM's AMDGPUUsage.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gcnkit::object {

inline constexpr std::string_view elf_magic = "\177ELF";
inline constexpr unsigned oldest_version = 4, newest_version = 6;
/// The ELF header's EI_ABIVERSION is the code object's version minus this.
inline constexpr unsigned first_abi_version = 2;
inline constexpr unsigned kernel_alignment = 256;
/// HSA aligns the arguments to this. Some metadata that AMD ships lists the padding up to it, past the stated size.
inline constexpr unsigned kernarg_granule = 16;

inline constexpr std::string_view metadata_note_owner = "AMDGPU";
inline constexpr const char* kernels_key = "amdhsa.kernels";
/// gcnkit's own key in a kernel's metadata. AMDGPUUsage asks that such a key start with its vendor's name.
inline constexpr const char* cooperative_key = "gcnkit.cooperative";

/// The triple, and then an empty environment, come before a target ID.
inline constexpr std::string_view triple_prefix = "amdgcn-amd-amdhsa-";
inline std::string with_triple(const std::string& target_id) { return std::string(triple_prefix) + '-' + target_id; }

inline constexpr std::string_view descriptor_suffix = ".kd";
inline std::string descriptor_symbol(std::string kernel) { return kernel.append(descriptor_suffix); }
inline std::optional<std::string> kernel_of(std::string_view symbol) {
  if (!symbol.ends_with(descriptor_suffix)) return std::nullopt;
  return std::string(symbol.substr(0, symbol.size() - descriptor_suffix.size()));
}

/// The words of .value_kind for the arguments that a launch gives, by ArgumentInfo::Kind.
inline constexpr std::string_view value_kinds[] = {"by_value", "global_buffer", "dynamic_shared_pointer"};

}  // namespace gcnkit::object
