#include "asm/object/line_table.hpp"

#include <algorithm>
#include <map>

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugLine.h>
#include <llvm/Support/MemoryBuffer.h>

#include "asm/support/bytes.hpp"

namespace gcnkit::object {
namespace {

constexpr uint8_t address_size = 8;
/// Any byte of a table may be a row, or an entry of its header, of which LLVM keeps several dozen bytes.
constexpr size_t max_table_bytes = 8 << 20;
constexpr size_t max_name_bytes = 64 << 20;

void ignore(llvm::Error error) { llvm::consumeError(std::move(error)); }

std::string file_name(const llvm::DWARFDebugLine::LineTable& table, unsigned file) {
  std::string name;
  table.getFileNameByIndex(file, "", llvm::DILineInfoSpecifier::FileLineInfoKind::RelativeFilePath, name);
  return name;
}

/// A table of version 5 states the forms of its directories and files, and LLVM traps on one that it does not know. It
/// also reads a LEB128 at any offset that it is given.
bool has_sound_header(const llvm::DWARFDataExtractor& data, uint64_t offset) {
  using namespace llvm::dwarf;
  constexpr std::array known{DW_FORM_string, DW_FORM_line_strp, DW_FORM_strp,  DW_FORM_udata,  DW_FORM_data1,
                             DW_FORM_data2,  DW_FORM_data4,     DW_FORM_data8, DW_FORM_data16, DW_FORM_block};
  const FormParams parameters{5, address_size, data.getInitialLength(&offset).second};
  if (data.getU16(&offset) < 5) return true;
  constexpr unsigned single_byte_fields = 7;  // from address_size to line_range
  offset += single_byte_fields + parameters.getDwarfOffsetByteSize();
  const uint8_t opcode_base = data.getU8(&offset);
  offset += std::max(opcode_base - 1, 0);
  for (int list = 0; list < 2; ++list) {
    if (!data.isValidOffset(offset)) return false;
    std::vector<uint64_t> forms(data.getU8(&offset));
    for (uint64_t& form : forms) {
      data.getULEB128(&offset);
      form = data.getULEB128(&offset);
      if (std::ranges::count(known, form) == 0) return false;
    }
    const uint64_t entries = data.getULEB128(&offset);
    if (entries > data.size()) return false;
    for (uint64_t index = 0; index < entries * forms.size(); ++index) {
      llvm::DWARFFormValue::skipValue(static_cast<Form>(forms[index % forms.size()]), data, &offset, parameters);
      if (offset > data.size()) return false;
    }
  }
  return true;
}

}  // namespace

LineTable::LineTable(const Elf& elf) {
  const auto lines = elf.debug_sections.find("debug_line");
  if (lines == elf.debug_sections.end() || lines->second.size() > max_table_bytes) return;
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> sections;
  // LLVM would also parse the units of .debug_info, which lines do not need, and it reads past the end of damaged ones.
  for (const auto& [name, bytes] : elf.debug_sections) {
    if (name != "debug_line_str" && name != "debug_str") continue;
    sections[name] = llvm::MemoryBuffer::getMemBuffer(as_text(bytes), name, false);
  }
  const auto context = llvm::DWARFContext::create(sections, address_size, true, ignore, ignore);
  size_t name_bytes = 0;
  llvm::DWARFDataExtractor data(as_text(lines->second), true, address_size);
  for (llvm::DWARFDebugLine::SectionParser parser(data, *context, context->normal_units()); !parser.done();) {
    if (!has_sound_header(data, parser.getOffset())) break;
    const auto table = parser.parseNext(ignore, ignore);
    std::map<unsigned, unsigned> file_indices;
    for (const auto& row : table.Rows) {
      const auto [file, is_new] = file_indices.try_emplace(row.File, files_.size());
      if (is_new) name_bytes += files_.emplace_back(file_name(table, row.File)).size();
      if (name_bytes > max_name_bytes) {
        rows_.clear();
        return;
      }
      rows_.push_back({row.Address.Address, file->second, row.EndSequence ? 0 : row.Line});
    }
  }
  // The end of one sequence may be the start of another, which must win.
  std::ranges::stable_sort(rows_, {}, [](const Row& row) { return std::pair(row.address, row.line != 0); });
}

std::optional<SourceLocation> LineTable::find(uint64_t address) const {
  const auto after = std::ranges::upper_bound(rows_, address, {}, &Row::address);
  if (after == rows_.begin() || after[-1].line == 0) return std::nullopt;
  return SourceLocation{files_[after[-1].file], after[-1].line};
}

}  // namespace gcnkit::object
