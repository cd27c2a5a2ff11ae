#include "asm/assembler/opencl/repairs.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include "asm/assembler/text/source.hpp"

namespace gcnkit::as {

void replace_all(std::string& text, std::string_view old, std::string_view fresh) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(old, done)) != std::string::npos; done = at + old.size()) {
    result.append(text, done, at - done).append(fresh);
  }
  text = result.append(text, done);
}

void use_the_librarys_names(std::string& ir, const std::filesystem::path& library) {
  constexpr std::string_view declaration = "\ndeclare ";
  std::string contents;
  for (size_t at = ir.find(declaration); at != std::string::npos; at = ir.find(declaration, at + 1)) {
    const size_t start = ir.find('@', at) + 1;
    const std::string name = ir.substr(start, ir.find('(', start) - start);
    std::string old = name;
    replace_all(old, "P", "PU3AS0");
    replace_all(old, "U3AS0U3AS", "U3AS");
    if (old == name || !name.starts_with("_Z")) continue;
    replace_all(old, "memory_orderS3_", "memory_orderS4_");  // the address space is one more type to refer back to
    if (contents.empty()) contents = read_text(library);
    if (contents.find(old) != std::string::npos) replace_all(ir, fmt::format("@{}(", name), fmt::format("@{}(", old));
  }
}

void pad_printed_strings(std::string& ir) {
  constexpr std::string_view call = "@printf(";
  for (size_t at = ir.find(call); at != std::string::npos; at = ir.find(call, at + 1)) {
    const size_t after_format = ir.find_first_of(",\n", at);
    for (size_t use = after_format; (use = ir.find("@.str", use + 1)) < ir.find('\n', after_format);) {
      const std::string name = ir.substr(use, ir.find_first_of(",) ", use) - use);
      const size_t definition = ir.find(fmt::format("\n{} = ", name));
      if (definition == std::string::npos) continue;
      const size_t length = std::strtoul(&ir[ir.find('[', definition) + 1], nullptr, 10) - 1;
      if (length == 0 || length % 4 != 0) continue;
      const size_t start = ir.find('"', definition) + 1;
      const std::string text = ir.substr(start, ir.find("\\00\"", start) - start);
      const std::string copy = fmt::format("@padded.{}", use);
      ir.replace(use, name.size(), copy);
      ir += fmt::format("{} = private addrspace(4) constant [{} x i8] c\"{}\\01\\00\"\n", copy, length + 2, text);
    }
  }
}

}  // namespace gcnkit::as
