// Writes an object as a shared library, in ld.lld's layout: one read-only segment with the headers, notes, dynamic
// symbols and descriptors, one for the code, and one writable. A segment's address is its file offset plus a page for
// each segment before it.
#include <algorithm>
#include <cstring>
#include <map>

#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/output/object.hpp"
#include "asm/assembler/text/cursor.hpp"
#include "asm/isa/features.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

using namespace llvm::ELF;

constexpr uint64_t page_size = 0x1000;

/// The sections of the file, in order. Those that are empty are left out.
enum Part : uint8_t {
  note,
  dynsym,
  hash,
  dynstr,
  rela,
  rodata,
  text,
  dynamic,
  got,
  data,
  bss,
  debug_abbrev,
  debug_info,
  debug_line,
  symtab,
  strtab,
  shstrtab,
  part_count,
};

struct OutputSection {
  const char* name;
  uint32_t type;
  uint64_t flags;
  uint64_t alignment;
  uint64_t entry_size = 0;
  std::string bytes{};
  uint64_t offset = 0, address = 0;
  uint32_t index = 0, link = 0, info = 0;
};

uint32_t add_string(std::string& table, std::string_view name) {
  if (table.empty()) table += '\0';
  const auto offset = static_cast<uint32_t>(table.size());
  table.append(name) += '\0';
  return offset;
}

Part part_of(Section::Kind kind) { return std::array{rodata, text, data, bss, part_count}[static_cast<int>(kind)]; }

uint32_t header_flags(const Target& target) {
  // Each feature is unsupported, any, off or on, in this order.
  const auto feature = [](bool supported, Target::Feature setting, unsigned any) {
    return supported ? any * (1 + static_cast<unsigned>(setting)) : 0;
  };
  return target.processor->elf_machine |
         feature(has(*target.processor, Feature::xnack), target.xnack, EF_AMDGPU_FEATURE_XNACK_ANY_V4) |
         feature(has(*target.processor, Feature::sramecc), target.sramecc, EF_AMDGPU_FEATURE_SRAMECC_ANY_V4);
}

bool is_numbered(const Symbol& label) { return !label.name.empty() && is_digit(label.name.front()); }

class ElfWriter {
 public:
  ElfWriter(Object& object, const Symbols& symbols) : object_(object) {
    for (const Symbol& symbol : symbols.all()) {
      if (!symbols.is_defined(symbol) || !symbol.value.is_address() || is_numbered(symbol)) continue;
      if (symbol.name.starts_with(".L") && symbol.binding == STB_LOCAL) continue;
      if (object.sections[symbol.value.section].kind == Section::Kind::dropped) continue;
      const bool hidden = symbol.visibility == STV_HIDDEN || symbol.visibility == STV_INTERNAL;
      (symbol.binding == STB_LOCAL || hidden || symbol.scope != 0 ? locals_ : exported_).push_back(&symbol);
    }
  }

  std::vector<std::byte> write(const Sources& sources) {
    write_notes();
    merge_sections();
    // The tables are written twice: first for their sizes, then with the addresses that follow from those.
    write_tables();
    place(note, debug_abbrev);
    for (size_t index = 0; index < object_.sections.size(); ++index) {
      const Part part = part_of(object_.sections[index].kind);
      if (part != part_count) object_.sections[index].address = parts_[part].address + offsets_[index];
      if (object_.sections[index].has_code()) object_.code_sections.push_back(static_cast<int>(index));
    }
    write_tables();
    auto [abbrev, info, line] = describe_lines(object_, sources);
    parts_[debug_abbrev].bytes = std::move(abbrev);
    parts_[debug_info].bytes = std::move(info);
    parts_[debug_line].bytes = std::move(line);
    parts_[symtab].info = 1 + locals_.size();
    write_symbols(parts_[symtab], parts_[strtab], {locals_, exported_});
    for (const OutputSection& part : parts_) names_.push_back(add_string(parts_[shstrtab].bytes, part.name));
    place(debug_abbrev, part_count);
    return file_bytes();
  }

 private:
  void write_notes() {
    std::string& bytes = parts_[note].bytes;
    for (const OutputNote& each : object_.notes) {
      append_record(bytes, Elf64_Nhdr{static_cast<uint32_t>(each.owner.size() + 1),
                                      static_cast<uint32_t>(each.contents.size()), each.type});
      bytes.append(each.owner) += '\0';
      bytes.resize(align_up(bytes.size(), 4));
      bytes += each.contents;
      bytes.resize(align_up(bytes.size(), 4));
    }
  }

  void merge_sections() {
    offsets_.resize(object_.sections.size());
    for (size_t index = 0; index < object_.sections.size(); ++index) {
      const Section& section = object_.sections[index];
      if (section.kind == Section::Kind::dropped) continue;
      OutputSection& part = parts_[part_of(section.kind)];
      part.alignment = std::max(part.alignment, section.alignment);
      offsets_[index] = align_up(part.bytes.size(), section.alignment);
      part.bytes.resize(offsets_[index]);
      part.bytes += section.bytes;
    }
  }

  bool is_present(Part part) const { return part == text || !parts_[part].bytes.empty(); }
  size_t segment_count() const { return is_present(note) ? 7 : 6; }

  void place(Part first, Part last) {
    if (first == note) end_ = sizeof(Elf64_Ehdr) + segment_count() * sizeof(Elf64_Phdr);
    uint64_t shift = 0;  // Addresses lie this far beyond file offsets.
    for (Part each = first; each != last; each = static_cast<Part>(each + 1)) {
      OutputSection& part = parts_[each];
      if (each == text || each == dynamic) shift += page_size;
      if (!is_present(each)) {
        part.offset = end_;
        part.address = end_ + shift;
        continue;
      }
      shift = align_up(shift, each == text ? part.alignment : 1);
      const uint64_t address = align_up(end_ + shift, part.alignment);
      part.index = ++section_count_;
      part.offset = address - shift;
      part.address = (part.flags & SHF_ALLOC) != 0 ? address : 0;
      if (each != bss) end_ = part.offset + part.bytes.size();
    }
  }

  void write_symbols(OutputSection& table, OutputSection& names,
                     std::initializer_list<std::span<const Symbol* const>> groups) {
    table.bytes.assign(sizeof(Elf64_Sym), '\0');
    names.bytes.assign(1, '\0');
    for (const auto group : groups) {
      for (const Symbol* symbol : group) {
        const OutputSection& part = parts_[part_of(object_.sections[symbol->value.section].kind)];
        Elf64_Sym entry{add_string(names.bytes, symbol->name),
                        0,
                        symbol->visibility,
                        static_cast<uint16_t>(part.index != 0 ? part.index : uint32_t{SHN_ABS}),
                        object_.address_of(symbol->value),
                        symbol->size};
        entry.setBindingAndType(group.data() == exported_.data() ? symbol->binding : uint8_t{STB_LOCAL}, symbol->type);
        append_record(table.bytes, entry);
      }
    }
  }

  /// With one bucket, the table is a chain through all the symbols and needs no hash function.
  void write_hash() {
    std::string& bytes = parts_[hash].bytes;
    bytes.clear();
    for (const size_t word : {size_t{1}, exported_.size() + 1, exported_.size(), size_t{0}}) append(bytes, word, 4);
    for (size_t before = 0; before < exported_.size(); ++before) append(bytes, before, 4);
  }

  void add_load_time_relocation(uint64_t place, uint64_t address) {
    append_record(parts_[rela].bytes, Elf64_Rela{place, R_AMDGPU_RELATIVE64, static_cast<int64_t>(address)});
  }

  /// The address of the entry of the global offset table that holds `address`.
  uint64_t got_entry(const Value& address) {
    const auto [entry, is_new] = got_offsets_.try_emplace({address.section, address.number}, parts_[got].bytes.size());
    if (is_new) {
      add_load_time_relocation(parts_[got].address + entry->second, object_.address_of(address));
      append(parts_[got].bytes, 0, 8);
    }
    return parts_[got].address + entry->second;
  }

  void relocate(const Relocation& relocation) {
    const Section& section = object_.sections[relocation.section];
    if (section.kind == Section::Kind::dropped) return;
    const uint64_t place = section.address + relocation.offset;
    const Specifier specifier = relocation.target.specifier;
    uint64_t value = object_.address_of(relocation.target) - place;
    if (specifier == Specifier::abs64) {
      add_load_time_relocation(place, object_.address_of(relocation.target));
      value = 0;
    } else if (specifier == Specifier::got32_lo || specifier == Specifier::got32_hi) {
      const int64_t addend = relocation.target.number - relocation.target.base;
      value = got_entry({.number = relocation.target.base, .section = relocation.target.section}) + addend - place;
    }
    if (specifier == Specifier::rel32_hi || specifier == Specifier::got32_hi) value >>= 32;
    std::memcpy(&parts_[part_of(section.kind)].bytes[offsets_[relocation.section] + relocation.offset], &value,
                size_of(specifier));
  }

  void write_tables() {
    parts_[rela].bytes.clear();
    parts_[got].bytes.clear();
    got_offsets_.clear();
    for (const Relocation& relocation : object_.relocations) relocate(relocation);
    write_symbols(parts_[dynsym], parts_[dynstr], {exported_});
    parts_[dynsym].info = 1;
    write_hash();

    std::string& bytes = parts_[dynamic].bytes;
    bytes.clear();
    const auto add = [&](int64_t tag, uint64_t value) { append_record(bytes, Elf64_Dyn{tag, {value}}); };
    if (is_present(rela)) {
      add(DT_RELA, parts_[rela].address);
      add(DT_RELASZ, parts_[rela].bytes.size());
      add(DT_RELAENT, sizeof(Elf64_Rela));
    }
    add(DT_SYMTAB, parts_[dynsym].address);
    add(DT_SYMENT, sizeof(Elf64_Sym));
    add(DT_STRTAB, parts_[dynstr].address);
    add(DT_STRSZ, parts_[dynstr].bytes.size());
    add(DT_HASH, parts_[hash].address);
    add(DT_NULL, 0);
  }

  Elf64_Phdr segment(uint32_t type, uint32_t flags, Part first, Part last, uint64_t alignment) const {
    const OutputSection& start = parts_[first];
    const auto end = [&](Part part) { return parts_[part].address + parts_[part].bytes.size() - start.address; };
    return {type,      flags,    start.offset, start.address, start.address, end(last == bss ? data : last),
            end(last), alignment};
  }

  std::string headers(uint64_t section_table) const {
    Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT, ELFOSABI_AMDGPU_HSA,
                       static_cast<uint8_t>(object_.version - object::first_abi_version)},
                      ET_DYN,
                      EM_AMDGPU,
                      EV_CURRENT,
                      0,
                      sizeof(Elf64_Ehdr),
                      section_table,
                      header_flags(object_.target),
                      sizeof(Elf64_Ehdr),
                      sizeof(Elf64_Phdr),
                      static_cast<uint16_t>(segment_count()),
                      sizeof(Elf64_Shdr),
                      static_cast<uint16_t>(section_count_ + 1),
                      static_cast<uint16_t>(parts_[shstrtab].index)};
    std::string bytes;
    append_record(bytes, header);
    const uint64_t table = segment_count() * sizeof(Elf64_Phdr);
    const uint64_t read_only = parts_[rodata].offset + parts_[rodata].bytes.size();
    append_record(bytes, Elf64_Phdr{PT_PHDR, PF_R, sizeof header, sizeof header, sizeof header, table, table, 8});
    append_record(bytes, Elf64_Phdr{PT_LOAD, PF_R, 0, 0, 0, read_only, read_only, page_size});
    append_record(bytes, segment(PT_LOAD, PF_R | PF_X, text, text, page_size));
    append_record(bytes, segment(PT_LOAD, PF_R | PF_W, dynamic, bss, page_size));
    append_record(bytes, segment(PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, 8));
    append_record(bytes, Elf64_Phdr{PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 0});
    if (is_present(note)) append_record(bytes, segment(PT_NOTE, PF_R, note, note, 4));
    return bytes;
  }

  std::vector<std::byte> file_bytes() {
    for (const auto& [from, to] :
         {std::pair{dynsym, dynstr}, {hash, dynsym}, {rela, dynsym}, {dynamic, dynstr}, {symtab, strtab}}) {
      parts_[from].link = parts_[to].index;
    }
    const uint64_t table = align_up(end_, 8);
    std::vector<std::byte> file(table + (section_count_ + 1) * sizeof(Elf64_Shdr));
    const std::string start = headers(table);
    std::memcpy(file.data(), start.data(), start.size());
    for (size_t each = 0; each < parts_.size(); ++each) {
      const OutputSection& part = parts_[each];
      if (part.index == 0) continue;
      if (each != bss) std::memcpy(&file[part.offset], part.bytes.data(), part.bytes.size());
      const Elf64_Shdr header{names_[each],      part.type, part.flags, part.address,   part.offset,
                              part.bytes.size(), part.link, part.info,  part.alignment, part.entry_size};
      std::memcpy(&file[table + part.index * sizeof header], &header, sizeof header);
    }
    return file;
  }

  Object& object_;
  std::vector<const Symbol*> locals_;
  std::vector<const Symbol*> exported_;
  std::vector<uint64_t> offsets_;  ///< where each of the object's sections starts in its part
  std::vector<uint32_t> names_;
  std::map<std::pair<int, int64_t>, uint64_t> got_offsets_;
  uint64_t end_ = 0;
  uint32_t section_count_ = 0;
  std::array<OutputSection, part_count> parts_{{
      {".note", SHT_NOTE, SHF_ALLOC, 4},
      {".dynsym", SHT_DYNSYM, SHF_ALLOC, 8, sizeof(Elf64_Sym)},
      {".hash", SHT_HASH, SHF_ALLOC, 4, 4},
      {".dynstr", SHT_STRTAB, SHF_ALLOC, 1},
      {".rela.dyn", SHT_RELA, SHF_ALLOC, 8, sizeof(Elf64_Rela)},
      {".rodata", SHT_PROGBITS, SHF_ALLOC, 1},
      {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 4},
      {".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, 8, sizeof(Elf64_Dyn)},
      {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 8},
      {".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 1},
      {".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, 1},
      {".debug_abbrev", SHT_PROGBITS, 0, 1},
      {".debug_info", SHT_PROGBITS, 0, 1},
      {".debug_line", SHT_PROGBITS, 0, 1},
      {".symtab", SHT_SYMTAB, 0, 8, sizeof(Elf64_Sym)},
      {".strtab", SHT_STRTAB, 0, 1},
      {".shstrtab", SHT_STRTAB, 0, 1},
  }};
};

}  // namespace

std::vector<std::byte> link(Object& object, const Symbols& symbols, const Sources& sources) {
  return ElfWriter(object, symbols).write(sources);
}

}  // namespace gcnkit::as
