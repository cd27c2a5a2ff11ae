// Names and what they stand for: numbers, addresses and registers.
//
// Expressions are evaluated where they stand, and are not kept as trees, so a name that is defined further down needs a
// guess. The guess is the first value that the name had in the previous sweep, or "unknown" if it had none. read()
// records each guess, and settled() compares them with what this sweep went on to define. The source is swept until
// every guess was right:
//
//     .long size            sweep 1 guesses "unknown"; sweep 2 guesses 8, and is the last
//     size = 4 * 2
//
// That last sweep is right because each value that it used is the value that it defined. It is a fixed point, and so is
// what one would get by knowing all values beforehand. Each sweep makes at least one more link of a chain of forward
// references right, so a source without a cycle settles. One with a cycle either stays unknown, which is reported as a
// name defined in terms of itself, or keeps changing until the limit on sweeps.
//
// Three rules keep the guesses from feeding on themselves, and the sweeps few:
//
//  - A value that decides which lines are read (.if, .rept) may rest only on names that are defined by then.
//    Value::known_after tells that.
//  - An operand that is a distance to a later label keeps the room of a literal, so no label moves because of its
//    value. Only shortest() gives that up.
//  - A branch to a plain label makes no guess, but is patched afterwards. So most sources need only one sweep.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Allocator.h>

#include "asm/assembler/text/diagnostics.hpp"

namespace gcnkit::as {

enum class RegisterFile : uint8_t { none, vgpr, sgpr, agpr, ttmp, special };

struct Register {
  RegisterFile file : 8 = RegisterFile::none;
  uint32_t variable : 24 = 0;  ///< the variable that it is a part of, or 0 if the source chose it by number
  uint16_t first = 0;          ///< the first register's number, or a special register's row in their table
  uint16_t count = 0;

  explicit operator bool() const { return file != RegisterFile::none; }
  bool operator==(const Register&) const = default;
  Register part(unsigned index, unsigned size = 1) const {
    return {file, variable, static_cast<uint16_t>(first + index), static_cast<uint16_t>(size)};
  }
};

/// What follows '@' after a symbol.
enum class Specifier : uint8_t { none, rel32_lo, rel32_hi, rel64, got32_lo, got32_hi, abs32_lo, abs32_hi, abs64 };

constexpr unsigned size_of(Specifier specifier) {
  return specifier == Specifier::abs64 || specifier == Specifier::rel64 ? 8 : 4;
}

struct Symbol;

struct Quotient {
  int32_t dividend = 0, divisor = 0;

  explicit operator bool() const { return divisor != 0; }
  bool operator==(const Quotient&) const = default;
};

struct Value {
  int64_t number = 0;               ///< an address's offset in its section; a real number's bits as a double
  const Symbol* missing = nullptr;  ///< an undefined symbol that leaves the value unknown
  Register reg;
  int32_t section = -1;      ///< the section of an address, or -1 for a number
  int32_t base = 0;          ///< the offset of the symbol that had the specifier
  uint32_t known_after = 0;  ///< how many symbols must have been defined before the guesses that it rests on are facts
  Quotient rounded_quotient{};  ///< a division of integers that it rests on, and that left a remainder
  Specifier specifier = Specifier::none;
  bool real = false;
  bool forward = false;   ///< It rests on a definition further down.
  bool distance = false;  ///< It rests on the difference of two addresses.
  bool is_bits = false;   ///< It rests on a number in hex or binary, or on one shifted into a float's exponent.

  bool is_address() const { return section >= 0; }
  double as_real() const { return real ? std::bit_cast<double>(number) : static_cast<double>(number); }
  bool operator==(const Value&) const = default;
};

struct Symbol {
  enum class Kind : uint8_t { variable, label, declared };

  std::string_view name;
  Value value;
  Value first_value;
  Place place;
  uint32_t scope = 0;
  uint32_t defined_in = 0;  ///< the last sweep that defined it
  uint32_t guessed_in = 0;
  uint32_t used_in = 0;
  Kind kind = Kind::variable;
  uint8_t binding = 0, type = 0, visibility = 0;  ///< as in ELF
  uint64_t size = 0;
};

class Symbols {
 public:
  /// A name as it is seen from one scope, to be looked up when the sweep is over.
  struct Reference {
    const void* entry;
    uint32_t scope;
  };

  /// "name$$2" is `name` as the second scope of those now open sees it. Macro arguments use this to get past the
  /// macro's own names.
  static constexpr std::string_view depth_mark = "$$";

  using Names = std::set<std::string_view>;

  explicit Symbols(Budget& budget) : memory_(budget) {}

  void begin_sweep();
  /// Whether each guess of this sweep was right.
  bool settled() const;

  /// A scope with a list of its own names leaves all others to the scope around it. The list must outlast it.
  void open_scope(const Names* own_names = nullptr);
  void close_scope();
  unsigned depth() const { return open_.size() - 1; }
  uint32_t scope() const { return open_.back(); }

  /// The symbol that a name means here, defined or not.
  Symbol& find(std::string_view name);
  Symbol& global(std::string_view name) { return *entry(name).global; }
  /// The symbol of that name in the scope at a depth.
  Symbol& at_depth(std::string_view name, unsigned depth);
  /// The depth of the scope that a name would belong to if it were declared here.
  unsigned depth_for(std::string_view name) const;
  Symbol& local(std::string_view name) { return at_depth(name, depth_for(name)); }

  Reference refer(std::string_view name);
  Symbol& resolve(Reference reference);

  bool is_defined(const Symbol& symbol) const { return symbol.defined_in == sweep_; }
  bool was_used(const Symbol& symbol) const { return symbol.used_in == sweep_; }
  /// Whether all that a value rests on is defined by now.
  bool is_present(const Value& value) const { return value.known_after <= definitions_; }
  /// The symbol's value, or a guess at it.
  Value read(Symbol& symbol);
  void define(Symbol& symbol, const Value& value, Symbol::Kind kind, Place place);

  /// The symbol for "1b", or with `ahead` for "1f" and the next "1:".
  Symbol& numbered_label(std::string_view digits, bool ahead);

  const std::deque<Symbol>& all() const { return symbols_; }

  /// The Value::missing of a name whose declaration was refused, so that its uses draw no more errors.
  const Symbol faulty{};
  SourceIndex* index = nullptr;  ///< If there is one, it is told of each scope and definition.
  std::function<void(const Symbol&)> on_definition;

 private:
  struct Entry {
    Symbol* global = nullptr;
    std::vector<Symbol*> scoped;  ///< sorted by scope
    uint32_t sought_in = 0;
  };

  Symbol& create(std::string_view name, uint32_t scope);
  Entry& entry(std::string_view name);
  Symbol& search(const Entry& entry, uint32_t scope) const;
  std::pair<Entry*, uint32_t> split_depth(std::string_view name);

  Claim memory_;
  llvm::StringMap<Entry, llvm::BumpPtrAllocator> entries_;
  std::deque<Symbol> symbols_;
  std::vector<uint32_t> parents_;  ///< Scopes are numbered as they open, alike in every sweep.
  std::vector<uint32_t> open_;
  std::vector<const Names*> own_names_;  ///< for each open scope
  std::vector<std::pair<const Symbol*, Value>> guesses_;
  uint32_t sweep_ = 1;
  uint32_t definitions_ = 0;
  bool found_hidden_label_ = false;
};

}  // namespace gcnkit::as
