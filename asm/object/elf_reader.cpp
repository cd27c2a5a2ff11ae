#include "asm/object/elf_reader.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

#include <gcnkit/error.hpp>

#include "asm/object/format.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::object {
namespace {

namespace ELF = llvm::ELF;
using File = llvm::object::ELF64LEFile;

constexpr uint64_t max_image_bytes = uint64_t{1} << 29;

[[noreturn]] void damaged(std::string_view cause) {
  throw Error(ErrorCode::bad_format, fmt::format("truncated or damaged: {}", cause));
}

template <class T>
T take(llvm::Expected<T> value) {
  if (!value) damaged(llvm::toString(value.takeError()));
  return std::move(*value);
}

File open(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  if (!text.starts_with(elf_magic)) {
    throw Error(ErrorCode::bad_format, "not a code object: it does not start as an ELF file does");
  }
  File file = take(File::create(text));
  const auto& header = file.getHeader();
  if (header.getFileClass() != ELF::ELFCLASS64 || header.getDataEncoding() != ELF::ELFDATA2LSB ||
      header.e_machine != ELF::EM_AMDGPU) {
    throw Error(ErrorCode::bad_format, "an ELF file, but not one for AMD GCN");
  }
  if (header.e_ident[ELF::EI_OSABI] != ELF::ELFOSABI_AMDGPU_HSA) {
    throw Error(ErrorCode::bad_format, "not an HSA code object; build it for amdgcn-amd-amdhsa");
  }
  return file;
}

unsigned read_version(const File& file) {
  const unsigned version = file.getHeader().e_ident[ELF::EI_ABIVERSION] + first_abi_version;
  if (version < oldest_version || version > newest_version) {
    throw Error(ErrorCode::unsupported, fmt::format("code object version {}; gcnkit reads versions {} to {}", version,
                                                    oldest_version, newest_version));
  }
  return version;
}

Target::Feature read_feature(unsigned flags, unsigned mask, unsigned off, unsigned on) {
  if ((flags & mask) == on) return Target::Feature::on;
  return (flags & mask) == off ? Target::Feature::off : Target::Feature::any;
}

/// The metadata spells the name out, even for a processor that is newer than this LLVM.
std::string name_of_foreign_processor(const File& file) {
  const llvm::StringRef bytes(reinterpret_cast<const char*>(file.base()), file.getBufSize());
  const llvm::StringRef name =
      bytes.split(with_triple("")).second.take_while([](char c) { return llvm::isAlnum(c) || c == '-'; });
  if (!name.empty()) return name.str();
  return fmt::format("the processor with EF_AMDGPU_MACH {:#x}", file.getHeader().e_flags & ELF::EF_AMDGPU_MACH);
}

Target read_target(const File& file) {
  const unsigned flags = file.getHeader().e_flags;
  const auto processor = std::ranges::find(processors(), flags & ELF::EF_AMDGPU_MACH, &Processor::elf_machine);
  if (processor == processors().end()) {
    throw Error(ErrorCode::unsupported,
                fmt::format("built for {}, which gcnkit does not support", name_of_foreign_processor(file)));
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
  std::vector<File::Elf_Phdr> segments;
  uint64_t size = 0, stored = 0;
  const auto headers = take(file.program_headers());
  for (const auto& segment : headers) {
    if (segment.p_type != ELF::PT_LOAD) continue;
    if (!lies_within(segment.p_offset, segment.p_filesz, bytes.size()) || segment.p_filesz > segment.p_memsz) {
      damaged("a segment runs past the end of the file");
    }
    stored += segment.p_filesz;
    if (!lies_within(segment.p_vaddr, segment.p_memsz, max_image_bytes) || stored > max_image_bytes) {
      throw Error(ErrorCode::limit, fmt::format("its segments take more than {} MiB", max_image_bytes >> 20));
    }
    size = std::max<uint64_t>(size, segment.p_vaddr + segment.p_memsz);
    segments.push_back(segment);
  }
  std::vector<std::byte> image(size);
  for (const auto& segment : segments) {
    std::copy_n(bytes.data() + segment.p_offset, segment.p_filesz, image.data() + segment.p_vaddr);
  }
  return image;
}

bool holds_program(const File::Elf_Shdr& section) {
  return (section.sh_flags & ELF::SHF_ALLOC) != 0 &&
         (section.sh_type == ELF::SHT_PROGBITS || section.sh_type == ELF::SHT_NOBITS);
}

RelocationInfo::Part relocated_part(uint32_t type) {
  switch (type) {
    case ELF::R_AMDGPU_ABS64:
    case ELF::R_AMDGPU_RELATIVE64: return RelocationInfo::Part::whole;
    case ELF::R_AMDGPU_ABS32:
    case ELF::R_AMDGPU_ABS32_LO: return RelocationInfo::Part::low;
    case ELF::R_AMDGPU_ABS32_HI: return RelocationInfo::Part::high;
    default:
      throw Error(ErrorCode::unsupported, fmt::format("relocation type {} is not one that a loader applies", type));
  }
}

class SectionReader {
 public:
  SectionReader(const File& file, Elf& elf, Claim& memory) : file_(file), elf_(elf), memory_(memory) {}

  void read(const File::Elf_Shdr& section) {
    if (holds_program(section)) {
      read_program_section(section);
    } else if (section.sh_type == ELF::SHT_SYMTAB || section.sh_type == ELF::SHT_DYNSYM) {
      read_symbols(section);
    } else if (section.sh_type == ELF::SHT_NOTE) {
      read_notes(section);
    } else if (section.sh_type == ELF::SHT_RELA && (section.sh_flags & ELF::SHF_ALLOC) != 0) {
      read_relocations(section);
    } else if (section.sh_type == ELF::SHT_PROGBITS && (section.sh_flags & ELF::SHF_COMPRESSED) == 0) {
      const std::string name = keep(take(file_.getSectionName(section)));
      const auto contents = take(file_.getSectionContents(section));
      if (name.starts_with(".debug_")) elf_.debug_sections[name.substr(1)] = std::as_bytes(std::span(contents));
    }
  }

 private:
  std::string keep(llvm::StringRef name) {
    memory_.add(name.size());
    return name.str();
  }

  void read_program_section(const File::Elf_Shdr& section) {
    const std::string name = keep(take(file_.getSectionName(section)));
    memory_.add(3 * sizeof(SectionInfo));
    if (!lies_within(section.sh_addr, section.sh_size, elf_.image.size())) {
      if (section.sh_size == 0) return;
      damaged(fmt::format("section {} lies outside the segments", name));
    }
    elf_.sections.push_back({.name = name,
                             .address = section.sh_addr,
                             .size = section.sh_size,
                             .alignment = std::max<uint64_t>(section.sh_addralign, 1),
                             .executable = (section.sh_flags & ELF::SHF_EXECINSTR) != 0,
                             .writable = (section.sh_flags & ELF::SHF_WRITE) != 0,
                             .zeroed = section.sh_type == ELF::SHT_NOBITS});
  }

  void read_symbols(const File::Elf_Shdr& table) {
    const llvm::StringRef names = take(file_.getStringTableForSymtab(table));
    const auto sections = take(file_.sections());
    const auto symbols = take(file_.symbols(&table));
    memory_.add(symbols.size() * 2 * sizeof(SymbolInfo));
    for (const auto& symbol : symbols) {
      if (symbol.st_shndx >= sections.size() || !holds_program(sections[symbol.st_shndx])) continue;
      if (symbol.getType() == ELF::STT_SECTION) continue;
      using Kind = SymbolInfo::Kind;
      const Kind kind = symbol.getType() == ELF::STT_FUNC     ? Kind::function
                        : symbol.getType() == ELF::STT_OBJECT ? Kind::object
                                                              : Kind::label;
      elf_.symbols.push_back({keep(take(symbol.getName(names))), symbol.st_value, symbol.st_size, kind,
                              symbol.getBinding() != ELF::STB_LOCAL});
    }
  }

  void read_notes(const File::Elf_Shdr& section) {
    memory_.add(take(file_.getSectionContents(section)).size() / sizeof(ELF::Elf64_Nhdr) * 2 * sizeof(Note));
    llvm::Error error = llvm::Error::success();
    for (const auto& note : file_.notes(section, error)) {
      const auto contents = note.getDesc(std::max<size_t>(section.sh_addralign, 4));
      elf_.notes.push_back({note.getName().str(), note.getType(), std::as_bytes(std::span(contents))});
    }
    if (error) damaged(llvm::toString(std::move(error)));
  }

  void read_relocations(const File::Elf_Shdr& section) {
    const auto* table = take(file_.getSection(section.sh_link));
    const auto entries = take(file_.relas(section));
    memory_.add(entries.size() * 2 * (sizeof(RelocationInfo) + sizeof(std::string)));
    for (const auto& entry : entries) {
      if (entry.getType(false) == ELF::R_AMDGPU_NONE) continue;
      RelocationInfo relocation{entry.r_offset, static_cast<uint64_t>(entry.r_addend),
                                relocated_part(entry.getType(false))};
      if (!lies_within(relocation.place, relocation.part == RelocationInfo::Part::whole ? 8 : 4, elf_.image.size())) {
        damaged("a relocation lies outside the segments");
      }
      if (const auto* symbol = take(file_.getRelocationSymbol(entry, table))) {
        if (symbol->isUndefined()) {
          if (symbol->getBinding() == ELF::STB_WEAK) continue;
          elf_.undefined.push_back(keep(take(symbol->getName(take(file_.getStringTableForSymtab(*table))))));
        }
        relocation.address += symbol->st_value;
      }
      elf_.relocations.push_back(relocation);
    }
  }

  const File& file_;
  Elf& elf_;
  Claim& memory_;
};

}  // namespace

Elf read_elf(std::span<const std::byte> bytes, Claim& memory) {
  const File file = open(bytes);
  // What linking would not mend is said first.
  const unsigned version = read_version(file);
  const Target target = read_target(file);
  if (file.getHeader().e_type != ELF::ET_DYN) {
    throw Error(ErrorCode::bad_format, "not linked yet; link it with 'ld.lld -shared'");
  }
  Elf elf{.target = target, .version = version, .image = read_image(file, bytes)};
  memory.add(bytes.size() + elf.image.size());
  SectionReader reader(file, elf, memory);
  const auto sections = take(file.sections());
  for (const auto& section : sections) reader.read(section);
  std::ranges::stable_sort(elf.sections, {},
                           [](const SectionInfo& each) { return std::pair(each.address, each.size); });
  const auto key = [](const SymbolInfo& symbol) { return std::tie(symbol.address, symbol.name); };
  std::ranges::sort(elf.symbols, {}, key);
  elf.symbols.erase(std::ranges::unique(elf.symbols, {}, key).begin(), elf.symbols.end());  // those of both tables
  return elf;
}

const SectionInfo* section_at(std::span<const SectionInfo> sections, uint64_t address) {
  const auto after = std::ranges::upper_bound(sections, address, {}, &SectionInfo::address);
  return after != sections.begin() && address - after[-1].address < after[-1].size ? &after[-1] : nullptr;
}

}  // namespace gcnkit::object
