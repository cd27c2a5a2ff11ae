// Backward slices: the instructions whose results a value may be computed from, through registers and over all paths.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "emulator/check/code.hpp"

namespace gcnkit::checker {

class RegisterMask {
 public:
  RegisterMask() = default;
  RegisterMask(std::initializer_list<analysis::Range> ranges);
  /// The instruction's operands, and the registers that it reads without naming them. EXEC as a mere mask of lanes is
  /// left out.
  static RegisterMask read_by(const CodeSite& site);

  bool empty() const { return bits_.none(); }
  bool overlaps(analysis::Range range) const;
  bool overlaps(const RegisterMask& other) const { return (bits_ & other.bits_).any(); }
  bool is_written_by(const CodeSite& site) const;
  void set(analysis::Range range, bool value = true);
  void add(const RegisterMask& other) { bits_ |= other.bits_; }
  void remove(const RegisterMask& other) { bits_ &= ~other.bits_; }
  /// Puts the instruction's results in the set if one of its sources is, and otherwise takes them out.
  void flow_through(const CodeSite& site);

 private:
  std::bitset<analysis::register_count> bits_;
};

/// Where a slice starts: some registers, just before an instruction.
struct Criterion {
  static Criterion of_sources(const CodeSite& site) { return {&site, RegisterMask::read_by(site)}; }

  const CodeSite* site;
  RegisterMask registers;
};

struct Slice {
  bool contains(const CodeSite& site) const;

  std::vector<const CodeSite*> sites;  ///< by address
  RegisterMask at_entry;               ///< the registers that count with the values that the wave starts with
};

/// The slice goes on to the sources of the instructions that `follows` accepts. If `blocks` is given, in ascending
/// order, it stays within them.
Slice backward_slice(const KernelCode& code, std::span<const Criterion> uses,
                     llvm::function_ref<bool(const CodeSite&)> follows, std::span<const unsigned> blocks = {});

/// For backward_slice(): a loaded value does not count as computed from its address.
inline bool stops_at_loads(const CodeSite& site) { return !site.loads(); }

}  // namespace gcnkit::checker
