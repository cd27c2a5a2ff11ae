// The readers of code objects and bundles, the decoder and the disassembler. Other input is bare machine code.
#include <cstdint>
#include <span>

#include <gcnkit/disassemble.hpp>
#include <gcnkit/error.hpp>

#include "asm/object/bundle.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t largest_quick_image = 1 << 18;
  const auto bytes = std::as_bytes(std::span(data, size));
  if (size == 0) return 0;
  try {
    if (const std::string_view text(reinterpret_cast<const char*>(data), size); gcnkit::object::is_bundle(text)) {
      gcnkit::object::unbundle(text, "bundle", gcnkit::processors().front());
    } else if (data[0] != 0x7f) {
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
