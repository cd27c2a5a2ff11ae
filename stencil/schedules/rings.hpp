// The registers in which a strip's planes wait.
//
// A stream is the planes of one field after one number of steps, as they pass by. A plane's *lag* is how far it lies
// behind the front, so each turn adds 1 to it. A stream's planes are needed from some least lag to some greatest, and
// have a ring of sheets that is at least that long.
#pragma once

#include <map>

#include "stencil/schedules/assembly.hpp"
#include "stencil/schedules/stencil.hpp"

namespace gcnkit::schedules {

class Rings {
 public:
  struct Stream {
    unsigned field = 0;
    unsigned steps = 0;

    auto operator<=>(const Stream&) const = default;
  };
  struct Ring {
    Range lags;
    int64_t length = 0;
  };

  Rings(const Stencil& stencil, const Plan& plan);

  /// The stream that has a field's values after so many steps.
  Stream stream_of(unsigned field, unsigned steps) const;
  /// The sheet of a plane, `turn` turns after the rings were last in their usual order.
  std::string sheet(Stream stream, int64_t lag, int64_t turn) const;
  /// Whether the field is read ahead of the cell along z. If not, it is loaded REACH planes behind the others.
  bool leads(unsigned field) const { return stencil_.offsets(field, z_axis).end > 1; }
  /// Puts the planes that are still needed after so many turns back in the usual order.
  void write_moves(Assembly& out, int64_t turns) const;

  std::map<Stream, Ring> rings;

 private:
  const Stencil& stencil_;
};

}  // namespace gcnkit::schedules
