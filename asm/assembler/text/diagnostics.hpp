// Errors and warnings in a compiler's format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "asm/assembler/text/source.hpp"

namespace gcnkit::as {

struct SourceIndex;

struct Place {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t expansion = 0;  ///< the macro call or include that led here; 0 if none

  auto operator<=>(const Place&) const = default;
};

/// A place with, while it is being read, its text after macro substitution and a position in that text.
struct Spot {
  Place place;
  std::string_view text{};
  const char* at = nullptr;
};

class Diagnostics {
 public:
  /// `index` may be null. It gets each message that is shown, in parts.
  Diagnostics(const Sources& sources, Budget& budget, bool warnings_are_errors, SourceIndex* index)
      : sources_(sources), memory_(budget), warnings_are_errors_(warnings_are_errors), index_(index) {}

  /// Records a macro call, or with no name an include, and returns its number for Place::expansion.
  uint32_t expand(Place call, std::string_view macro);

  SourceFacts::Call call_of(Place place) const;

  void error(const Spot& spot, std::string_view message);
  void warning(const Spot& spot, std::string_view message);
  /// Goes out with the warnings, but is never an error.
  void remark(const Spot& spot, std::string_view message) { add(warnings_, spot, "note", message); }
  /// Adds to the last error or warning.
  void note(const Spot& spot, std::string_view message);

  unsigned error_count() const { return error_count_; }
  /// Hands over the warnings, and throws SourceError if there are errors.
  void deliver(const AssembleOptions& options);

 private:
  struct Messages {
    std::vector<std::string> shown;
    bool has_more = false;
  };
  struct Expansion {
    Place call;
    std::string_view macro;
  };

  std::string format(const Spot& spot, std::string_view severity, std::string_view message) const;
  /// The notes that say how a place was reached, from the innermost call outwards.
  std::vector<std::pair<Place, std::string>> callers(Place place) const;
  void index_remark(const Spot& spot, std::string_view message);
  void add(Messages& list, const Spot& spot, std::string_view severity, std::string_view message);

  const Sources& sources_;
  Claim memory_;
  bool warnings_are_errors_;
  SourceIndex* index_;
  std::vector<Expansion> expansions_{1};
  Messages errors_, warnings_;
  std::string* last_ = nullptr;
  unsigned error_count_ = 0;
};

}  // namespace gcnkit::as
