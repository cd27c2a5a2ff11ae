// A branch to a plain label further down is patched when the sweep is over, and so costs no second sweep.
#pragma once

#include <vector>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/instructions/statement.hpp"

namespace gcnkit::as {

class Branches {
 public:
  explicit Branches(Sweep& sweep) : sweep_(sweep) {}

  /// Reads the operands of a branch, and emits it.
  void assemble(Statement& statement, Cursor& cursor);
  /// Patches the branches whose labels were not known.
  void resolve();

 private:
  struct Pending {
    int section;
    uint32_t end;
    Symbols::Reference target;
    Place place;
  };

  Sweep& sweep_;
  std::vector<Pending> pending_;
};

}  // namespace gcnkit::as
