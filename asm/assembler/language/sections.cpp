// Sections: choosing one, and what is added to it.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {
namespace {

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
  pass.memory.add(2 * sizeof pass.section_stack.back());
  pass.section_stack.emplace_back(pass.section_index, pass.previous_section);
  section(pass, cursor);
}

void pop_section(Pass& pass, Cursor&) {
  if (pass.section_stack.empty()) fail(nullptr, "there is no .pushsection before this");
  std::tie(pass.section_index, pass.previous_section) = pass.section_stack.back();
  pass.section_stack.pop_back();
}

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
};

}  // namespace

Directives section_directives() { return section_table; }

void switch_section(Pass& pass, std::string_view name, std::optional<Section::Kind> kind) {
  const auto [entry, is_new] = pass.section_indices.emplace(name, pass.object.sections.size());
  if (is_new) {
    pass.memory.add(cost::definition + cost::name_byte * name.size());
    pass.object.sections.push_back({entry->first, kind.value_or(kind_by_name(name))});
    std::vector<Section::Kind>& kinds = pass.session.section_kinds;
    kinds.resize(std::max(kinds.size(), pass.object.sections.size()));
    kinds[entry->second] = pass.object.sections.back().kind;
  }
  pass.previous_section = std::exchange(pass.section_index, entry->second);
}

void in_section(Pass& pass, std::string_view name, const std::function<void()>& action) {
  const std::pair saved{pass.section_index, pass.previous_section};
  switch_section(pass, name);
  attempt(pass, action);
  std::tie(pass.section_index, pass.previous_section) = saved;
}

void add_relocation(Pass& pass, uint32_t offset, const Value& target, const char* at) {
  // A later section does not exist yet, but the previous pass has seen it.
  const std::vector<Section::Kind>& kinds = pass.session.section_kinds;
  if (std::cmp_less(target.section, kinds.size()) && kinds[target.section] == Section::Kind::dropped) {
    fail(at, "this address lies in a section that is not loaded; give that the flag \"a\"");
  }
  pass.memory.add(cost::relocation);
  pass.object.relocations.push_back({pass.section_index, offset, target});
}

void grow(Pass& pass, uint64_t size) {
  if (const uint64_t most = pass.session.limits.object_bytes; size > most - pass.object_bytes) {
    give_up(nullptr, fmt::format("the code object would be larger than {} MiB", most >> 20));
  }
  pass.object_bytes += size;
  pass.memory.add(cost::object_byte * size);
}

void raise_alignment(Pass& pass, Section& section, uint64_t alignment) {
  if (alignment <= section.alignment) return;
  // The linker may have to pad before any section but the first.
  if (&section != pass.object.sections.data()) grow(pass, alignment - section.alignment);
  section.alignment = alignment;
}

}  // namespace gcnkit::as
