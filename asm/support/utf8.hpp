#pragma once

#include <string>
#include <string_view>

#include <llvm/Support/JSON.h>

namespace gcnkit {

/// JSON must be UTF-8, and sources and file names need not be.
inline std::string valid_utf8(std::string_view text) {
  return llvm::json::isUTF8(text) ? std::string(text) : llvm::json::fixUTF8(text);
}

}  // namespace gcnkit
