// The code object reader, the decoder and the disassembler. What is no ELF file is taken for bare machine code.
#include <cstdint>
#include <span>

#include <gcnkit/disassemble.hpp>
#include <gcnkit/error.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t largest_quick_image = 1 << 18;
  const auto bytes = std::as_bytes(std::span(data, size));
  if (size == 0) return 0;
  try {
    if (data[0] != 0x7f) {
      gcnkit::disassemble(bytes.subspan(1),
                          {.processor = &gcnkit::processors()[data[0] % gcnkit::processors().size()]});
    } else if (const gcnkit::CodeObject object({bytes.begin(), bytes.end()});
               object.image().size() <= largest_quick_image) {
      gcnkit::disassemble(object, {.addresses = true, .source_lines = true});
      object.image_at(0);
    }
  } catch (const gcnkit::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
