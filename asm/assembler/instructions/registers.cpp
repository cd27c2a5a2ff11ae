// The names of registers, and the indices after them.
#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"

namespace gcnkit::as {
namespace {

struct SpecialRegister {
  std::string_view name;
  bool is_pair = false;  ///< Its halves follow it in the table.
};

constexpr SpecialRegister special_registers[] = {
    {"vcc", true},
    {"vcc_lo"},
    {"vcc_hi"},
    {"exec", true},
    {"exec_lo"},
    {"exec_hi"},
    {"flat_scratch", true},
    {"flat_scratch_lo"},
    {"flat_scratch_hi"},
    {"xnack_mask", true},
    {"xnack_mask_lo"},
    {"xnack_mask_hi"},
    {"tba", true},
    {"tba_lo"},
    {"tba_hi"},
    {"tma", true},
    {"tma_lo"},
    {"tma_hi"},
    {"m0"},
    {"scc"},
    {"vccz"},
    {"execz"},
    {"lds_direct"},
    {"src_scc"},
    {"src_vccz"},
    {"src_execz"},
    {"src_lds_direct"},
    {"shared_base"},
    {"shared_limit"},
    {"private_base"},
    {"private_limit"},
    {"pops_exiting_wave_id"},
    {"src_shared_base"},
    {"src_shared_limit"},
    {"src_private_base"},
    {"src_private_limit"},
    {"src_pops_exiting_wave_id"},
};

RegisterFile file_named(std::string_view prefix) {
  if (equals_folded(prefix, "v")) return RegisterFile::vgpr;
  if (equals_folded(prefix, "s")) return RegisterFile::sgpr;
  if (equals_folded(prefix, "a") || equals_folded(prefix, "acc")) return RegisterFile::agpr;
  return equals_folded(prefix, "ttmp") ? RegisterFile::ttmp : RegisterFile::none;
}

Register parse_index(Sweep& sweep, Cursor& cursor, Register whole, std::string_view name) {
  if (!cursor.accept('[')) return whole;
  const char* at = cursor.position();
  const int64_t first = integer(sweep, cursor);
  const int64_t last = cursor.accept(':') ? integer(sweep, cursor) : first;
  cursor.expect(']');
  if (last < first) fail(at, "the first register of a range comes after the last");
  if (first < 0 || last >= whole.count) {
    fail(at, fmt::format("index {} is outside '{}', which has {} register{}", first < 0 ? first : last, name,
                         whole.count, whole.count == 1 ? "" : "s"));
  }
  const bool is_half = whole.file == RegisterFile::special && last - first + 1 < whole.count;
  return whole.part(first + (is_half ? 1 : 0), last - first + 1);
}

/// A short cut for most operands: v5 or s2.
Register plain_register(std::string_view word) {
  if (word.size() < 2 || word.size() > 4 || (word[0] != 'v' && word[0] != 's')) return {};
  uint16_t index = 0;
  for (const char c : word.substr(1)) {
    if (!is_digit(c)) return {};
    index = 10 * index + c - '0';
  }
  return index < max_registers ? Register{word[0] == 'v' ? RegisterFile::vgpr : RegisterFile::sgpr, 0, index, 1}
                               : Register{};
}

/// Whether no symbol can take the name of a register: `V1` and `a1` are good names for a constant.
bool is_only_a_register(std::string_view name) { return name.front() != 'a' && name.front() == to_lower(name.front()); }

}  // namespace

Register register_named(std::string_view word) {
  size_t digits = word.size();
  while (digits != 0 && is_digit(word[digits - 1])) --digits;
  const RegisterFile file = digits == word.size() ? RegisterFile::none : file_named(word.substr(0, digits));
  if (file != RegisterFile::none) {
    uint16_t index = max_registers;
    std::from_chars(word.begin() + digits, word.end(), index);
    return {file, 0, std::min(index, max_registers), 1};
  }
  if (word.size() < 2) return {};
  for (const SpecialRegister& special : special_registers) {
    if (!equals_folded(word, special.name)) continue;
    return {RegisterFile::special, 0, static_cast<uint16_t>(&special - special_registers),
            static_cast<uint16_t>(special.is_pair ? 2 : 1)};
  }
  return {};
}

Register register_after(Sweep& sweep, Cursor& cursor, std::string_view word) {
  if (const Register reg = plain_register(word)) return reg;
  const Register fixed = register_named(word);
  if (fixed.first == max_registers) fail(word, "register index is out of range");
  if (fixed && is_only_a_register(word)) return fixed.count == 1 ? fixed : parse_index(sweep, cursor, fixed, word);

  const RegisterFile file = cursor.peek() == '[' ? file_named(word) : RegisterFile::none;
  const bool is_agpr = fixed && word[0] == 'a' && has(sweep.processor(), Feature::agprs);
  Symbol& symbol = sweep.symbols.find(word);
  // Only a guess that is needed is made, since a wrong one costs a sweep.
  const bool is_needed = sweep.symbols.is_defined(symbol) || (file == RegisterFile::none && !is_flag(word) && !is_agpr);
  const Value value = is_needed ? sweep.symbols.read(symbol) : Value{.missing = &symbol};
  sweep.unknown |= value.missing == &sweep.symbols.faulty;
  if (sweep.kernel() && is_allocated(value.reg.file) && value.reg.variable == 0) {
    sweep.kernel()->raw_tuples.of(value.reg.file) |= bits_of(value.reg);
  }
  if (value.reg) return parse_index(sweep, cursor, value.reg, symbol.name);
  if (file != RegisterFile::none) return parse_index(sweep, cursor, {file, 0, 0, max_registers}, word);
  return value.missing == nullptr ? Register{} : fixed;
}

std::string spell(Register reg) {
  if (reg.file == RegisterFile::special) return std::string(special_registers[reg.first].name);
  constexpr std::string_view prefixes[] = {"", "v", "s", "a", "ttmp"};
  const std::string_view prefix = prefixes[static_cast<int>(reg.file)];
  if (reg.count == 1) return std::string(prefix) + std::to_string(reg.first);
  return fmt::format("{}[{}:{}]", prefix, reg.first, reg.first + reg.count - 1);
}

Register parse_register(Sweep& sweep, Cursor& cursor) {
  if (!starts_name(cursor.peek())) return {};
  Cursor lookahead = cursor;
  const std::string_view word = lookahead.word();
  const Register reg = lookahead.peek() == '(' || word == "." ? Register{} : register_after(sweep, lookahead, word);
  if (reg) cursor = lookahead;
  return reg;
}

bool is_reserved_register_name(std::string_view name) {
  return name == "off" || (register_named(name) && is_only_a_register(name));
}

}  // namespace gcnkit::as
