// The least DWARF 4 that maps addresses to lines: one compile unit, and its line program.
#include <algorithm>

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/LEB128.h>

#include "asm/assembler/output/object.hpp"

namespace gcnkit::as {
namespace {

using namespace llvm::dwarf;

constexpr unsigned instruction_unit = 4;
constexpr int line_base = -5;
constexpr int line_range = 14;
constexpr int opcode_base = 13;
constexpr int most_special_units = (UINT8_MAX - opcode_base) / line_range - 1;

void append_bytes(std::string& bytes, std::initializer_list<int> values) {
  for (const int value : values) bytes += static_cast<char>(value);
}

/// Serves for unsigned operands too, where it may spend a byte more.
void append_operation(std::string& bytes, int opcode, int64_t operand) {
  std::array<uint8_t, 10> buffer{};
  bytes += static_cast<char>(opcode);
  bytes.append(buffer.begin(), buffer.begin() + llvm::encodeSLEB128(operand, buffer.data()));
}

std::string with_length(const std::string& contents) {
  std::string bytes;
  append(bytes, contents.size(), 4);
  return bytes + contents;
}

void append_sequence(std::string& program, const Section& section, std::span<const LineRow> rows) {
  append_bytes(program, {0, 9, DW_LNE_set_address});
  append(program, section.address, 8);
  LineRow last{0, {0, 1}};
  for (const LineRow& row : rows) {
    if (row.place.file != last.place.file) append_operation(program, DW_LNS_set_file, row.place.file + 1);
    int64_t lines = int64_t{row.place.line} - last.place.line;
    int64_t units = row.offset / instruction_unit - last.offset / instruction_unit;
    if (lines < line_base || lines >= line_base + line_range) {
      append_operation(program, DW_LNS_advance_line, std::exchange(lines, 0));
    }
    if (units > most_special_units) append_operation(program, DW_LNS_advance_pc, std::exchange(units, 0));
    program += static_cast<char>(opcode_base + lines - line_base + line_range * units);
    last = row;
  }
  append_operation(program, DW_LNS_advance_pc,
                   section.bytes.size() / instruction_unit - last.offset / instruction_unit);
  append_bytes(program, {0, 1, DW_LNE_end_sequence});
}

std::string line_header(const Sources& sources) {
  std::string header;
  append_bytes(header, {instruction_unit, 1, 1, line_base, line_range, opcode_base});
  append_bytes(header, {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1});  // the operands of each standard opcode
  header += '\0';                                              // no directories
  for (uint32_t file = 0; file < sources.size(); ++file) {
    header += sources[file].name.empty() ? "?" : sources[file].name.c_str();
    append_bytes(header, {0, 0, 0, 0});
  }
  return std::string{4, 0} + with_length(header + '\0');
}

}  // namespace

LineInformation describe_lines(const Object& object, const Sources& sources) {
  std::string program;
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  for (const Section& section : object.sections) {
    if (section.kind != Section::Kind::text || section.rows.empty()) continue;
    append_sequence(program, section, section.stated_rows.empty() ? section.rows : section.stated_rows);
    low = std::min(low, section.address);
    high = section.address + section.bytes.size();
  }
  if (program.empty()) return {};

  LineInformation result{{}, {}, with_length(line_header(sources) + program)};
  append_bytes(result.abbrev,
               {1, DW_TAG_compile_unit, DW_CHILDREN_no, DW_AT_stmt_list, DW_FORM_sec_offset, DW_AT_low_pc, DW_FORM_addr,
                DW_AT_high_pc, DW_FORM_addr, DW_AT_name, DW_FORM_string, DW_AT_language, DW_FORM_data2, 0, 0, 0});
  std::string unit;
  append_bytes(unit, {4, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0});  // version, abbreviations, address size; entry, line table
  append(unit, low, 8);
  append(unit, high, 8);
  unit.append(sources[0].name.c_str()) += '\0';
  append(unit, DW_LANG_Mips_Assembler, 2);
  result.info = with_length(unit);
  return result;
}

}  // namespace gcnkit::as
