#include <gcnkit/disassemble.hpp>

#include <algorithm>
#include <bit>
#include <set>

#include <gcnkit/error.hpp>

#include "asm/assembler/text/cursor.hpp"
#include "asm/disassembler/descriptor_text.hpp"
#include "asm/disassembler/listing.hpp"
#include "asm/object/elf_reader.hpp"
#include "asm/object/format.hpp"

namespace gcnkit {
namespace {

using dis::Extent;
using dis::Text;
using object::kernel_alignment;

/// The estimate includes the entries in the code object and in the tables of names here.
constexpr uint64_t bytes_per_symbol = 320;

/// The text is built in memory, and is some ten times as long.
void check_size(uint64_t bytes) {
  constexpr uint64_t most = 64 << 20;
  if (bytes > most) {
    throw Error(ErrorCode::limit, fmt::format("cannot disassemble {} bytes: the limit is {} MiB", bytes, most >> 20));
  }
}

Extent extent_of(const SectionInfo& section) { return {section.address, section.address + section.size}; }

bool is_plain(std::string_view name) {
  return !name.empty() && as::starts_name(name.front()) && std::ranges::all_of(name, as::is_word_character);
}

std::string spelt(const std::string& name) {
  if (is_plain(name)) return name;
  std::string safe = dis::printable(name);
  std::ranges::replace(safe, '"', '?');
  return '"' + safe + '"';
}

class ObjectWriter {
 public:
  ObjectWriter(const CodeObject& object, const DisassembleOptions& options)
      : object_(object), options_(options), listing_(*object.target().processor, object.image(), options, budget_) {}

  std::string run() {
    Claim memory(budget_, object_.bytes().size() + object_.image().size());
    for (const SymbolInfo& symbol : object_.symbols()) memory.add(bytes_per_symbol + 4 * symbol.name.size());
    mark_symbols();
    mark_descriptors();
    mark_relocations();
    for (const SectionInfo& section : object_.sections()) {
      if (!section.executable) continue;
      keeps_distances_ |=
          listing_.find_labels(extent_of(section), [&](uint64_t address) { return is_loaded(address); });
    }
    text_ << ".amdgcn_target \"" << object::with_triple(object_.target().id()) << "\"\n";
    text_ << ".amdhsa_code_object_version " << object_.version() << '\n';
    for (const bool executable : {true, false}) {
      for (const SectionInfo& section : object_.sections()) {
        if (section.executable == executable && section.size != 0) write_section(section);
      }
    }
    if (const std::string yaml = object_.metadata_text(); !yaml.empty()) {
      text_ << "\n.amdgpu_metadata\n" << yaml << ".end_amdgpu_metadata\n";
    }
    return std::move(listing_).finish();
  }

 private:
  bool is_loaded(uint64_t address) const { return object::section_at(object_.sections(), address) != nullptr; }

  static std::string code_label(const KernelInfo& kernel) {
    return object::kernel_of(kernel.symbol).value_or(kernel.name);
  }

  void define(const SymbolInfo& symbol) {
    std::string lines;
    const std::string name = spelt(symbol.name);
    if (symbol.kind == SymbolInfo::Kind::function) lines += '\n';
    if (symbol.global) lines += fmt::format(".globl {}\n", name);
    if (symbol.kind != SymbolInfo::Kind::label) {
      lines += fmt::format(".type {},@{}\n", name, symbol.kind == SymbolInfo::Kind::function ? "function" : "object");
    }
    if (symbol.size != 0) lines += fmt::format(".size {}, {}\n", name, symbol.size);
    dis::Listing::Mark& mark = listing_.mark(symbol.address, lines + name + ":\n");
    if (mark.label.empty() && is_plain(symbol.name)) mark.label = name;
  }

  /// A name can be defined once, and local symbols often share theirs. Kernels have the first claim, then globals.
  void mark_symbols() {
    std::map<std::string, uint64_t> claims;
    for (const KernelInfo& kernel : object_.kernels()) {
      claims.emplace(code_label(kernel), kernel.entry_address);
      claims.emplace(kernel.symbol, -1);  // its block defines it
    }
    for (const SymbolInfo& symbol : object_.symbols()) {
      if (symbol.global) claims.emplace(symbol.name, symbol.address);
    }
    std::set<std::string> defined;
    for (const SymbolInfo& symbol : object_.symbols()) {
      if (symbol.name.empty() || (symbol.name.starts_with(".L") && !symbol.global)) continue;
      if (claims.emplace(symbol.name, symbol.address).first->second != symbol.address) continue;
      define(symbol);
      defined.insert(symbol.name);
    }
    for (const KernelInfo& kernel : object_.kernels()) {
      if (defined.contains(code_label(kernel))) continue;
      define({code_label(kernel), kernel.entry_address, 0, SymbolInfo::Kind::function, true});
    }
  }

  void mark_descriptors() {
    for (const KernelInfo& kernel : object_.kernels()) {
      Text block;
      dis::write_descriptor(block, object_, kernel, spelt(code_label(kernel)), budget_);
      if (kernel.catalyst && &kernel == object_.kernels().data()) dis::write_catalyst_abi(block, *kernel.catalyst);
      listing_.mark(kernel.descriptor_address, block.view()).covers = sizeof(KernelDescriptor);
    }
  }

  void mark_relocations() {
    for (const RelocationInfo& relocation : object_.relocations()) {
      if (relocation.part != RelocationInfo::Part::whole || !is_loaded(relocation.address)) continue;
      const std::string line = fmt::format("  .quad {}\n", listing_.label(relocation.address));
      listing_.mark(relocation.place, line).covers = sizeof(uint64_t);
    }
  }

  void write_section(const SectionInfo& section) {
    if (section.name == ".relro_padding") return;  // the linker's own
    text_ << "\n.section " << spelt(section.name) << ",\"a" << (section.executable ? "x" : "")
          << (section.writable ? "w" : "") << "\"," << (section.zeroed ? "@nobits" : "@progbits") << '\n';
    // Constants lie at the same distance from the code that refers to them if they keep their place in 256 bytes.
    const bool keeps_place = keeps_distances_ && !section.executable && !section.writable;
    text_ << ".p2align " << std::countr_zero(std::max<uint64_t>(section.alignment, keeps_place ? kernel_alignment : 1))
          << '\n';
    if (keeps_place && section.address % kernel_alignment != 0) {
      text_ << "  .zero " << section.address % kernel_alignment << '\n';
    }
    if (section.executable) {
      listing_.write_code(extent_of(section), options_.source_lines ? &object_ : nullptr);
    } else {
      listing_.write_data(extent_of(section));
    }
  }

  const CodeObject& object_;
  const DisassembleOptions& options_;
  Budget budget_;
  dis::Listing listing_;
  Text& text_ = listing_.text();
  bool keeps_distances_ = false;
};

}  // namespace

std::string disassemble(const CodeObject& object, const DisassembleOptions& options) {
  uint64_t bytes = 0;
  for (const SectionInfo& section : object.sections()) {
    bytes += section.zeroed && !section.executable ? 0 : section.size;
  }
  check_size(bytes);
  try {
    return ObjectWriter(object, options).run();
  } catch (const OverBudget& error) {
    throw Error(ErrorCode::limit, fmt::format("cannot disassemble {}: {}", object.name(), error.what()));
  }
}

std::string disassemble(std::span<const std::byte> code, const Target& target, const DisassembleOptions& options) {
  check_size(code.size());
  Budget budget;
  const Claim memory(budget, code.size());
  dis::Listing listing(*target.processor, code, options, budget);
  listing.find_labels({0, code.size()}, [](uint64_t) { return false; });
  listing.write_code({0, code.size()}, nullptr);
  return std::move(listing).finish();
}

}  // namespace gcnkit
