// The assembler in all its dialects, the static checks, and the disassembler on what comes out. The first byte chooses
// the processor and the options.
#include <cstdint>
#include <string_view>

#include <gcnkit/disassemble.hpp>

#include "asm/assembler/limits.hpp"

namespace {

/// Under the real limits, one more digit in a .rept costs as much as thousands of other inputs.
constexpr gcnkit::as::Limits quick{
    .lines = 3000, .bytes = 1 << 18, .object_bytes = 1 << 17, .memory = 8 << 20, .work = 1 << 22};

constexpr uint8_t wants_listing = 1 << 5, wants_facts = 1 << 6, wants_text = 1 << 7;

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const uint8_t choice = data[0];
  gcnkit::SourceFacts facts;
  gcnkit::AssembleOptions options{.facts = (choice & wants_facts) != 0 ? &facts : nullptr};
  options.default_target.processor = &gcnkit::processors()[choice % wants_listing % gcnkit::processors().size()];
  if ((choice & wants_listing) != 0) options.on_listing = [](std::string_view) {};
  try {
    const gcnkit::CodeObject object = gcnkit::as::assemble_within(quick, {data + 1, data + size}, options, "k.s");
    if ((choice & wants_text) != 0) gcnkit::disassemble(object, {.source_lines = true});
  } catch (const gcnkit::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
