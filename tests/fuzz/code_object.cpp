// The readers of code objects and bundles, the decoder, the disassembler in both forms and the static checks. Other
// input is bare machine code, after a byte that chooses the processor.
#include <elf.h>

#include <cstdint>
#include <cstring>
#include <span>

#include <gcnkit/disassemble.hpp>
#include <gcnkit/error.hpp>

#include "asm/analysis/analysis.hpp"
#include "asm/isa/control_flow.hpp"
#include "asm/object/bundle.hpp"
#include "asm/object/format.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit {
namespace {

/// Whether a segment asks for an image that is allowed, but slow to clear.
bool has_slow_image(std::string_view bytes) {
  constexpr uint64_t largest_quick = 1 << 16, largest_allowed = 1 << 29;
  const std::string_view elf = bytes.substr(std::min(bytes.find(object::elf_magic), bytes.size()));
  Elf64_Ehdr header{};
  elf.copy(reinterpret_cast<char*>(&header), sizeof header);
  Elf64_Phdr segment{};
  for (uint64_t at = header.e_phoff; header.e_phnum-- != 0 && lies_within(at, sizeof segment, elf.size());
       at += sizeof segment) {
    std::memcpy(&segment, &elf[at], sizeof segment);
    const uint64_t end = segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_LOAD && end > largest_quick && end <= largest_allowed) return true;
  }
  return false;
}

void read_machine_code(uint8_t choice, std::span<const std::byte> code) {
  const Target target{.processor = &processors()[choice % processors().size()]};
  disassemble(code, target);
  isa::trace_control_flow(*target.processor, code, 0);
  analysis::Options options;
  if (choice > INT8_MAX) options.inserts = [](uint64_t) { return true; };
  analysis::analyse(target, code, 0, options);
}

void read_object(const CodeObject& object) {
  disassemble(object, {.addresses = true, .source_lines = true});
  disassemble(object, {.short_form = true});
  for (const KernelInfo& kernel : object.kernels()) {
    analysis::analyse(object.target(), object.image(), kernel.entry_address, {&kernel.descriptor});
  }
  object.image_at(0);
}

void read_anything(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  if (text.empty() || has_slow_image(text)) return;
  if (object::is_bundle(text)) {
    object::unbundle(text, "bundle", processors().front());
  } else if (text.starts_with(object::elf_magic)) {
    read_object(CodeObject({bytes.begin(), bytes.end()}));
  } else {
    read_machine_code(text.front(), bytes.subspan(1, std::min<size_t>(bytes.size() - 1, 512)));
  }
}

}  // namespace
}  // namespace gcnkit

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    gcnkit::read_anything(std::as_bytes(std::span(data, size)));
  } catch (const gcnkit::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
