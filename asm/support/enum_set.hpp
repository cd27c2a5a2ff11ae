#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

namespace gcnkit {

/// A set of enumerators that can stand in a constant table, which std::bitset cannot. `Enum::count` ends the
/// enumeration.
template <class Enum>
struct EnumSet {
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) add(member);
  }

  constexpr bool contains(Enum member) const { return (words[word_of(member)] & bit_of(member)) != 0; }
  constexpr void add(Enum member) { words[word_of(member)] |= bit_of(member); }
  constexpr void remove(Enum member) { words[word_of(member)] &= ~bit_of(member); }

  friend constexpr EnumSet operator+(EnumSet set, const EnumSet& more) {
    for (unsigned i = 0; i < set.words.size(); ++i) set.words[i] |= more.words[i];
    return set;
  }
  friend constexpr EnumSet operator-(EnumSet set, const EnumSet& less) {
    for (unsigned i = 0; i < set.words.size(); ++i) set.words[i] &= ~less.words[i];
    return set;
  }

  std::array<uint64_t, (static_cast<unsigned>(Enum::count) + 63) / 64> words{};

 private:
  static constexpr unsigned word_of(Enum member) { return static_cast<unsigned>(member) / 64; }
  static constexpr uint64_t bit_of(Enum member) { return uint64_t{1} << static_cast<unsigned>(member) % 64; }
};

}  // namespace gcnkit
