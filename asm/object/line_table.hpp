#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "asm/object/elf_reader.hpp"

namespace gcnkit::object {

/// A map from addresses to source lines. Line information that is damaged or too large counts as none.
class LineTable {
 public:
  explicit LineTable(const Elf& elf);

  std::optional<SourceLocation> find(uint64_t address) const;

 private:
  struct Row {
    uint64_t address;
    unsigned file;
    unsigned line;  ///< 0 where no source stands behind the code
  };

  std::vector<std::string> files_;
  std::vector<Row> rows_;
};

}  // namespace gcnkit::object
