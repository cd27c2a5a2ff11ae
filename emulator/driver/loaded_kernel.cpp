#include "emulator/driver/loaded_kernel.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "asm/support/bytes.hpp"

namespace gcnkit::sim {
namespace {

using Image = std::span<const std::byte>;

/// All zeros if it does not lie in the image.
template <class Record>
Record record_at(Image image, uint64_t offset) {
  Record record{};
  if (lies_within(offset, sizeof record, image.size())) std::memcpy(&record, &image[offset], sizeof record);
  return record;
}

/// The value of an entry of the dynamic section; 0 if there is none.
uint64_t dynamic_value(Image object, int64_t tag) {
  const auto header = record_at<Elf64_Ehdr>(object, 0);
  for (unsigned i = 0; i < header.e_phnum; ++i) {
    const auto segment = record_at<Elf64_Phdr>(object, header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (uint64_t at = segment.p_vaddr;; at += sizeof(Elf64_Dyn)) {
      const auto entry = record_at<Elf64_Dyn>(object, at);
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag == tag) return entry.d_un.d_val;
    }
  }
  return 0;
}

std::string function_at(Image object, uint64_t address) {
  const uint64_t symbols = dynamic_value(object, DT_SYMTAB), names = dynamic_value(object, DT_STRTAB);
  // The second word of the hash table counts the symbols.
  const uint64_t count = record_at<std::array<uint32_t, 2>>(object, dynamic_value(object, DT_HASH))[1];
  for (uint64_t i = 0; i < std::min(count, object.size() / sizeof(Elf64_Sym)); ++i) {
    const auto symbol = record_at<Elf64_Sym>(object, symbols + i * sizeof(Elf64_Sym));
    if (symbol.st_value != address || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::string_view name = as_text(object.subspan(std::min(names + symbol.st_name, object.size())));
    return std::string(name.substr(0, name.find('\0')));
  }
  return "";
}

/// ROCr builds its kernels in memory, each behind an amd_kernel_code_t that lacks the version which a compiler gives
/// it.
bool is_rocr_kernel(const lifter::Program& program) {
  constexpr uint64_t header_bytes = 256;
  using HeaderStart = std::array<uint64_t, 3>;  // the versions, and then the offset of the code
  return record_at<HeaderStart>(program.image, program.entry - header_bytes) == HeaderStart{0, 0, header_bytes};
}

}  // namespace

// A code object's first segment holds its ELF header, and is loaded at the start of a page.
std::string name_of_loaded_kernel(const lifter::Program& program) {
  constexpr uint64_t page_bytes = 4096;
  for (uint64_t page = program.entry / page_bytes + 1; page-- > 0;) {
    const Image object = program.image.subspan(std::min(page * page_bytes, program.image.size()));
    if (as_text(object).starts_with(ELFMAG)) return function_at(object, program.entry - page * page_bytes);
  }
  return "";
}

bool is_runtime_kernel(const lifter::Program& program) {
  return is_rocr_kernel(program) || name_of_loaded_kernel(program).starts_with("__amd_rocclr_");
}

}  // namespace gcnkit::sim
