#include <gcnkit/code_object.hpp>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <ranges>
#include <unordered_map>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "asm/isa/descriptor_settings.hpp"
#include "asm/object/catalyst.hpp"
#include "asm/object/elf_reader.hpp"
#include "asm/object/format.hpp"
#include "asm/object/line_table.hpp"
#include "asm/object/metadata.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit {
namespace {

bool is_code(const object::Elf& elf, uint64_t address) {
  const SectionInfo* section = object::section_at(elf.sections, address);
  return section != nullptr && section->executable;
}

void read_descriptor(const object::Elf& elf, uint64_t address, KernelInfo& kernel) {
  if (!lies_within(address, sizeof(KernelDescriptor), elf.image.size())) {
    throw Error(ErrorCode::bad_format,
                fmt::format("the descriptor of kernel '{}' lies outside the segments", kernel.name));
  }
  std::memcpy(&kernel.descriptor, &elf.image[address], sizeof(KernelDescriptor));
  kernel.descriptor_address = address;
  kernel.entry_address = address + kernel.descriptor.kernel_code_entry_byte_offset;
  if (!is_code(elf, kernel.entry_address)) {
    throw Error(ErrorCode::bad_format,
                fmt::format("the descriptor of kernel '{}' does not point at code", kernel.name));
  }
  if (kernel.entry_address % object::kernel_alignment != 0) {
    throw Error(ErrorCode::bad_format, fmt::format("kernel '{}' does not start at a multiple of {} bytes", kernel.name,
                                                   object::kernel_alignment));
  }
  kernel.uses_dynamic_stack |= isa::field_of("uses_dynamic_stack").get(kernel.descriptor.kernel_code_properties) != 0;
}

/// Sources in LLVM's syntax often leave the metadata out. Such a kernel declares no arguments.
KernelInfo kernel_without_metadata(const object::Elf& elf, const SymbolInfo& symbol) {
  KernelInfo kernel{.name = *object::kernel_of(symbol.name), .symbol = symbol.name};
  read_descriptor(elf, symbol.address, kernel);
  const uint32_t rsrc1 = kernel.descriptor.compute_pgm_rsrc1;
  kernel.declares_arguments = false;
  kernel.kernarg_size = kernel.descriptor.kernarg_size;
  kernel.vgpr_count = isa::allocated_vgprs(*elf.target.processor, rsrc1);
  kernel.sgpr_count = isa::stated_sgprs(rsrc1);
  return kernel;
}

/// The hardware goes by the descriptor, so its count stands where the metadata's would not round up to it.
uint32_t unless_stale(uint32_t stated, unsigned allocated, unsigned granule) {
  return align_up<uint64_t>(std::max(stated, 1U), granule) < allocated ? allocated : stated;
}

std::vector<KernelInfo> read_kernels(const object::Elf& elf, Claim& memory) {
  std::unordered_map<std::string_view, uint64_t> unclaimed;
  for (const SymbolInfo& symbol : elf.symbols) {
    if (symbol.kind == SymbolInfo::Kind::object) unclaimed.emplace(symbol.name, symbol.address);
  }
  std::vector<KernelInfo> kernels = object::read_kernel_metadata(elf.notes, memory);
  for (KernelInfo& kernel : kernels) {
    const auto symbol = unclaimed.extract(kernel.symbol);
    if (!symbol) {
      throw Error(ErrorCode::bad_format,
                  fmt::format("the metadata of kernel '{}' names a descriptor '{}' that is missing or taken",
                              kernel.name, kernel.symbol));
    }
    read_descriptor(elf, symbol.mapped(), kernel);
  }
  for (const SymbolInfo& symbol : elf.symbols) {
    if (symbol.name.ends_with(object::descriptor_suffix) && unclaimed.contains(symbol.name)) {
      memory.add(2 * (sizeof(KernelInfo) + symbol.name.size()));
      kernels.push_back(kernel_without_metadata(elf, symbol));
    }
  }
  const Processor& processor = *elf.target.processor;
  const auto catalyst = object::read_catalyst_note(elf.notes);
  for (KernelInfo& kernel : kernels) {
    kernel.vgpr_count =
        unless_stale(kernel.vgpr_count, isa::allocated_vgprs(processor, kernel.descriptor.compute_pgm_rsrc1),
                     processor.vgpr_granule());
    kernel.sgpr_count = unless_stale(kernel.sgpr_count, isa::stated_sgprs(kernel.descriptor.compute_pgm_rsrc1),
                                     processor.sgpr_granule());
    if (kernel.max_group_size == 0) kernel.max_group_size = max_group_size;
    kernel.kernarg_align = std::max(kernel.kernarg_align, 4U);
    kernel.catalyst = catalyst;
  }
  return kernels;
}

}  // namespace

struct CodeObject::Contents {
  Contents(std::vector<std::byte> file, std::string file_name) : name(std::move(file_name)), bytes(std::move(file)) {
    Budget budget;
    Claim memory(budget);
    elf = object::read_elf(bytes, memory);
    kernels = read_kernels(elf, memory);
    for (const KernelInfo& kernel : kernels) kernels_by_name.emplace(kernel.name, &kernel);
  }

  std::string name;
  std::vector<std::byte> bytes;
  object::Elf elf;
  std::vector<KernelInfo> kernels;
  std::unordered_map<std::string_view, const KernelInfo*> kernels_by_name;
  mutable std::once_flag lines_parsed;
  mutable std::optional<object::LineTable> lines;
};

CodeObject::CodeObject(std::vector<std::byte> elf, std::string name) {  // NOLINT(performance-unnecessary-value-param)
  try {
    contents_ = std::make_shared<const Contents>(std::move(elf), name);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", name, error.what()));
  }
}

CodeObject CodeObject::read(const std::filesystem::path& path) { return CodeObject(read_file(path), path.string()); }

void CodeObject::write(const std::filesystem::path& path) const { write_file(path, bytes()); }

const std::string& CodeObject::name() const { return contents_->name; }
std::span<const std::byte> CodeObject::bytes() const { return contents_->bytes; }
const Target& CodeObject::target() const { return contents_->elf.target; }
unsigned CodeObject::version() const { return contents_->elf.version; }
std::span<const KernelInfo> CodeObject::kernels() const { return contents_->kernels; }
std::span<const std::byte> CodeObject::image() const { return contents_->elf.image; }
std::span<const SectionInfo> CodeObject::sections() const { return contents_->elf.sections; }
std::span<const SymbolInfo> CodeObject::symbols() const { return contents_->elf.symbols; }
std::span<const RelocationInfo> CodeObject::relocations() const { return contents_->elf.relocations; }
std::span<const Note> CodeObject::notes() const { return contents_->elf.notes; }
std::string CodeObject::metadata_text() const { return object::metadata_as_yaml(notes()); }

const KernelInfo& CodeObject::kernel(std::string_view name) const {
  if (kernels().empty()) throw Error(fmt::format("{} has no kernels", this->name()));
  if (name.empty() && kernels().size() == 1) return kernels().front();
  const auto& by_name = contents_->kernels_by_name;
  if (const auto found = by_name.find(name); found != by_name.end()) return *found->second;
  const auto names = fmt::to_string(fmt::join(kernels() | std::views::transform(&KernelInfo::name), ", "));
  if (name.empty()) throw Error(fmt::format("{} has several kernels; name one of {}", this->name(), names));
  throw Error(fmt::format("{} has no kernel '{}'; it has {}", this->name(), name, names));
}

std::vector<std::byte> CodeObject::image_at(uint64_t base) const {
  const object::Elf& elf = contents_->elf;
  if (!elf.undefined.empty()) {
    throw Error(ErrorCode::bad_format,
                fmt::format("{} cannot be loaded: it uses '{}', which it does not define", name(), elf.undefined[0]));
  }
  std::vector<std::byte> image = elf.image;
  for (const RelocationInfo& relocation : elf.relocations) {
    using Part = RelocationInfo::Part;
    const uint64_t value = (base + relocation.address) >> (relocation.part == Part::high ? 32 : 0);
    std::memcpy(&image[relocation.place], &value, relocation.part == Part::whole ? 8 : 4);
  }
  return image;
}

std::optional<SourceLocation> CodeObject::source_location(uint64_t address) const {
  std::call_once(contents_->lines_parsed, [&] { contents_->lines.emplace(contents_->elf); });
  return contents_->lines->find(address);
}

}  // namespace gcnkit
