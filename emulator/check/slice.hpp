// Backward slices: the instructions whose results a value may be computed from, through registers and over all paths.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "emulator/check/code.hpp"

namespace gcnkit::checker {

class RegisterSet {
 public:
  RegisterSet() = default;
  RegisterSet(std::initializer_list<analysis::Range> ranges);
  /// Its operands, and the registers that it reads without naming them. EXEC as a mere mask of lanes is left out.
  static RegisterSet read_by(const Site& site);

  bool empty() const { return bits_.none(); }
  bool overlaps(analysis::Range range) const;
  bool overlaps(const RegisterSet& other) const { return (bits_ & other.bits_).any(); }
  bool is_written_by(const Site& site) const;
  void set(analysis::Range range, bool value = true);
  void add(const RegisterSet& other) { bits_ |= other.bits_; }
  void remove(const RegisterSet& other) { bits_ &= ~other.bits_; }
  /// Puts the instruction's results in the set if one of its sources is, and otherwise takes them out.
  void flow_through(const Site& site);

 private:
  std::bitset<analysis::register_count> bits_;
};

/// Some registers, just before an instruction.
struct Use {
  static Use of_sources(const Site& site) { return {&site, RegisterSet::read_by(site)}; }

  const Site* site;
  RegisterSet registers;
};

struct Slice {
  bool contains(const Site& site) const;

  std::vector<const Site*> sites;  ///< by address
  RegisterSet at_entry;            ///< the registers that count with the values that the wave starts with
};

/// The slice goes on to the sources of the instructions that `follows` accepts. If `blocks` is given, in ascending
/// order, it stays within them.
Slice backward_slice(const Code& code, std::span<const Use> uses, llvm::function_ref<bool(const Site&)> follows,
                     std::span<const unsigned> blocks = {});

/// For backward_slice(): a loaded value does not count as computed from its address.
inline bool stops_at_loads(const Site& site) { return !site.loads(); }

}  // namespace gcnkit::checker
