// Where a launch is to stop: at a place in the code or at a change of memory, for some waves, on some condition.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/debug/evaluate.hpp"

namespace gcnkit::debug {

/// The words "workgroup G", "wave W", "thread N" and "if CONDITION".
struct Filter {
  /// Takes them from the end of the text, and leaves what comes before. Throws Error.
  static Filter take(StringRef& text, const Machine& machine);

  bool chooses(const Wave& candidate) const {
    return group.value_or(candidate.group->number) == candidate.group->number &&
           wave.value_or(candidate.index) == candidate.index;
  }
  /// Throws Error if the condition cannot be evaluated.
  bool admits(const Scope& scope) const { return chooses(*scope.wave) && (!condition || holds(*condition, scope)); }
  void set_condition(StringRef text);
  /// The first workgroup, from that number on, that it may admit at those sites; `none` if there is none.
  uint32_t first_group(uint32_t from, const Machine& machine, const Spots& spots) const;
  /// " in workgroup 3 wave 1 if x > 0", or nothing.
  std::string text(const Machine& machine) const;

  std::optional<uint32_t> group, wave;
  std::optional<Expression> condition;
  std::string condition_text;
};

/// gdb's number for a wave. It counts from 1 through the grid.
uint64_t thread_number(const Wave& wave, const Machine& machine);

/// Takes LINE, FILE:LINE, +LINES, a label, LABEL+BYTES or *OFFSET. Lines are counted from `here`, which may be null.
Spots find_spots(StringRef text, const Scope& scope, const Statement* here);
/// Throws Error for a name in the condition that means nothing at one of the sites.
void check_names(const Filter& filter, const Machine& machine, const Spots& spots);

/// Bytes of memory, or registers.
struct Watched {
  static Watched of(const Value& value, const Scope& scope);

  /// Whether the step that the journal has just crossed changed it.
  bool has_changed(const Journal& journal) const { return !changes(journal).empty(); }
  /// The elements that it changed, in lines.
  std::string report(const Journal& journal, const Machine& machine) const;

  uint64_t first = 0, end = 0;  ///< addresses, or the numbers of registers
  const Type* type = nullptr;
  uint64_t lanes = 0;  ///< 0 for memory

 private:
  struct Difference {
    uint64_t place;  ///< of the element; for a register, its number and the lane
    unsigned lane;
    uint64_t before, after;
  };
  std::vector<Difference> changes(const Journal& journal) const;
};

struct Breakpoint {
  unsigned number = 0;
  std::string what;  ///< its place or its expression
  Spots spots{};
  std::optional<Watched> watched{};
  Filter filter{};
  bool is_temporary = false;
  bool is_enabled = true;
  uint64_t hits = 0;
  uint64_t hits_to_ignore = 0;
};

}  // namespace gcnkit::debug
