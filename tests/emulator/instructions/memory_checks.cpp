// Every load, store and atomic against a model that knows only its name. Each lane has a slot of 32 bytes, which is
// filled from v[16:23], worked on with the data in v[24:27], and read back into v[36:43]. The result is v[32:35].
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "asm/isa/decode.hpp"
#include "asm/isa/features.hpp"
#include "asm/isa/form.hpp"
#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

using isa::Encoding;
using isa::Slot;

constexpr unsigned slot_bytes = 32, displacement = 8;

struct State {
  std::array<uint32_t, 8> memory;
  std::array<uint32_t, 4> data, result;
};

/// Words that are ordinary numbers in every float format, with equal pairs in some lanes so that comparisons succeed.
State state_of(unsigned lane) {
  State state{};
  uint32_t seed = lane + 1;
  const auto next = [&] { return ((seed = seed * 1664525 + 1013904223) & 0x83ff83ff) | 0x3c003c00; };
  for (uint32_t& word : state.memory) word = next();
  for (uint32_t& word : state.data) word = next();
  if (lane % 4 == 0) state.data = {state.memory[2], state.memory[3], state.memory[2], state.memory[3]};
  if (lane % 4 == 1) state.data[1] = state.memory[2];
  if (lane % 8 == 2) std::copy_n(&state.memory[2], 2, &state.data[2]);
  state.result.fill(0xcafecafe);
  return state;
}

/// `a` and `b` are the operands in the order of the text.
template <class U, class I, class F>
std::optional<U> updated(const std::string& operation, char type, U old, U a, U b) {
  const auto real = [](U bits) { return std::bit_cast<F>(bits); };
  const auto half_sum = [&](unsigned shift) {
    const auto half = [&](U bits) { return std::bit_cast<_Float16>(static_cast<uint16_t>(bits >> shift)); };
    return U{std::bit_cast<uint16_t>(static_cast<_Float16>(half(old) + half(a)))} << shift;
  };
  const auto bfloat_sum = [&](unsigned shift) {
    const auto bfloat = [&](U bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits >> shift << 16)); };
    int exponent = 0;
    const float fraction = std::frexp(bfloat(old) + bfloat(a), &exponent);
    return U{bits(std::ldexp(std::nearbyint(fraction * 256), exponent - 8)) >> 16} << shift;
  };
  const auto marked = [&](unsigned shift) {
    const auto word = static_cast<uint32_t>(uint64_t{a} >> shift);
    return uint64_t{word >> 31 != 0 ? word & 0x7fffffff : static_cast<uint32_t>(uint64_t{old} >> shift)} << shift;
  };
  const bool is_less = type == 'f' ? real(a) < real(old) : type == 'i' ? I(a) < I(old) : a < old;
  const std::map<std::string, U> results = {{"add", type == 'f' ? std::bit_cast<U>(real(old) + real(a)) : old + a},
                                            {"pk", half_sum(0) | half_sum(16)},
                                            {"pk_bf16", bfloat_sum(0) | bfloat_sum(16)},
                                            {"sub", old - a},
                                            {"rsub", a - old},
                                            {"and", old & a},
                                            {"or", old | a},
                                            {"xor", old ^ a},
                                            {"min", is_less ? a : old},
                                            {"max", is_less ? old : a},
                                            {"inc", old >= a ? 0 : old + 1},
                                            {"dec", old == 0 || old > a ? a : old - 1},
                                            {"swap", a},
                                            {"wrxchg", a},
                                            {"write", a},
                                            {"cmpswap", old == b ? a : old},
                                            {"cmpst", old == a ? b : old},
                                            {"mskor", (old & ~a) | b},
                                            {"wrap", old >= a ? old - a : old + b},
                                            {"condxchg32", static_cast<U>(marked(0) | marked(32))}};
  return results.contains(operation) ? std::optional(results.at(operation)) : std::nullopt;
}

class Model {
 public:
  explicit Model(std::string name) : name_(std::move(name)) {}

  bool has(std::string_view part) const { return name_.find(part) != std::string::npos; }
  bool is_paired() const { return has("read2") || has("write2") || has("wrxchg2"); }
  bool is_load() const { return has("load") || has("read"); }
  bool is_store() const { return (has("store") || has("write")) && !has("src2"); }

  State after(State state) const {
    if (is_paired()) {
      for (unsigned half = 0; half < 2; ++half) exchange(state, half);
    } else if (is_load()) {
      load(state);
    } else if (is_store()) {
      const uint32_t high = state.data[0] >> 16;
      std::memcpy(&state.memory[displacement / 4], has("_hi") ? &high : state.data.data(), bytes());
    } else {
      bytes() == 8 ? update<uint64_t, int64_t, double>(state) : update<uint32_t, int32_t, float>(state);
    }
    return state;
  }

  unsigned bytes() const {
    for (const auto& [part, bytes] : {std::pair{"x2", 8},
                                      {"x3", 12},
                                      {"x4", 16},
                                      {"b128", 16},
                                      {"b96", 12},
                                      {"byte", 1},
                                      {"short", 2},
                                      {"pk_add", 4},
                                      {"_b8", 1},
                                      {"_u8", 1},
                                      {"_i8", 1},
                                      {"_b16", 2},
                                      {"_u16", 2},
                                      {"_i16", 2}}) {
      if (has(part)) return bytes;
    }
    return name_.ends_with("64") ? 8 : 4;
  }

 private:
  /// The st64 forms are given two offsets of 0, which make one access.
  void exchange(State& state, unsigned half) const {
    const unsigned dwords = bytes() / 4;
    if (has("st64") && half == 1) {
      if (!is_store()) std::copy_n(state.result.begin(), dwords, &state.result[dwords]);
      return;
    }
    for (unsigned i = 0; i < dwords; ++i) {
      uint32_t& word = state.memory[(has("st64") ? 0 : 1 + 2 * half) * dwords + i];
      if (!is_store()) state.result[half * dwords + i] = word;
      if (!is_load()) word = state.data[half * dwords + i];
    }
  }

  void load(State& state) const {
    if (bytes() >= 4) return void(std::memcpy(state.result.data(), &state.memory[displacement / 4], bytes()));
    const unsigned spare = 32 - 8 * bytes();
    const uint32_t top = state.memory[displacement / 4] << spare;
    const uint32_t value =
        has("_sbyte") || has("_sshort") || has("_i") ? static_cast<int32_t>(top) >> spare : top >> spare;
    state.result[0] = has("_hi") ? value << 16 | 0xcafe : has("d16") ? 0xcafe0000 | (value & 0xffff) : value;
  }

  template <class U, class I, class F>
  void update(State& state) const {
    const size_t start = has("atomic_") ? name_.find("atomic_") + 7 : 3;
    std::string operation = name_.substr(start, name_.find('_', start) - start);
    char type = has("atomic_") && !has("_f") ? 'u' : name_[name_.size() - 3];
    if (operation.size() == 4 ? operation.ends_with("min") || operation.ends_with("max") : operation == "fcmpswap") {
      type = operation[0] == 's' ? 'i' : operation[0];
      operation.erase(0, 1);
    }
    if (has("_bf16")) operation += "_bf16";
    std::array<U, 2> operands;
    U old;
    std::memcpy(operands.data(), has("src2") ? &state.memory[displacement / 4 + 2] : state.data.data(),
                sizeof operands);
    std::memcpy(&old, &state.memory[displacement / 4], sizeof old);
    const U now = updated<U, I, F>(operation, type, old, operands[0], operands[1]).value();
    std::memcpy(&state.memory[displacement / 4], &now, sizeof now);
    std::memcpy(state.result.data(), &old, sizeof old);
  }

  std::string name_;
};

/// The text that reaches a lane's slot in each kind of memory.
class Family {
 public:
  Family(Encoding encoding, const Model& model, bool gds, bool has_scope_bits)
      : encoding_(encoding), model_(model), gds_(gds ? " gds" : ""), returning_(has_scope_bits ? " sc0" : " glc") {}

  bool is_scalar() const { return encoding_ == Encoding::smem; }

  std::string set_up() const {
    std::string text =
        "v_lshlrev_b32 v1, 5, v0 / v_or_b32 v2, s40, v1 / v_mov_b32 v3, s41 / v_or_b32 v4, 8, v2 / v_mov_b32 v5, s41 / "
        "v_or_b32 v6, 8, v1 / v_mov_b32 v7, 0 / ";
    if (!gds_.empty()) text += "s_mov_b32 m0, 0x01001000 / ";
    for (unsigned i = 0; i < 4; ++i) text += fmt::format("v_mov_b32 v{}, 0xcafecafe / ", 32 + i);
    return text + whole_slot("store", "write", 16);
  }

  std::string whole_slot(const char* verb, const char* ds_verb, unsigned first) const {
    std::string text;
    for (unsigned i = 0; i < slot_bytes / 4; i += 2) {
      const std::string data = fmt::format("v[{}:{}]", first + i, first + i + 1);
      const bool loads = first != 16;
      if (encoding_ == Encoding::ds) {
        text += fmt::format("ds_{}_b64 {}, {} offset:{}{} / ", ds_verb, loads ? data : "v1", loads ? "v1" : data, 4 * i,
                            gds_);
      } else {
        text += fmt::format("buffer_{}_dwordx2 {}, {} offset:{} / ", verb, data,
                            encoding_ == Encoding::scratch ? "off, s[64:67], 0" : "v1, s[44:47], 0 offen", 4 * i);
      }
    }
    return text;
  }

  std::string operation(std::string_view mnemonic, const isa::Form& form) const {
    std::map<Slot, std::string> operands;
    for (const isa::Field& field : form.fields()) {
      const unsigned first = field.slot == Slot::dst ? 32 : field.slot == Slot::data1 ? 24 + field.dwords : 24;
      operands[field.slot] = fmt::format("{}[{}:{}]", is_scalar() ? 's' : 'v', first, first + field.dwords - 1);
    }
    const bool returns = operands.contains(Slot::dst), is_atomic = model_.has("atomic");
    const std::string result = returns ? operands[Slot::dst] + ", " : "";
    const std::string data = operands.contains(Slot::data0) ? ", " + operands[Slot::data0] : "";
    const char* glc = is_atomic && returns ? returning_ : "";
    switch (encoding_) {
      case Encoding::flat: return fmt::format("{} {}v[4:5]{}{} / ", mnemonic, result, data, glc);
      case Encoding::global: return fmt::format("{} {}v1{}, s[40:41] offset:8{} / ", mnemonic, result, data, glc);
      case Encoding::scratch: return fmt::format("{} {}v7{}, off offset:8 / ", mnemonic, result, data);
      case Encoding::ds:
        return fmt::format("{} {}{}{}{} {}{} / ", mnemonic, result, model_.has("src2") ? "v6" : "v1", data,
                           operands.contains(Slot::data1) ? ", " + operands[Slot::data1] : "",
                           model_.has("src2")   ? "offset:2"
                           : model_.has("st64") ? ""
                           : model_.is_paired() ? "offset0:1 offset1:3"
                                                : "offset:8",
                           gds_);
      default:
        return in_place(mnemonic, data.empty() ? operands[Slot::dst] : operands[Slot::data0], is_atomic && returns);
    }
  }

 private:
  /// Buffer and scalar atomics return their result in their data.
  std::string in_place(std::string_view mnemonic, const std::string& registers, bool returns) const {
    std::string text;
    for (unsigned i = 0; i < 4 && is_scalar(); ++i) {
      text += fmt::format("v_readlane_b32 s{0}, v{0}, 0 / v_readlane_b32 s{1}, v{1}, 0 / ", 24 + i, 32 + i);
    }
    const char* address = !is_scalar()           ? "v1, s[44:47], 0 offen offset:8"
                          : model_.has("buffer") ? "s[44:47], 8"
                                                 : "s[40:41], 8";
    text += fmt::format("{} {}, {}{} / s_waitcnt 0 / ", mnemonic, registers, address, returns ? returning_ : "");
    for (unsigned i = 0; i < (returns ? model_.bytes() / 4 : is_scalar() ? 4 : 0); ++i) {
      text += fmt::format("v_mov_b32 v{}, {}{} / ", 32 + i, is_scalar() ? 's' : 'v', (returns ? 24 : 32) + i);
    }
    return text;
  }

  Encoding encoding_;
  const Model& model_;
  std::string gds_;
  const char* returning_;
};

Check check_of(const std::string& target, const isa::Form& form, Encoding encoding, bool gds) {
  const isa::Opcode& opcode = isa::opcodes()[form.opcode];
  const Model model{std::string(opcode.name)};
  const Family family(encoding, model, gds, has(*Target::parse(target).processor, Feature::scope_bits));
  const bool returns = std::ranges::count(form.fields(), Slot::dst, &isa::Field::slot) != 0;
  const auto expected = [model, returns, is_scalar = family.is_scalar()](unsigned lane) {
    if (is_scalar && lane != 0) return Expectations();
    State state = model.after(state_of(lane));
    if (!returns) state.result = state_of(lane).result;
    Expectations words(state.result.begin(), state.result.end());
    words.insert(words.end(), state.memory.begin(), state.memory.end());
    return words;
  };
  const auto inputs = [](unsigned lane) {
    const State state = state_of(lane);
    Words words(state.memory.begin(), state.memory.end());
    words.insert(words.end(), state.data.begin(), state.data.end());
    return words;
  };
  return {target,
          fmt::format("; {}\n{}{}{}", opcode.name, family.set_up(), family.operation(opcode.mnemonic, form),
                      family.whole_slot("load", "read", 36)),
          expected, inputs};
}

bool is_plain_access(const Model& model) {
  for (const char* other : {"format", "lds", "gws", "addtid", "permute", "swizzle", "append", "consume", "ordered",
                            "nop", "rfe", "_tr_", "x8", "x16"}) {
    if (model.has(other)) return false;
  }
  return model.is_load() || model.is_store() || model.has("atomic") || model.has("ds_");
}

}  // namespace

Checks memory_checks() {
  // Of an atomic's forms, the one that returns.
  std::map<std::string, std::tuple<std::string, const isa::Form*, Encoding>> chosen;
  for (const char* target : {"gfx900", "gfx90a", "gfx701", "gfx942", "gfx950"}) {
    const Processor& processor = *Target::parse(target).processor;
    for (const isa::Form* form : isa::forms(processor)) {
      const std::string name(isa::opcodes()[form->opcode].name);
      const Encoding encoding = *isa::encoding_of(form->fixed, processor);
      if (encoding == Encoding::mimg || name.starts_with("v_") || !is_plain_access(Model(name)) ||
          target_with(name) != target) {
        continue;
      }
      const auto fields = form->fields();
      const bool has_result = std::ranges::count(fields, Slot::dst, &isa::Field::slot) != 0;
      const bool has_status = encoding == Encoding::mubuf && isa::get_bit(form->fixed, 55);
      if (!has_status && (!chosen.contains(name) || has_result)) chosen[name] = {target, form, encoding};
    }
  }
  Checks checks;
  for (const auto& [name, choice] : chosen) {
    const auto& [target, form, encoding] = choice;
    checks.push_back(check_of(target, *form, encoding, false));
    if (name == "ds_add_rtn_u32" || name == "ds_read2_b64") checks.push_back(check_of(target, *form, encoding, true));
  }
  return checks;
}

}  // namespace gcnkit::test
