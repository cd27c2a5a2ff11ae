#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/sweep.hpp"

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

/// Reads the kind from what follows a section's name: "ax",@progbits or #alloc,#execinstr.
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

void section(Sweep& sweep, Cursor& cursor) {
  const char* start = cursor.position();
  if (cursor.peek() != '"') cursor.at = std::find(start, cursor.end, ',');
  const std::string_view name = start == cursor.at ? cursor.name() : trim({start, cursor.at});
  sweep.sections.select(name, parse_kind(cursor));
}

void push_section(Sweep& sweep, Cursor& cursor) {
  sweep.sections.push();
  section(sweep, cursor);
}

}  // namespace

constexpr Directives section_directives = {
    {".text", [](Sweep& sweep, Cursor&) { sweep.sections.select(".text"); }},
    {".hsatext", [](Sweep& sweep, Cursor&) { sweep.sections.select(".text"); }},
    {".rodata", [](Sweep& sweep, Cursor&) { sweep.sections.select(".rodata"); }},
    {".data", [](Sweep& sweep, Cursor&) { sweep.sections.select(".data"); }},
    {".bss", [](Sweep& sweep, Cursor&) { sweep.sections.select(".bss"); }},
    {".section", section},
    {".pushsection", push_section},
    {".popsection", [](Sweep& sweep, Cursor&) { sweep.sections.pop(); }},
    {".previous", [](Sweep& sweep, Cursor&) { sweep.sections.select_previous(); }},
};

void Sections::select(std::string_view name, std::optional<Section::Kind> kind) {
  std::vector<Section>& all = sweep_.object.sections;
  const auto [entry, is_new] = indices_.emplace(name, all.size());
  if (is_new) {
    sweep_.memory.add(cost::definition + cost::name_byte * name.size());
    all.push_back({entry->first, kind.value_or(kind_by_name(name))});
    std::vector<Section::Kind>& kinds = sweep_.session.section_kinds;
    kinds.resize(std::max(kinds.size(), all.size()));
    kinds[entry->second] = all.back().kind;
  }
  choice_ = {.current = entry->second, .previous = choice_.current};
}

void Sections::push() {
  sweep_.memory.add(2 * sizeof choice_);
  stack_.push_back(choice_);
}

void Sections::pop() {
  if (stack_.empty()) fail(nullptr, "there is no .pushsection before this");
  choice_ = stack_.back();
  stack_.pop_back();
}

void Sections::within(std::string_view name, const std::function<void()>& action) {
  const Choice saved = choice_;
  select(name);
  attempt(sweep_, action);
  choice_ = saved;
}

void Sections::add_relocation(uint32_t offset, const Value& target, const char* at) {
  // A later section does not exist yet, but the previous sweep has seen it.
  const std::vector<Section::Kind>& kinds = sweep_.session.section_kinds;
  if (std::cmp_less(target.section, kinds.size()) && kinds[target.section] == Section::Kind::dropped) {
    fail(at, "this address lies in a section that is not loaded; give that the flag \"a\"");
  }
  sweep_.memory.add(cost::relocation);
  sweep_.object.relocations.push_back({index(), offset, target});
}

void Sections::grow(uint64_t size) {
  if (const uint64_t most = sweep_.session.limits.object_bytes; size > most - total_bytes_) {
    give_up(nullptr, fmt::format("the code object would be larger than {} MiB", most >> 20));
  }
  total_bytes_ += size;
  sweep_.memory.add(cost::object_byte * size);
}

void Sections::raise_alignment(Section& section, uint64_t alignment) {
  if (alignment <= section.alignment) return;
  // The linker may have to pad before any section but the first.
  if (&section != sweep_.object.sections.data()) grow(alignment - section.alignment);
  section.alignment = alignment;
}

}  // namespace gcnkit::as
