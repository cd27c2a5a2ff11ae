// What names mean, and what they hold, as seen from one instruction of one wave.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>

#include "emulator/debug/machine.hpp"

namespace gcnkit::debug {

/// Consecutive registers, which have yet to be read.
struct Registers {
  bool are_vectors() const { return first >= analysis::first_vgpr; }

  unsigned first = 0, count = 1;  ///< as analysis::Range numbers them
  const Type* type = nullptr;     ///< null if the user has named none
  uint64_t lanes = 0;             ///< 0 if the user has chosen none
};

using Value = std::variant<Numbers, Registers, Array, Table>;

/// A name is known, but has a value only in a wave that is running.
class NoWave : public Error {
 public:
  using Error::Error;
};

Numbers integer_number(int64_t value, bool reads_best_in_hex = false);
Numbers real_number(double value);

/// A register or a pair becomes one unsigned number.
Value as_address(Value value);

struct Scope {
  /// Throws Error. With `$` before it, a name means its register, even if a buffer has that name too.
  Value look_up(StringRef name) const;
  /// Whether the name's values in a workgroup are known before that begins.
  bool is_known_ahead(StringRef name) const;

  /// Throws NoWave.
  const Wave& running_wave() const;
  /// Where no wave is running, all the lanes count as active.
  uint64_t active_among(uint64_t some) const;
  /// The type that the code seems to take the registers for; null if nothing tells.
  const Type* evident_type(const Registers& registers) const;
  Numbers read(const Registers& registers) const;
  /// Reads the first corner of that shape.
  Table read(const Array& array, std::span<const uint64_t> corner) const;
  /// An array becomes its address, unless it is one element. Throws Error for a matrix.
  Numbers numbers_of(const Value& value) const;
  /// The same, where one whole number is needed. A vector register will do if the active lanes agree.
  int64_t integer_of(const Value& value) const;
  /// The address that a value holds or lies at. Of lanes that differ, the first that is active counts.
  uint64_t address_in(const Value& value) const;
  /// The name that has taken over the registers; null if they still hold what this one was given.
  const RegisterName* usurper_of(const RegisterName& name) const;

  Scope seen_from(unsigned statement_level) const {
    Scope outer = *this;
    outer.level = statement_level;
    return outer;
  }

  const Machine& machine;
  uint32_t site = 0;
  const Wave* wave = nullptr;
  const Group* group = wave != nullptr ? wave->group : nullptr;
  uint64_t lanes = 0;                ///< those that the user has chosen, or else 0
  std::span<const Value> history{};  ///< $1 and on
  unsigned future_wave = none;       ///< In a workgroup that has not begun, it stands in for `wave`.
  unsigned level = none;  ///< of the statement at the site from which names are seen; by default the innermost
};

}  // namespace gcnkit::debug
