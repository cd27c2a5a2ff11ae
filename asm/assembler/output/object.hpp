// What a sweep over the source produces, before it is laid out as an ELF file.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "asm/assembler/language/symbols.hpp"
#include "asm/object/stated_keys.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::as {

/// The place of one instruction.
struct LineRow {
  uint32_t offset;
  Place place;
};

struct Section {
  /// The output section that it joins. One that would not be loaded is dropped.
  enum class Kind : uint8_t { rodata, text, data, bss, dropped };

  std::string name;
  Kind kind = Kind::text;
  uint64_t alignment = 1;
  std::string bytes{};
  std::vector<LineRow> rows{};
  std::vector<LineRow> stated_rows{};  ///< They come from .loc, and line information prefers them.
  uint64_t address = 0;                ///< set by `link`

  bool has_code() const { return kind == Kind::text && !bytes.empty(); }
};

/// Bytes that depend on where the sections end up.
struct Relocation {
  int section;
  uint32_t offset;
  Value target;
};

struct RegisterCounts {
  unsigned vgprs = 0, agprs = 0, sgprs = 0;
  bool vcc = true, flat_scratch = true, xnack_mask = false;
};

/// A number of registers as the source's metadata gives it.
struct StatedCount {
  unsigned count = 0;
  Place place{};
};

struct Kernel {
  std::string name;
  Place place;
  KernelDescriptor descriptor{};
  RegisterCounts declared{};  ///< what the code may use
  unsigned vgprs = 0;         ///< the count with the AGPRs, as the descriptor has it
  unsigned agprs = 0;
  unsigned sgprs = 0;  ///< the count with VCC and the other registers that follow the numbered ones
  std::optional<std::vector<ArgumentInfo>> arguments{};
  std::optional<std::array<uint32_t, 3>> group{};
  uint32_t kernarg_align = 8;
  Value entry{};
  size_t first_instruction = 0, end_instruction = 0;  ///< a short kernel's range in CodeEmitter::emitted()
  bool lenient = false;                               ///< a gcnc listing, whose faults are only warnings
  bool cooperative = false;                           ///< All its workgroups must be resident at once.
  std::optional<StatedCount> stated_vgprs{}, stated_sgprs{};
  object::StatedKeys stated_keys{};
  /// It is under `.prologue off`. Its waits are mended after each region of `.waits auto`.
  bool is_stated = false;
};

struct OutputNote {
  std::string owner;
  uint32_t type;
  std::string contents;
};

struct Object {
  Target target;
  unsigned version = 5;
  std::vector<Section> sections{};
  std::vector<Relocation> relocations{};
  std::vector<Kernel> kernels{};
  std::vector<OutputNote> notes{};
  std::vector<int> code_sections{};  ///< those that have code, in the order of their addresses; set by `link`

  /// These hold once the object is linked.
  uint64_t address_of(int section, uint64_t offset) const { return sections[section].address + offset; }
  uint64_t address_of(const Value& value) const { return address_of(value.section, value.number); }
  uint64_t code_end() const {
    return code_sections.empty() ? 0 : address_of(code_sections.back(), sections[code_sections.back()].bytes.size());
  }
  /// The line whose code lies at an address. With `by_loc`, it is the one that .loc states, if any.
  Place place_of(uint64_t address, bool by_loc = false) const {
    const auto next =
        std::ranges::upper_bound(code_sections, address, {}, [&](int each) { return address_of(each, 0); });
    if (next == code_sections.begin()) return {};
    const Section& found = sections[next[-1]];
    const auto& rows = by_loc && !found.stated_rows.empty() ? found.stated_rows : found.rows;
    const auto after = std::ranges::upper_bound(rows, address - found.address, {}, &LineRow::offset);
    return after == rows.begin() ? Place() : after[-1].place;
  }
};

/// Lays the object out as ld.lld would, and sets each section's address.
std::vector<std::byte> link(Object& object, const Symbols& symbols, const Sources& sources);

/// The DWARF sections that map the addresses of the text sections to lines.
struct LineInformation {
  std::string abbrev, info, line;
};
LineInformation describe_lines(const Object& object, const Sources& sources);

}  // namespace gcnkit::as
