#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "asm/assembler/pass.hpp"

namespace gcnkit::as {

/// What the static checks say of a finished pass. Its places hold in later passes too.
struct Review {
  struct Remark {
    Place place;
    std::string message;
    bool is_error = false;
    std::optional<std::pair<Place, std::string>> note{};
  };

  void report(Diagnostics& diagnostics) const;

  Insertions insertions;
  std::vector<Remark> remarks;
};

/// `image` is that of the pass's linked object, which has nothing inserted yet.
Review review(Pass& pass, const CodeObject& object);

/// Which macro calls, or which language, the linked code came from.
void note_origins(Pass& pass, SourceFacts& facts);

}  // namespace gcnkit::as
