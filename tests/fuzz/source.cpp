// The assembler in all its dialects, and the static checks. An input's length chooses the processor.
#include <cstdint>
#include <string_view>

#include <gcnkit/assemble.hpp>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gcnkit::AssembleOptions options{.on_warning = [](std::string_view) {}, .on_listing = [](std::string_view) {}};
  options.default_target.processor = &gcnkit::processors()[size % gcnkit::processors().size()];
  try {
    gcnkit::assemble({reinterpret_cast<const char*>(data), size}, options);
  } catch (const gcnkit::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
