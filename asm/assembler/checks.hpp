#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "asm/assembler/sweep.hpp"

namespace gcnkit::as {

/// What the static checks say of a finished sweep. Its places hold in later sweeps too.
struct Review {
  struct Remark {
    Place place;
    std::string message;
    bool is_error = false;
    std::optional<std::pair<Place, std::string>> note{};
  };

  /// A jump in a short kernel to an address in registers.
  struct Jump {
    auto operator<=>(const Jump&) const = default;

    Place from, to;
    bool is_to_start;  ///< It goes to the start of that line's code, with what is inserted before it.
  };

  void report(Diagnostics& diagnostics) const;

  Insertions insertions;
  std::vector<Remark> remarks;
  std::set<Jump> jumps;
  std::vector<size_t> unwarned_kernels;  ///< Their warnings are sought once the insertions are in place.
  size_t instruction_count = 0;          ///< the instructions of all short kernels
};

/// `object` is the sweep's own, and has nothing inserted yet.
Review review(Sweep& sweep, const CodeObject& object);

/// Insertions move code, and the source may depend on where its code lies: in a conditional, or in a jump whose offset
/// is written as a number. Adds an error to `review` if they have changed the instructions or a jump's target. Adds
/// the warnings that were put off.
void confirm_insertions(Sweep& sweep, const CodeObject& object, Review& review);

/// Records which macro calls, or which language, the linked code came from.
void note_origins(Sweep& sweep, SourceFacts& facts);

}  // namespace gcnkit::as
