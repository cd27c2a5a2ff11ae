// Directives for sections, symbols and stated line information.
#include <algorithm>
#include <bit>

#include <fmt/format.h>
#include <llvm/BinaryFormat/ELF.h>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {
namespace {

namespace elf = llvm::ELF;

Section::Kind kind_by_name(std::string_view name) {
  const auto is = [&](std::string_view stem) {
    return name.starts_with(stem) && (name.size() == stem.size() || name[stem.size()] == '.');
  };
  if (is(".text") || is(".hsatext")) return Section::Kind::text;
  if (is(".rodata")) return Section::Kind::rodata;
  if (is(".data")) return Section::Kind::data;
  return is(".bss") ? Section::Kind::bss : Section::Kind::dropped;
}

/// From what follows a section's name: "ax",@progbits or #alloc,#execinstr.
std::optional<Section::Kind> parse_kind(Cursor& cursor) {
  if (!cursor.accept(',')) return std::nullopt;
  std::string flags = cursor.peek() == '"' ? cursor.string() : "";
  const std::string rest = lower_case(cursor.rest());
  for (const auto& [word, flag] : {std::pair{"#alloc", 'a'}, {"#execinstr", 'x'}, {"#write", 'w'}}) {
    if (rest.find(word) != std::string::npos) flags += flag;
  }
  const auto has = [&](char flag) { return flags.find(flag) != std::string::npos; };
  if (!has('a')) return std::nullopt;
  if (rest.find("nobits") != std::string::npos) return Section::Kind::bss;
  return has('x') ? Section::Kind::text : has('w') ? Section::Kind::data : Section::Kind::rodata;
}

void section(Pass& pass, Cursor& cursor) {
  const char* start = cursor.position();
  if (cursor.peek() != '"') cursor.at = std::find(start, cursor.end, ',');
  const std::string_view name = start == cursor.at ? cursor.name() : trim({start, cursor.at});
  switch_section(pass, name, parse_kind(cursor));
}

void push_section(Pass& pass, Cursor& cursor) {
  pass.section_stack.emplace_back(pass.section_index, pass.previous_section);
  section(pass, cursor);
}

void pop_section(Pass& pass, Cursor&) {
  if (pass.section_stack.empty()) fail(nullptr, "there is no .pushsection before this");
  std::tie(pass.section_index, pass.previous_section) = pass.section_stack.back();
  pass.section_stack.pop_back();
}

template <uint8_t Symbol::* field, uint8_t value>
void mark(Pass& pass, Cursor& cursor) {
  do {
    pass.symbols.find(cursor.name()).*field = value;
  } while (cursor.accept(','));
}

void type(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.find(cursor.name());
  cursor.accept(',');
  const char* at = cursor.position();
  const std::string text = lower_case(cursor.rest());
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (!has("func") && !has("object") && !has("notype")) fail(at, "expected @function, @object or @notype");
  symbol.type = has("func") ? elf::STT_FUNC : has("object") ? elf::STT_OBJECT : elf::STT_NOTYPE;
}

void size(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.find(cursor.name());
  cursor.expect(',');
  symbol.size = integer(pass, cursor, 0, INT64_MAX, "a size");
}

void set(Pass& pass, Cursor& cursor) {
  const std::string_view name = cursor.name();
  cursor.expect(',');
  assign(pass, name, cursor);
}

void set_once(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.global(cursor.name());
  cursor.expect(',');
  declare(pass, symbol, evaluate(pass, cursor), nullptr);
}

/// ", SIZE[, ALIGNMENT]"
std::pair<uint64_t, uint64_t> parse_extent(Pass& pass, Cursor& cursor, int64_t limit, uint64_t alignment) {
  cursor.expect(',');
  const uint64_t bytes = integer(pass, cursor, 0, limit, "a size");
  if (cursor.accept(',')) alignment = integer(pass, cursor, 1, 1 << 16, "an alignment");
  if (!std::has_single_bit(alignment)) fail(nullptr, "an alignment must be a power of 2");
  return {bytes, alignment};
}

template <bool is_global>
void common(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.global(cursor.name());
  const auto [bytes, alignment] = parse_extent(pass, cursor, max_object_bytes, 1);
  const std::pair saved{pass.section_index, pass.previous_section};
  switch_section(pass, ".bss");
  align(pass, alignment);
  define_label(pass, symbol, nullptr);
  grow(pass, bytes);
  pass.section().bytes.append(bytes, '\0');
  std::tie(pass.section_index, pass.previous_section) = saved;
  symbol.type = elf::STT_OBJECT;
  symbol.size = bytes;
  if (is_global) symbol.binding = elf::STB_GLOBAL;
}

void shared_lds(Pass& pass, Cursor& cursor) {
  Symbol& symbol = pass.symbols.global(cursor.name());
  const auto [bytes, alignment] = parse_extent(pass, cursor, pass.processor().max_lds_bytes(), 4);
  const int64_t offset = (pass.shared_lds_bytes + alignment - 1) & -alignment;
  if (offset + bytes > pass.processor().max_lds_bytes()) fail(nullptr, "this does not fit in LDS");
  declare(pass, symbol, {.number = offset}, nullptr);
  pass.shared_lds_bytes = offset + bytes;
}

/// .file "NAME", or .file NUMBER ["DIRECTORY"] "NAME" with a checksum that is not needed.
void file(Pass& pass, Cursor& cursor) {
  if (cursor.peek() != '"') {
    const int64_t number = present_integer(pass, cursor, 0, INT32_MAX, "a file's number");
    if (cursor.accept(',')) return static_cast<void>(cursor.rest());  // the gcnc dialect's, which no .loc uses
    std::string name = cursor.string();
    if (cursor.peek() == '"') {
      const std::filesystem::path directory = std::exchange(name, cursor.string());
      std::error_code ignored;
      if (!std::filesystem::equivalent(directory, ".", ignored)) name = directory / name;
    }
    pass.stated_files[number] = pass.session.sources.mention(name);
  }
  cursor.rest();
}

void location(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  const auto file = pass.stated_files.find(present_integer(pass, cursor));
  if (file == pass.stated_files.end()) fail(at, "no .file has this number");
  const auto line = static_cast<uint32_t>(present_integer(pass, cursor, 0, UINT32_MAX, "a line"));
  // Line 0 is code with no line of its own, which is best counted to the line before it.
  if (line != 0)
    pass.section().stated_rows.push_back({static_cast<uint32_t>(pass.here().number), {file->second, line}});
  cursor.rest();
}

void ignore(Pass&, Cursor& cursor) { cursor.rest(); }

constexpr Directive section_table[] = {
    {".text", [](Pass& pass, Cursor&) { switch_section(pass, ".text"); }},
    {".hsatext", [](Pass& pass, Cursor&) { switch_section(pass, ".text"); }},
    {".rodata", [](Pass& pass, Cursor&) { switch_section(pass, ".rodata"); }},
    {".data", [](Pass& pass, Cursor&) { switch_section(pass, ".data"); }},
    {".bss", [](Pass& pass, Cursor&) { switch_section(pass, ".bss"); }},
    {".section", section},
    {".pushsection", push_section},
    {".popsection", pop_section},
    {".previous", [](Pass& pass, Cursor&) { std::swap(pass.section_index, pass.previous_section); }},
    {".globl", mark<&Symbol::binding, elf::STB_GLOBAL>},
    {".global", mark<&Symbol::binding, elf::STB_GLOBAL>},
    {".weak", mark<&Symbol::binding, elf::STB_WEAK>},
    {".local", mark<&Symbol::binding, elf::STB_LOCAL>},
    {".hidden", mark<&Symbol::visibility, elf::STV_HIDDEN>},
    {".internal", mark<&Symbol::visibility, elf::STV_INTERNAL>},
    {".protected", mark<&Symbol::visibility, elf::STV_PROTECTED>},
    {".type", type},
    {".size", size},
    {".set", set},
    {".equ", set},
    {".equiv", set_once},
    {".comm", common<true>},
    {".lcomm", common<false>},
    {".amdgpu_lds", shared_lds},
    {".file", file},
    {".loc", location},
    {".ident", ignore},
    {".addrsig", ignore},
    {".addrsig_sym", ignore},
    {".extern", ignore},
    {".cg_profile", ignore},
};

}  // namespace

std::span<const Directive> section_directives() { return section_table; }

void switch_section(Pass& pass, std::string_view name, std::optional<Section::Kind> kind) {
  const auto [entry, is_new] = pass.section_indices.emplace(name, pass.object.sections.size());
  if (is_new) {
    pass.object.sections.push_back({entry->first, kind.value_or(kind_by_name(name))});
    std::vector<Section::Kind>& kinds = pass.session.section_kinds;
    kinds.resize(std::max(kinds.size(), pass.object.sections.size()));
    kinds[entry->second] = pass.object.sections.back().kind;
  }
  pass.previous_section = std::exchange(pass.section_index, entry->second);
}

void add_relocation(Pass& pass, uint32_t offset, const Value& target, const char* at) {
  // A later section does not exist yet, but the previous pass has seen it.
  const std::vector<Section::Kind>& kinds = pass.session.section_kinds;
  if (std::cmp_less(target.section, kinds.size()) && kinds[target.section] == Section::Kind::dropped) {
    fail(at, "this address lies in a section that is not loaded; give that the flag \"a\"");
  }
  pass.object.relocations.push_back({pass.section_index, offset, target});
}

void grow(Pass& pass, uint64_t size) {
  if (size > max_object_bytes - pass.object_bytes) {
    throw Mistake{nullptr, fmt::format("the code object would be larger than {} MiB", max_object_bytes >> 20), true};
  }
  pass.object_bytes += size;
}

}  // namespace gcnkit::as
