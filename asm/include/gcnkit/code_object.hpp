#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/target.hpp>

namespace gcnkit {

/// One kernel argument, as the metadata describes it.
struct ArgumentInfo {
  enum class Kind : uint8_t { value, buffer, dynamic_lds, hidden, other };

  std::string name;  ///< may be empty
  Kind kind = Kind::value;
  std::string value_kind;  ///< the metadata's own word: "by_value", "hidden_block_count_x"
  std::string type_name;   ///< in OpenCL's spelling ("float*", "uint"); may be empty
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t pointee_align = 0;  ///< of dynamic LDS; 0 if not stated
  /// What old and hand-written metadata say of the type, as in "f32". Runtimes ignore it, so it is only a hint.
  std::string value_type{};
};

/// The 64 bytes that tell the hardware how to start a kernel, in their layout in memory.
struct KernelDescriptor {
  uint32_t group_segment_fixed_size = 0;
  uint32_t private_segment_fixed_size = 0;
  uint32_t kernarg_size = 0;
  std::array<uint8_t, 4> reserved0{};
  int64_t kernel_code_entry_byte_offset = 0;
  std::array<uint8_t, 20> reserved1{};
  uint32_t compute_pgm_rsrc3 = 0;
  uint32_t compute_pgm_rsrc1 = 0;
  uint32_t compute_pgm_rsrc2 = 0;
  uint16_t kernel_code_properties = 0;
  uint16_t kernarg_preload = 0;
  std::array<uint8_t, 4> reserved2{};
};
static_assert(sizeof(KernelDescriptor) == 64);

/// How a gcnc listing finds its arguments: in the tables of AMD's Catalyst driver, not in a kernarg segment.
struct CatalystAbi {
  static constexpr unsigned max_uavs = 64;
  static constexpr unsigned constant_buffers = 2;  ///< the grid's sizes, and the arguments

  /// What a run of user SGPRs holds: the address of the table of UAVs, or one buffer's descriptor.
  struct UserData {
    enum class Kind : uint8_t { uav_table, uav, constant_buffer };

    Kind kind{};
    uint8_t slot = 0;
    uint8_t first_sgpr = 0;

    unsigned dwords() const { return kind == Kind::uav_table ? 2 : 4; }
  };

  std::vector<uint8_t> uavs;  ///< of each buffer argument, in order
  std::vector<UserData> user_data{};
};

/// One kernel of a code object. Its addresses count from the start of the loaded image.
struct KernelInfo {
  std::string name;
  std::string symbol;  ///< of the descriptor: "name.kd"
  uint64_t descriptor_address = 0;
  uint64_t entry_address = 0;
  KernelDescriptor descriptor;
  std::vector<ArgumentInfo> arguments;  ///< hidden ones included
  uint32_t kernarg_size = 0;
  uint32_t kernarg_align = 0;
  std::optional<std::array<uint32_t, 3>> required_group;
  uint32_t max_group_size = 0;
  uint32_t vgpr_count = 0;
  uint32_t sgpr_count = 0;
  bool uniform_groups = false;  ///< the grid must be a multiple of the workgroup
  bool uses_dynamic_stack = false;
  /// False if there is no metadata. A launch then lays out whatever arguments it is given.
  bool declares_arguments = true;
  std::optional<CatalystAbi> catalyst{};
  std::vector<std::string> printf_formats{};  ///< as the metadata gives them
  /// The workgroups wait for each other, so all of them must be resident at once.
  bool cooperative = false;
  std::string language{};  ///< of its source, as in "OpenCL C"; empty if the metadata does not say
};

struct SourceLocation {
  std::string file;
  unsigned line = 0;
};

/// A section that is part of the loaded image.
struct SectionInfo {
  std::string name;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  bool executable = false;
  bool writable = false;
  bool zeroed = false;  ///< takes no room in the file, as .bss
};

struct SymbolInfo {
  enum class Kind : uint8_t { label, function, object };

  std::string name;
  uint64_t address = 0;
  uint64_t size = 0;
  Kind kind = Kind::label;
  bool global = false;
};

/// A place in the image that holds an address.
struct RelocationInfo {
  enum class Part : uint8_t { whole, low, high };

  uint64_t place = 0;
  uint64_t address = 0;  ///< in the image
  Part part = Part::whole;
};

struct Note {
  std::string owner;
  uint32_t type = 0;
  std::span<const std::byte> contents;
};

/// An HSA code object of version 4 to 6, from any producer. Immutable, and cheap to copy.
class CodeObject {
 public:
  /// Throws Error, with `name` in the message, if the bytes are not a whole, consistent code object.
  explicit CodeObject(std::vector<std::byte> elf, std::string name = "code object");
  static CodeObject read(const std::filesystem::path& path);

  /// Writes the file whole or not at all.
  void write(const std::filesystem::path& path) const;

  const std::string& name() const;
  std::span<const std::byte> bytes() const;
  const Target& target() const;
  unsigned version() const;
  std::span<const KernelInfo> kernels() const;
  /// Throws Error, listing the kernels there are. An empty name asks for the only one.
  const KernelInfo& kernel(std::string_view name = {}) const;

  /// The segments as they lie in memory, from address 0, before relocation.
  std::span<const std::byte> image() const;
  /// The image, relocated for loading at `base`.
  std::vector<std::byte> image_at(uint64_t base) const;

  /// The program's own code and data, without the tables that loaders read; by address.
  std::span<const SectionInfo> sections() const;
  /// The symbols that are defined in those sections, by address.
  std::span<const SymbolInfo> symbols() const;
  std::span<const RelocationInfo> relocations() const;
  std::span<const Note> notes() const;
  /// The metadata note as YAML, in the form that .amdgpu_metadata takes.
  std::string metadata_text() const;

  /// The source line of the instruction at an image address, if the object has line information.
  std::optional<SourceLocation> source_location(uint64_t address) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace gcnkit
