#include "asm/object/elf_reader.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>
#include <llvm/Object/ELF.h>

#include <gcnkit/error.hpp>

namespace gcnkit::object {
namespace {

namespace ELF = llvm::ELF;
using File = llvm::object::ELF64LEFile;

constexpr uint64_t max_image_bytes = uint64_t{1} << 29;

[[noreturn]] void damaged(std::string_view cause) { throw Error(fmt::format("truncated or damaged: {}", cause)); }

template <class T>
T take(llvm::Expected<T> value) {
  if (!value) damaged(llvm::toString(value.takeError()));
  return std::move(*value);
}

bool fits(uint64_t start, uint64_t size, uint64_t room) { return start <= room && size <= room - start; }

File open(std::span<const std::byte> bytes) {
  const llvm::StringRef text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!text.starts_with(ELF::ElfMagic)) throw Error("not a code object: it does not start as an ELF file does");
  File file = take(File::create(text));
  const auto& header = file.getHeader();
  if (header.getFileClass() != ELF::ELFCLASS64 || header.getDataEncoding() != ELF::ELFDATA2LSB ||
      header.e_machine != ELF::EM_AMDGPU) {
    throw Error("an ELF file, but not one for AMD GCN");
  }
  if (header.e_ident[ELF::EI_OSABI] != ELF::ELFOSABI_AMDGPU_HSA) {
    throw Error("not an HSA code object; build it for amdgcn-amd-amdhsa");
  }
  if (header.e_type != ELF::ET_DYN) throw Error("not linked yet; link it with 'ld.lld -shared'");
  return file;
}

unsigned read_version(const File& file) {
  const unsigned version = file.getHeader().e_ident[ELF::EI_ABIVERSION] + 2U;
  if (version < 4 || version > 6) {
    throw Error(fmt::format("code object version {}; gcnkit reads versions 4 to 6", version));
  }
  return version;
}

Target::Feature read_feature(unsigned flags, unsigned mask, unsigned off, unsigned on) {
  if ((flags & mask) == on) return Target::Feature::on;
  return (flags & mask) == off ? Target::Feature::off : Target::Feature::any;
}

Target read_target(const File& file) {
  const unsigned flags = file.getHeader().e_flags;
  const auto processor = std::ranges::find(processors(), flags & ELF::EF_AMDGPU_MACH, &Processor::elf_machine);
  if (processor == processors().end()) {
    throw Error(fmt::format("built for a processor that gcnkit does not support (EF_AMDGPU_MACH {:#x})",
                            flags & ELF::EF_AMDGPU_MACH));
  }
  Target target;
  target.processor = &*processor;
  if (processor->has_xnack) {
    target.xnack = read_feature(flags, ELF::EF_AMDGPU_FEATURE_XNACK_V4, ELF::EF_AMDGPU_FEATURE_XNACK_OFF_V4,
                                ELF::EF_AMDGPU_FEATURE_XNACK_ON_V4);
  }
  if (processor->has_sramecc) {
    target.sramecc = read_feature(flags, ELF::EF_AMDGPU_FEATURE_SRAMECC_V4, ELF::EF_AMDGPU_FEATURE_SRAMECC_OFF_V4,
                                  ELF::EF_AMDGPU_FEATURE_SRAMECC_ON_V4);
  }
  return target;
}

std::vector<std::byte> read_image(const File& file, std::span<const std::byte> bytes) {
  std::vector<std::byte> image;
  for (const auto& segment : take(file.program_headers())) {
    if (segment.p_type != ELF::PT_LOAD) continue;
    if (!fits(segment.p_offset, segment.p_filesz, bytes.size()) || segment.p_filesz > segment.p_memsz) {
      damaged("a segment runs past the end of the file");
    }
    if (!fits(segment.p_vaddr, segment.p_memsz, max_image_bytes)) throw Error("its segments take more than 512 MiB");
    image.resize(std::max<uint64_t>(image.size(), segment.p_vaddr + segment.p_memsz));
    std::copy_n(bytes.data() + segment.p_offset, segment.p_filesz, image.data() + segment.p_vaddr);
  }
  return image;
}

bool holds_program(const File::Elf_Shdr& section) {
  return (section.sh_flags & ELF::SHF_ALLOC) != 0 &&
         (section.sh_type == ELF::SHT_PROGBITS || section.sh_type == ELF::SHT_NOBITS);
}

void read_program_section(const File& file, const File::Elf_Shdr& section, Elf& elf) {
  const std::string name = take(file.getSectionName(section)).str();
  if (!fits(section.sh_addr, section.sh_size, elf.image.size())) {
    if (section.sh_size == 0) return;
    damaged(fmt::format("section {} lies outside the segments", name));
  }
  elf.sections.push_back({.name = name,
                          .address = section.sh_addr,
                          .size = section.sh_size,
                          .alignment = std::max<uint64_t>(section.sh_addralign, 1),
                          .executable = (section.sh_flags & ELF::SHF_EXECINSTR) != 0,
                          .writable = (section.sh_flags & ELF::SHF_WRITE) != 0,
                          .zeroed = section.sh_type == ELF::SHT_NOBITS});
}

void read_symbols(const File& file, const File::Elf_Shdr& table, Elf& elf) {
  const llvm::StringRef names = take(file.getStringTableForSymtab(table));
  const auto sections = take(file.sections());
  for (const auto& symbol : take(file.symbols(&table))) {
    if (symbol.st_shndx >= sections.size() || !holds_program(sections[symbol.st_shndx])) continue;
    if (symbol.getType() == ELF::STT_SECTION) continue;
    using Kind = SymbolInfo::Kind;
    const Kind kind = symbol.getType() == ELF::STT_FUNC     ? Kind::function
                      : symbol.getType() == ELF::STT_OBJECT ? Kind::object
                                                            : Kind::label;
    elf.symbols.push_back({take(symbol.getName(names)).str(), symbol.st_value, symbol.st_size, kind,
                           symbol.getBinding() != ELF::STB_LOCAL});
  }
}

void read_notes(const File& file, const File::Elf_Shdr& section, Elf& elf) {
  llvm::Error error = llvm::Error::success();
  for (const auto& note : file.notes(section, error)) {
    const auto contents = note.getDesc(std::max<size_t>(section.sh_addralign, 4));
    elf.notes.push_back({note.getName().str(), note.getType(), std::as_bytes(std::span(contents))});
  }
  if (error) damaged(llvm::toString(std::move(error)));
}

RelocationInfo::Part relocated_part(uint32_t type) {
  switch (type) {
    case ELF::R_AMDGPU_ABS64:
    case ELF::R_AMDGPU_RELATIVE64: return RelocationInfo::Part::whole;
    case ELF::R_AMDGPU_ABS32:
    case ELF::R_AMDGPU_ABS32_LO: return RelocationInfo::Part::low;
    case ELF::R_AMDGPU_ABS32_HI: return RelocationInfo::Part::high;
    default: throw Error(fmt::format("relocation type {} is not one that a loader applies", type));
  }
}

void read_relocations(const File& file, const File::Elf_Shdr& section, Elf& elf) {
  const auto* table = take(file.getSection(section.sh_link));
  for (const auto& entry : take(file.relas(section))) {
    if (entry.getType(false) == ELF::R_AMDGPU_NONE) continue;
    RelocationInfo relocation{entry.r_offset, static_cast<uint64_t>(entry.r_addend),
                              relocated_part(entry.getType(false))};
    if (!fits(relocation.place, relocation.part == RelocationInfo::Part::whole ? 8 : 4, elf.image.size())) {
      damaged("a relocation lies outside the segments");
    }
    if (const auto* symbol = take(file.getRelocationSymbol(entry, table))) {
      if (symbol->isUndefined()) {
        if (symbol->getBinding() == ELF::STB_WEAK) continue;
        elf.undefined.push_back(take(symbol->getName(take(file.getStringTableForSymtab(*table)))).str());
      }
      relocation.address += symbol->st_value;
    }
    elf.relocations.push_back(relocation);
  }
}

void read_section(const File& file, const File::Elf_Shdr& section, Elf& elf) {
  if (holds_program(section)) {
    read_program_section(file, section, elf);
  } else if (section.sh_type == ELF::SHT_SYMTAB || section.sh_type == ELF::SHT_DYNSYM) {
    read_symbols(file, section, elf);
  } else if (section.sh_type == ELF::SHT_NOTE) {
    read_notes(file, section, elf);
  } else if (section.sh_type == ELF::SHT_RELA && (section.sh_flags & ELF::SHF_ALLOC) != 0) {
    read_relocations(file, section, elf);
  } else if (section.sh_type == ELF::SHT_PROGBITS && (section.sh_flags & ELF::SHF_COMPRESSED) == 0) {
    const llvm::StringRef name = take(file.getSectionName(section));
    const auto contents = take(file.getSectionContents(section));
    if (name.starts_with(".debug_")) elf.debug_sections[name.drop_front().str()] = std::as_bytes(std::span(contents));
  }
}

}  // namespace

Elf read_elf(std::span<const std::byte> bytes) {
  const File file = open(bytes);
  const unsigned version = read_version(file);
  Elf elf{.target = read_target(file), .version = version, .image = read_image(file, bytes)};
  for (const auto& section : take(file.sections())) read_section(file, section, elf);
  std::ranges::stable_sort(elf.sections, {}, &SectionInfo::address);
  const auto key = [](const SymbolInfo& symbol) { return std::tie(symbol.address, symbol.name); };
  std::ranges::sort(elf.symbols, {}, key);
  elf.symbols.erase(std::ranges::unique(elf.symbols, {}, key).begin(), elf.symbols.end());  // those of both tables
  return elf;
}

}  // namespace gcnkit::object
