#pragma once

#include <optional>
#include <set>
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

  /// From a short kernel to an address in registers.
  struct Jump {
    auto operator<=>(const Jump&) const = default;

    Place from, to;
    bool is_to_start;  ///< of that line's code, with what is inserted before it
  };

  void report(Diagnostics& diagnostics) const;

  Insertions insertions;
  std::vector<Remark> remarks;
  std::set<Jump> jumps;
};

/// `object` is the pass's own, and has nothing inserted yet.
Review review(Pass& pass, const CodeObject& object);

/// An offset that is written as a number does not grow with the insertions. Adds an error to `review` if they have
/// led a jump astray.
void confirm_jumps(Pass& pass, const CodeObject& object, Review& review);

/// Which macro calls, or which language, the linked code came from.
void note_origins(Pass& pass, SourceFacts& facts);

}  // namespace gcnkit::as
