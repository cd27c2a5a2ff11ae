#include <gcnkit/disassemble.hpp>

#include <algorithm>
#include <bit>
#include <set>

#include <gcnkit/error.hpp>

#include "asm/disassembler/descriptor_text.hpp"
#include "asm/disassembler/distances.hpp"
#include "asm/disassembler/listing.hpp"
#include "asm/disassembler/short_header.hpp"
#include "asm/object/elf_reader.hpp"
#include "asm/object/format.hpp"
#include "asm/object/metadata.hpp"

namespace gcnkit {
namespace {

using dis::Extent;
using dis::Text;
using object::kernel_alignment;

/// The estimate includes the entries in the code object and in the tables of names here.
constexpr uint64_t bytes_per_symbol = 320, bytes_per_block = 64;

/// The text is built in memory, and is some ten times as long.
void check_size(uint64_t bytes) {
  constexpr uint64_t most = 64 << 20;
  if (bytes > most) {
    throw Error(ErrorCode::limit, fmt::format("cannot disassemble {} bytes: the limit is {} MiB", bytes, most >> 20));
  }
}

Extent extent_of(const SectionInfo& section) { return {section.address, section.address + section.size}; }

std::string spelt(const std::string& name) {
  if (dis::is_plain(name)) return name;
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
    if (options_.short_form) find_short_kernels(memory);
    mark_symbols();
    mark_descriptors();
    mark_relocations();
    keeps_distances_ =
        dis::write_distances_as_labels(listing_, object_, options_.short_form ? &reach_ : nullptr, budget_);
    text_ << ".amdgcn_target \"" << object::with_triple(object_.target().id()) << "\"\n";
    text_ << ".amdhsa_code_object_version " << object_.version() << '\n';
    const std::string yaml = options_.short_form ? write_short_form() : write_llvm_form();
    if (!yaml.empty()) text_ << "\n.amdgpu_metadata\n" << yaml << ".end_amdgpu_metadata\n";
    return std::move(listing_).finish();
  }

 private:
  struct ShortKernel {
    const KernelInfo& info;
    Extent code;
    dis::KernelSurvey survey;
  };

  bool is_loaded(uint64_t address) const { return object::section_at(object_.sections(), address) != nullptr; }

  static std::string code_label(const KernelInfo& kernel) {
    return object::kernel_of(kernel.symbol).value_or(kernel.name);
  }

  /// A kernel without a size reaches up to the next function or data that has one, or else to the next kernel.
  Extent code_of(const KernelInfo& kernel) const {
    const uint64_t entry = kernel.entry_address;
    Extent code{entry, extent_of(*object::section_at(object_.sections(), entry)).end};
    if (const auto next = entries_.upper_bound(entry); next != entries_.end()) code.end = std::min(code.end, *next);
    const std::span symbols = object_.symbols();
    for (auto each = std::ranges::lower_bound(symbols, entry, {}, &SymbolInfo::address);
         each != symbols.end() && each->address < code.end; ++each) {
      if (each->size == 0) continue;
      code.end = each->address != entry ? each->address : entry + std::min(each->size, code.end - entry);
      break;
    }
    return code;
  }

  void find_short_kernels(Claim& memory) {
    for (const KernelInfo& kernel : object_.kernels()) {
      const char* obstacle = kernel.catalyst ? "takes its arguments as Catalyst gave them"
                             : !entries_.insert(kernel.entry_address).second ? "shares its entry with another"
                                                                             : nullptr;
      if (obstacle == nullptr) continue;
      throw Error(ErrorCode::unsupported, fmt::format("{} has no short form: kernel '{}' {}", object_.name(),
                                                      dis::printable(kernel.name), obstacle));
    }
    for (const KernelInfo& kernel : object_.kernels()) {
      const ShortKernel& added =
          short_kernels_.emplace(kernel.entry_address, ShortKernel{kernel, code_of(kernel), {object_, kernel, budget_}})
              .first->second;
      memory.add(sizeof added + bytes_per_block * (added.survey.blocks.size() + added.survey.argument_loads.size()));
      reach_.blocks.insert(added.survey.blocks.begin(), added.survey.blocks.end());
      reach_.jump_targets.insert(added.survey.jump_targets.begin(), added.survey.jump_targets.end());
      listing_.add_kernel(added.code);
      dis::name_argument_loads(listing_, *object_.target().processor, kernel, added.survey, added.code);
    }
  }

  void define(const SymbolInfo& symbol) {
    const std::string name = spelt(symbol.name);
    const auto kernel = short_kernels_.find(symbol.address);
    if (kernel != short_kernels_.end() && code_label(kernel->second.info) == symbol.name) {
      if (dis::is_plain(name)) listing_.mark(symbol.address).label = name;  // .kernel defines it
      return;
    }
    const bool is_function = symbol.kind == SymbolInfo::Kind::function;
    std::string lines = is_function ? "\n" : "";
    if (symbol.global) lines += fmt::format(".globl {}\n", name);
    if (symbol.kind != SymbolInfo::Kind::label) {
      lines += fmt::format(".type {},@{}\n", name, is_function ? "function" : "object");
    }
    // An edit would make a function's size wrong.
    if (symbol.size != 0 && !(is_function && options_.short_form)) {
      lines += fmt::format(".size {}, {}\n", name, symbol.size);
    }
    dis::Listing::Mark& mark = listing_.define(symbol.address, name, lines);
    mark.is_shared |= !lines.empty();
    mark.is_code |= is_function && !mark.label.empty();
    mark.is_data |= options_.short_form && symbol.kind == SymbolInfo::Kind::object;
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
      if (options_.short_form) {
        descriptors_.insert(kernel.descriptor_address);
        listing_.mark(kernel.descriptor_address).label = spelt(object::descriptor_symbol(code_label(kernel)));
        continue;
      }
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
      listing_.mark(relocation.address).is_shared = true;
    }
  }

  static bool is_written(const SectionInfo& section) {
    return section.size != 0 && section.name != ".relro_padding";  // the linker's own
  }

  void select(const SectionInfo& section) {
    text_ << "\n.section " << spelt(section.name) << ",\"a" << (section.executable ? "x" : "")
          << (section.writable ? "w" : "") << "\"," << (section.zeroed ? "@nobits" : "@progbits") << '\n';
  }

  void open(const SectionInfo& section) {
    select(section);
    // Constants lie at the same distance from the code that refers to them if they keep their place in 256 bytes.
    const bool keeps_place = keeps_distances_ && !section.executable && !section.writable;
    text_ << ".p2align " << std::countr_zero(std::max<uint64_t>(section.alignment, keeps_place ? kernel_alignment : 1))
          << '\n';
    if (keeps_place && section.address % kernel_alignment != 0) {
      text_ << "  .zero " << section.address % kernel_alignment << '\n';
    }
  }

  void write_code(Extent code) { listing_.write_code(code, options_.source_lines ? &object_ : nullptr); }

  /// These two return the metadata that is left to write.
  std::string write_llvm_form() {
    for (const bool executable : {true, false}) {
      for (const SectionInfo& section : object_.sections()) {
        if (section.executable != executable || !is_written(section)) continue;
        open(section);
        executable ? write_code(extent_of(section)) : listing_.write_data(extent_of(section));
      }
    }
    return object_.metadata_text();
  }

  /// The assembler appends each descriptor to .rodata as its kernel ends. So the constants before the first descriptor
  /// come before the code, and the others after it, which mostly leaves them all where they were.
  std::string write_short_form() {
    object::UnderivedMetadata metadata = object::underived_metadata(object_.notes());
    const auto has_descriptors = [&](const SectionInfo& section) {
      const auto first = descriptors_.lower_bound(section.address);
      return first != descriptors_.end() && extent_of(section).contains(*first);
    };
    for (const SectionInfo& section : object_.sections()) {
      if (!has_descriptors(section) || section.executable) continue;
      const Extent head{section.address, *descriptors_.lower_bound(section.address)};
      if (keeps_distances_ || head.first != head.end) open(section);
      listing_.write_data(head);
    }
    for (const SectionInfo& section : object_.sections()) {
      if (section.executable && is_written(section)) write_short_code(section, metadata);
    }
    for (const SectionInfo& section : object_.sections()) {
      if (section.executable || !is_written(section)) continue;
      if (has_descriptors(section)) {
        write_data_after_descriptors(section);
      } else {
        open(section);
        listing_.write_data(extent_of(section));
      }
    }
    return std::move(metadata.yaml);
  }

  void write_short_code(const SectionInfo& section, object::UnderivedMetadata& metadata) {
    if (section.name == ".text" && section.alignment <= kernel_alignment && short_kernels_.contains(section.address)) {
      text_ << "\n.text\n";
    } else {
      open(section);
    }
    Extent rest = extent_of(section);
    for (auto each = short_kernels_.lower_bound(rest.first); each != short_kernels_.lower_bound(rest.end); ++each) {
      const auto& [kernel, code, survey] = each->second;
      write_code({rest.first, code.first});
      text_ << "\n.kernel " << spelt(code_label(kernel)) << '\n';
      dis::write_short_header(text_, object_.target(), kernel, survey, std::move(metadata.keys[kernel.symbol]));
      write_code(code);
      text_ << ".end_kernel\n";
      rest.first = code.end;
    }
    write_code(rest);
  }

  void write_data_after_descriptors(const SectionInfo& section) {
    const uint64_t end = extent_of(section).end;
    bool is_selected = false;
    for (auto each = descriptors_.lower_bound(section.address); each != descriptors_.lower_bound(end); ++each) {
      const auto next = std::next(each);
      const Extent data{*each + sizeof(KernelDescriptor), next == descriptors_.end() ? end : std::min(*next, end)};
      if (data.first >= data.end) continue;
      if (!std::exchange(is_selected, true)) select(section);
      const uint64_t alignment = std::max<uint64_t>(section.alignment, 1);
      text_ << ".p2align " << std::countr_zero(alignment) << '\n';
      if (data.first % alignment != 0) text_ << "  .zero " << data.first % alignment << '\n';
      listing_.write_data(data);
    }
  }

  const CodeObject& object_;
  const DisassembleOptions& options_;
  Budget budget_;
  dis::Listing listing_;
  Text& text_ = listing_.text();
  bool keeps_distances_ = false;  ///< The code may refer to other sections.

  // The rest are empty unless the short form is asked for.
  std::map<uint64_t, ShortKernel> short_kernels_;
  std::set<uint64_t> entries_, descriptors_;
  dis::Reach reach_;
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
  if (options.short_form) throw Error("the short form needs a code object: bare code has no kernels");
  check_size(code.size());
  Budget budget;
  const Claim memory(budget, code.size());
  dis::Listing listing(*target.processor, code, options, budget);
  listing.find_labels({0, code.size()});
  listing.write_code({0, code.size()}, nullptr);
  return std::move(listing).finish();
}

}  // namespace gcnkit
