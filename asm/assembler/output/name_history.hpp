// What each name meant at each place in the code, for SourceFacts. It stays empty unless the options ask for those.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <llvm/ADT/DenseMap.h>

#include <gcnkit/assemble.hpp>

#include "asm/assembler/language/symbols.hpp"

namespace gcnkit::as {

struct Sweep;

/// What some registers are called from an address on.
struct NamedRegister {
  std::string kernel;
  Value from;
  std::string name;
  Register reg;
  std::optional<uint32_t> scope;  ///< A name that the assembler made up lies in none.
  Value declared = from;
};

class NameHistory {
 public:
  explicit NameHistory(Sweep& sweep);
  NameHistory(const NameHistory&) = delete;
  ~NameHistory();

  /// The innermost scope is about to close. `opening` is where it began.
  void end_scope(Place opening);
  /// The sweep must have been linked.
  void write_to(SourceFacts& facts) const;

  std::vector<NamedRegister> registers;

 private:
  struct Definition {
    const Symbol* symbol;
    Value value, from;
  };
  struct ScopeEnd {
    Value at;
    uint32_t call;
  };

  void define(const Symbol& symbol);
  Value position() const;
  SourceFacts::Extent extent_of(const Value& from, std::optional<uint32_t> scope) const;

  Sweep& sweep_;
  std::vector<Definition> definitions_;
  llvm::DenseMap<const Symbol*, std::optional<size_t>> replaceable_;  ///< places in `definitions_`
  std::map<uint32_t, ScopeEnd> scope_ends_;
};

}  // namespace gcnkit::as
