#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <gcnkit/assemble.hpp>

namespace gcnkit::test {

using Bytes = std::vector<std::byte>;

inline Bytes code_of(const CodeObject& object) {
  const auto text = std::ranges::find_if(object.sections(), &SectionInfo::executable);
  if (text == object.sections().end()) return {};
  const auto code = object.image().subspan(text->address, text->size);
  return {code.begin(), code.end()};
}

inline Bytes machine_code(std::string_view source, std::string_view target) {
  return code_of(assemble(source, {.target = Target::parse(target)}));
}

inline Bytes from_hex(std::string_view digits) {
  Bytes bytes;
  for (size_t i = 0; i + 1 < digits.size(); i += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(std::string(digits.substr(i, 2)), nullptr, 16)));
  }
  return bytes;
}

}  // namespace gcnkit::test
