// What the SGPRs may hold, as far as it takes to know where a jump goes: constants, and addresses in the code. Only the
// low half of an address is followed, since that says where in the image it lies.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

/// The outcome of an s_cmp or s_cmpk of two 32-bit numbers.
bool compare(const Opcode& opcode, uint32_t left, uint32_t right);

class ScalarValues {
 public:
  struct Value {
    enum class Kind : uint8_t {
      unknown,   ///< anything, plus `bits`
      constant,  ///< `bits`
      address,   ///< `bits` into the image, made from the address `origin`
      link,      ///< `bits` past a call of the function at `origin`
    };
    static Value address_of(uint64_t place) { return {Kind::address, uint32_t(place), uint32_t(place)}; }

    bool is_akin_to(const Value& other) const { return kind == other.kind && origin == other.origin; }
    auto operator<=>(const Value&) const = default;

    Kind kind = Kind::unknown;
    uint32_t origin = 0;
    uint32_t bits = 0;
  };
  /// The values that one register may hold. They are sorted, and there is at least one.
  using Choices = std::vector<Value>;
  /// Addresses that went where they cannot be followed, and so may come back as unknown values.
  using Escaped = std::set<uint32_t>;

  Choices in(const Operand& operand) const;
  /// The addresses in all the registers.
  std::vector<Value> addresses() const;
  std::optional<bool> scc() const { return scc_; }
  void set(const Operand& place, Value value) { put(place.index, {value}); }

  void step(const Instruction& instruction, Escaped& escaped);
  /// Adds what another path brings. Returns false if that is nothing new.
  bool merge(const ScalarValues& other, Escaped& escaped);
  void forget_all(Escaped& escaped);
  /// Keeps only the registers that `is_wanted`.
  void keep(const auto& is_wanted) {
    std::erase_if(registers_, [&](const auto& each) { return !is_wanted(each.first); });
    scc_.reset();
  }

  size_t size() const;
  auto operator<=>(const ScalarValues&) const = default;

 private:
  Choices at(unsigned number) const;
  void put(unsigned number, Choices choices);
  std::optional<Choices> result_of(const Instruction& instruction, unsigned half, Escaped& escaped) const;
  std::optional<bool> outcome_of(const Instruction& instruction) const;
  void release(const Operand& operand, Escaped& escaped);

  std::map<unsigned, Choices> registers_;  ///< those that are not simply unknown
  std::optional<bool> scc_;
};

}  // namespace gcnkit::isa
