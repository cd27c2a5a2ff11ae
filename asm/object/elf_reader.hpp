#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/support/budget.hpp"

namespace gcnkit::object {

/// What a code object's ELF says, checked. The spans point into the file's bytes.
struct Elf {
  Target target;
  unsigned version = 0;
  std::vector<std::byte> image;
  std::vector<RelocationInfo> relocations;
  /// Symbols that relocations name and that nothing defines.
  std::vector<std::string> undefined;
  std::vector<SectionInfo> sections;
  std::vector<SymbolInfo> symbols;
  std::vector<Note> notes;
  std::map<std::string, std::span<const std::byte>> debug_sections;
};

/// Throws Error with the cause alone. Tables may share their entries and names, so the file's size does not bound
/// what is read from it: `memory` does.
Elf read_elf(std::span<const std::byte> bytes, Claim& memory);

/// The one of some sections, sorted by address, that holds an address; null if none does.
const SectionInfo* section_at(std::span<const SectionInfo> sections, uint64_t address);

}  // namespace gcnkit::object
