// The listing: each instruction as it was encoded, beside the line that it came from.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/instructions/statement.hpp"

namespace gcnkit::as {

class SourceListing {
 public:
  explicit SourceListing(Sweep& sweep) : sweep_(sweep) {}

  /// Lists the instruction that is about to be appended.
  void add(const Statement& statement, unsigned size, bool inserted);
  /// Shows a label in place of the distance of the branch that was added last.
  void name_target(std::string_view label);
  /// The bytes come from the linked image, since branches and addresses are patched late.
  std::string format(std::span<const std::byte> image) const;

 private:
  struct Listed {
    int section;
    uint32_t offset;
    unsigned size;
    Place place;
    std::string text;
    bool inserted;
  };

  Sweep& sweep_;
  std::vector<Listed> lines_;
};

}  // namespace gcnkit::as
