// The short form is written in gfx9's spellings, and has gfx9's meanings. This says the same for gfx6 to gfx8, in as
// many instructions as it takes, or refuses. A translation writes only what the original would, and the kernel's
// scratch registers: never VCC, SCC or M0. Whatever is not known here goes to the encoder as it stands, which accepts
// it or says that the target lacks it.
#include <algorithm>
#include <cmath>
#include <list>

#include <fmt/format.h>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/counters.hpp"
#include "asm/isa/features.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {
namespace {

/// d = second(first(a, b), c)
struct Fusion {
  std::string_view name, first, second;
};

constexpr Fusion fusions[] = {
    {"v_lshl_add_u32", "v_lshlrev_b32", "v_add_u32"}, {"v_add_lshl_u32", "v_add_u32", "v_lshlrev_b32"},
    {"v_add3_u32", "v_add_u32", "v_add_u32"},         {"v_lshl_or_b32", "v_lshlrev_b32", "v_or_b32"},
    {"v_and_or_b32", "v_and_b32", "v_or_b32"},        {"v_or3_b32", "v_or_b32", "v_or_b32"},
    {"v_xad_u32", "v_xor_b32", "v_add_u32"},
};

/// The adds that have no carry, and the one with a carry that gives the same result.
constexpr std::pair<std::string_view, std::string_view> plain_adds[] = {
    {"v_add_u32", "v_add_co_u32"}, {"v_sub_u32", "v_sub_co_u32"}, {"v_subrev_u32", "v_subrev_co_u32"},
    {"v_add_i32", "v_add_co_u32"}, {"v_sub_i32", "v_sub_co_u32"},
};

/// On gfx9 these leave the high half of their result alone, and on gfx8 they clear it.
constexpr std::string_view half_writers[] = {"v_mad_f16",   "v_mad_u16",       "v_mad_i16",
                                             "v_fma_f16",   "v_div_fixup_f16", "v_mac_f16",
                                             "v_madak_f16", "v_madmk_f16",     "v_interp_p2_f16"};

/// Before gfx9, v_sin_f32 and v_cos_f32 give up beyond this many turns.
constexpr double most_turns = 256;
/// The FFT and rotate modes of ds_swizzle_b32 start here.
constexpr int64_t first_special_swizzle = 0xc000;

constexpr int64_t max_scalar_offset = 0xfffff, max_vector_offset = 4095, max_gfx9_vmcnt = 63;

using isa::spelling_for;
using Tokens = std::span<const Token>;

bool overlap(Register a, Register b) {
  return a.file == b.file && a.variable == b.variable && a.first < b.first + b.count && b.first < a.first + a.count;
}

/// As generated text.
std::string quote(Tokens tokens) {
  std::vector<Token> quoted(tokens.begin(), tokens.end());
  std::list<std::string> words;
  for (Token& token : quoted) {
    if (token.reg) token = {.kind = Token::Kind::word, .word = words.emplace_back(spell_generated(token.reg))};
  }
  return spell(quoted);
}

class Translator {
 public:
  Translator(Pass& pass, const Statement& statement)
      : pass_(pass),
        statement_(statement),
        generation_(pass.processor().generation),
        name_(isa::base_name(statement.mnemonic)) {}

  bool run() {
    const auto start = static_cast<uint32_t>(pass_.here().number);
    if (!translate()) return false;
    if (!has_generated_) return true;
    pass_.memory.add(2 * sizeof(Translation));
    pass_.kernel->translations.push_back({{pass_.section_index, start, static_cast<uint32_t>(pass_.here().number)},
                                          pass_.reader.place(),
                                          swaps_operands_ || vector_instructions_ > (name_.starts_with("v_") ? 1 : 0)});
    return true;
  }

 private:
  bool translate() {
    if (const std::string_view local = spelling_for(generation_, name_); local != name_) {
      const std::string mnemonic = fmt::format("{}{}", local, suffix());
      emit(pass_, {mnemonic, statement_.tokens});
      return true;
    }
    if (generation_ == 6 && (name_ == "buffer_wbinvl1_vol" || name_ == "s_dcache_inv_vol")) {
      emit(pass_, {name_.substr(0, name_.rfind('_')), statement_.tokens});
      return true;
    }
    if (name_.starts_with("v_")) return vector_instruction();
    if (name_.starts_with("s_")) return scalar_instruction();
    if (name_ == "ds_swizzle_b32") return check_swizzle();
    if (name_.ends_with("_load_format_d16_x") && generation_ == 8 &&
        !has_feature(pass_.processor(), isa::Features::packed_d16)) {
      refuse("would clear the high half of the result");
    }
    if (generation_ == 6 && name_.ends_with("_dwordx3") && !name_.starts_with("flat_")) return triple_access();
    if (name_.starts_with("global_")) return global_access();
    if (name_.starts_with("flat_")) return flat_access();
    return generation_ == 6 && (name_ == "ds_read_b128" || name_ == "ds_write_b128") && wide_lds_access();
  }

  /// Divides the tokens into operands and modifiers, and takes "offset:N" out of those. Gives the number of operands.
  size_t split() {
    const Tokens tokens = statement_.tokens;
    size_t start = 0;
    size_t end = 0;
    for (; end < tokens.size(); ++end) {
      const bool is_call = end + 1 < tokens.size() && tokens[end + 1].is('(');
      if (tokens[end].kind == Token::Kind::word && !is_call && tokens[end].word != "off") break;
      if (!tokens[end].is(',')) continue;
      if (end > start) operands_.push_back(tokens.subspan(start, end - start));
      start = end + 1;
    }
    if (end > start) operands_.push_back(tokens.subspan(start, end - start));
    modifier_tokens_ = tokens.subspan(end);
    std::vector<Token> rest(tokens.begin() + end, tokens.end());
    const auto offset = std::ranges::find(rest, "offset", &Token::word);
    if (rest.end() - offset >= 3 && offset[2].kind == Token::Kind::integer) {
      offset_ = offset[2].value;
      offset_at_ = offset[2].source;
      rest.erase(offset, offset + 3);
    }
    const auto others = std::ranges::find_if_not(rest, &Token::is_addressing_mode);
    addressing_ = spell({rest.begin(), others});
    modifiers_ = spell({others, rest.end()});
    return operands_.size();
  }

  bool loads() const { return name_.find("_load_") != std::string_view::npos; }
  std::string operand(size_t index) const { return quote(operands_[index]); }
  std::string_view suffix() const { return statement_.mnemonic.substr(name_.size()); }
  Register reg(size_t index) const { return operands_[index].size() == 1 ? operands_[index][0].reg : Register{}; }
  Register scratch(Scratch kind, unsigned count) { return pass_.kernel->scratch(kind, count); }
  Register pair() { return scratch(Scratch::sgpr_pair, 2); }

  Register vgprs(size_t index, unsigned count) const {
    if (reg(index).file != RegisterFile::vgpr || (count != 0 && reg(index).count != count)) {
      fail(operands_[index][0].source, count > 1 ? fmt::format("expected {} VGPRs", count) : "expected a VGPR");
    }
    return reg(index);
  }

  [[noreturn]] void refuse(std::string_view reason, const char* at = nullptr) const {
    fail(at, fmt::format("{} {}", pass_.processor().name, reason));
  }

  /// Whether it is a form that has its own encoding and can only take its operands as they stand.
  bool is_dpp_or_sdwa() const {
    constexpr std::string_view plain_modifiers[] = {"clamp", "mul", "div"};
    const auto is_special = [&](const Token& token) {
      return token.kind == Token::Kind::word && std::ranges::count(plain_modifiers, token.word) == 0;
    };
    return suffix() == "_dpp" || suffix() == "_sdwa" || std::ranges::any_of(modifier_tokens_, is_special);
  }

  /// The address is not known here, and the offset is taken to show its alignment.
  void check_alignment(int64_t bytes) const {
    if (offset_ % bytes == 0) return;
    refuse(fmt::format("rounds this access's address down, so its offset must be a multiple of {}", bytes), offset_at_);
  }

  void check_offset(int64_t low, int64_t high) const {
    if (offset_ < low || offset_ > high) {
      fail(offset_at_, fmt::format("this offset must be from {} to {}, not {}", low, high, offset_));
    }
  }

  template <class... Values>
  bool code(fmt::format_string<Values...> format, Values&&... values) {
    const std::string text = fmt::format(format, std::forward<Values>(values)...);
    has_generated_ = true;
    vector_instructions_ += text.starts_with("v_") ? 1 : 0;
    generate(pass_, text);
    return true;
  }

  bool vector_instruction() {
    const auto* add = std::ranges::find(plain_adds, name_, [](const auto& row) { return row.first; });
    if (add != std::end(plain_adds)) return split() == 3 && plain_add(spelling_for(generation_, add->second));
    const auto* fusion = std::ranges::find(fusions, name_, &Fusion::name);
    if (fusion != std::end(fusions)) return split() == 4 && modifiers_.empty() && unfuse(*fusion);
    if (generation_ < 8 && (name_ == "v_lshlrev_b64" || name_ == "v_lshrrev_b64" || name_ == "v_ashrrev_i64")) {
      swaps_operands_ = true;
      return split() == 3 && code("{}{} {}, {}, {} {}", name_.substr(0, 6), name_.substr(9), operand(0), operand(2),
                                  operand(1), modifiers_);
    }
    if (generation_ == 8 && std::ranges::count(half_writers, name_) != 0) return split() >= 3 && write_low_half();
    if (name_ == "v_sin_f32" || name_ == "v_cos_f32") return split() == 2 && reduce_angle();
    if (name_ != "v_swap_b32" || split() != 2 || !modifiers_.empty()) return false;
    const Register spare = scratch(Scratch::vgprs, 1);
    code("v_mov_b32 {}, {}", spare, vgprs(0, 1));
    code("v_mov_b32 {}, {}", vgprs(0, 1), vgprs(1, 1));
    return code("v_mov_b32 {}, {}", vgprs(1, 1), spare);
  }

  /// The operands, with another in one place.
  std::string operands_with(size_t place, Register other, size_t count) const {
    std::vector<std::string> operands(count);
    for (size_t index = 0; index < count; ++index)
      operands[index] = index == place ? spell_generated(other) : operand(index);
    return fmt::to_string(fmt::join(operands, ", "));
  }

  bool write_low_half() {
    // Only gfx8 has these with SDWA, which says for itself what becomes of the other half.
    if (suffix() == "_sdwa" || modifiers_.find("_sel") != std::string::npos) return false;
    const Register result = vgprs(0, 1);
    const Register whole = scratch(Scratch::vgprs, 1);
    if (name_ == "v_mac_f16") code("v_mov_b32 {}, {}", whole, result);
    code("{} {} {}", statement_.mnemonic, operands_with(0, whole, operands_.size()), modifiers_);
    return code("v_mov_b32_sdwa {}, {} dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:WORD_0", result, whole);
  }

  /// Taking off the whole turns is exact. Adding 0 to them keeps the sign of an angle of -0.
  bool reduce_angle() {
    const Token& first = operands_[1][0];
    if (first.kind == Token::Kind::real && std::abs(std::bit_cast<double>(first.value)) <= most_turns) return false;
    if (is_dpp_or_sdwa()) refuse("must first reduce the angle, so this cannot use DPP or SDWA");
    const Register angle = scratch(Scratch::vgprs, 1);
    code("v_trunc_f32 {}, {}", angle, operand(1));
    code("v_add_f32 {0}, 0, {0}", angle);
    code("v_sub_f32 {0}, {1}, {0}", angle, operand(1));
    return code("{} {}, {} {}", statement_.mnemonic, operand(0), angle, modifiers_);
  }

  bool check_swizzle() {
    split();
    if (offset_ >= first_special_swizzle || statement_.has_word("FFT") || statement_.has_word("ROTATE")) {
      refuse("has neither the FFT nor the rotate mode of this instruction", offset_at_);
    }
    return false;
  }

  bool unfuse(const Fusion& fusion) {
    const Register result = vgprs(0, 1);
    const std::string partial = spell_generated(overlap(reg(3), result) ? scratch(Scratch::vgprs, 1) : result);
    binary(fusion.first, partial, operand(1), operand(2));
    return binary(fusion.second, spell_generated(result), partial, operand(3));
  }

  bool binary(std::string_view name, const std::string& result, const std::string& a, const std::string& b) {
    if (name == "v_add_u32") return code("{}_e64 {}, {}, {}, {}", carry_add(), result, pair(), a, b);
    return name == "v_lshlrev_b32" ? code("{} {}, {}, {}", name, result, b, a)
                                   : code("{} {}, {}, {}", name, result, a, b);
  }

  std::string_view carry_add() const { return spelling_for(generation_, "v_add_co_u32"); }

  bool plain_add(std::string_view name) {
    if (statement_.has_word("clamp") && (name_.ends_with("i32") || generation_ < 8)) refuse("cannot clamp this sum");
    if (is_dpp_or_sdwa()) {
      if (generation_ < 8) refuse("has neither DPP nor SDWA");
      // These encodings can only put the carry in VCC.
      code("s_mov_b64 {}, vcc", pair());
      code("{}{} {}, vcc, {}, {} {}", name, suffix(), operand(0), operand(1), operand(2), modifiers_);
      return code("s_mov_b64 vcc, {}", pair());
    }
    // The encoding that can put the carry elsewhere takes no literal.
    std::string first = operand(1);
    const Token& token = operands_[1][0];
    if (token.kind == Token::Kind::real || (token.kind == Token::Kind::integer && !is_inline_integer(token.value))) {
      code("s_mov_b32 {}, {}", pair().part(0), first);
      first = spell_generated(pair().part(0));
    }
    return code("{}_e64 {}, {}, {}, {} {}", name, operand(0), pair(), first, operand(2), modifiers_);
  }

  bool scalar_instruction() {
    if (name_ == "s_waitcnt") return wait();
    if (is_scalar_load(name_)) return scalar_load();
    if (generation_ == 8 || (name_ != "s_cmp_eq_u64" && name_ != "s_cmp_lg_u64") || split() != 2) return false;
    code("s_xor_b64 {}, {}, {}", pair(), operand(0), operand(1));
    if (name_ == "s_cmp_lg_u64") return true;
    code("s_cselect_b32 {}, 1, 0", pair().part(0));
    return code("s_cmp_eq_u32 {}, 0", pair().part(0));
  }

  /// vmcnt has fewer bits here. Waiting for more is safe.
  bool wait() {
    Statement shorter = statement_;
    const auto counter = std::ranges::find(shorter.tokens, "vmcnt", &Token::word);
    if (shorter.tokens.end() - counter > 2 && counter[2].value <= max_gfx9_vmcnt) {
      counter[2].value = std::min<int64_t>(counter[2].value, isa::no_wait(pass_.processor())[isa::vmcnt]);
    }
    emit(pass_, shorter);
    return true;
  }

  bool scalar_load() {
    if (split() < 2 || operands_.size() > 3) return false;
    const bool has_register = operands_.size() == 3 && reg(2);
    if (operands_.size() == 3 && !has_register) {
      if (operands_[2].size() != 1 || operands_[2][0].kind != Token::Kind::integer || offset_ != 0) return false;
      offset_ = operands_[2][0].value;
      offset_at_ = operands_[2][0].source;
    }
    check_offset(0, max_scalar_offset);
    std::string offset = has_register ? operand(2) : std::to_string(generation_ < 8 ? offset_ / 4 : offset_);
    if (has_register && offset_ != 0) {
      code("s_cselect_b32 {}, 1, 0", pair().part(1));
      code("s_add_u32 {}, {}, {}", pair().part(0), offset, offset_);
      code("s_cmp_lg_u32 {}, 0", pair().part(1));
      offset = spell_generated(pair().part(0));
    } else if (generation_ < 8 && offset_ % 4 != 0) {
      fail(offset_at_, "this offset must be a multiple of 4");
    } else if (generation_ == 6 && offset_ / 4 > UINT8_MAX) {
      code("s_mov_b32 {}, {}", pair().part(0), offset_);
      offset = spell_generated(pair().part(0));
    }
    return code("{} {}, {}, {} {}", name_, operand(0), operand(1), offset, modifiers_);
  }

  /// The 64-bit address of base + vector + offset_, which is then 0.
  Register full_address(Register base, Register vector) {
    if (!base && offset_ == 0) return vector;
    const Register sum = scratch(Scratch::vgprs, 2);
    const auto add = [&](const std::string& low, Register to_low, int high, Register to_high) {
      code("{}_e64 {}, {}, {}, {}", carry_add(), sum.part(0), pair(), low, to_low);
      code("v_addc_u32_e64 {0}, {1}, {2}, {3}, {1}", sum.part(1), pair(), high, to_high);
      vector = sum;
    };
    if (base) {
      code("v_mov_b32 {}, {}", sum.part(1), base.part(1));
      add(spell_generated(base.part(0)), vector, 0, sum.part(1));
    }
    if (const int64_t offset = std::exchange(offset_, 0); offset != 0) {
      if (!is_inline_integer(offset)) code("s_mov_b32 {}, {}", pair().part(0), offset);
      add(is_inline_integer(offset) ? std::to_string(offset) : spell_generated(pair().part(0)), vector.part(0),
          offset < 0 ? -1 : 0, vector.part(1));
    }
    return sum;
  }

  bool emit_flat(size_t count, size_t address_index, Register address) {
    return code("flat{} {} {}", name_.substr(name_.find('_')), operands_with(address_index, address, count),
                modifiers_);
  }

  /// Of the operands before a scalar base, the address comes first unless there is a result.
  size_t address_index(size_t count) const { return loads() || count == 3 ? 1 : 0; }

  bool flat_access() {
    if (generation_ == 6 || split() < 2 || offset_ == 0) return false;
    check_offset(0, max_vector_offset);
    const size_t index = address_index(operands_.size());
    return emit_flat(operands_.size(), index, full_address({}, vgprs(index, 2)));
  }

  bool global_access() {
    if (split() < 3) fail(nullptr, "too few operands for instruction");
    check_offset(-max_vector_offset - 1, max_vector_offset);
    const size_t count = operands_.size() - 1;
    const Register base = reg(count);
    if (operand(count) != "off" && (base.file != RegisterFile::sgpr || base.count != 2)) {
      fail(operands_[count][0].source, "expected a pair of SGPRs, or 'off'");
    }
    const size_t index = address_index(count);
    const Register vector = vgprs(index, base ? 1 : 2);
    return generation_ == 6 ? buffer_access(count, base, vector) : emit_flat(count, index, full_address(base, vector));
  }

  /// gfx6 has no flat addressing, but a buffer can span all of memory.
  bool buffer_access(size_t count, Register base, Register vector) {
    const bool returns = count == 3;
    if (name_.starts_with("global_atomic") && returns != statement_.has_word("glc")) {
      fail(nullptr, "an atomic has a result if it has glc, and only then");
    }
    if (statement_.has_word("lds")) refuse("cannot load global memory into LDS");
    check_alignment(name_.ends_with("byte") ? 1 : name_.ends_with("short") ? 2 : 4);
    if (offset_ < 0) vector = full_address(std::exchange(base, {}), vector);
    const Register descriptor = scratch(Scratch::descriptor, 4);
    code("s_mov_b64 {}, {}", descriptor.part(0, 2), base ? spell_generated(base) : "0");
    Register data = vgprs(loads() ? 0 : count - 1, 0);
    if (data.count > 4) fail(nullptr, "an access takes at most 4 VGPRs");
    // A buffer atomic returns its result in place of its data.
    if (returns) {
      const Register copy = scratch(Scratch::vgprs, 2 + data.count).part(2, data.count);
      for (unsigned index = 0; index < data.count; ++index) {
        code("v_mov_b32 {}, {}", copy.part(index), data.part(index));
      }
      data = copy;
    }
    code("buffer{} {}, {}, {}, 0 {} offset:{} {}", name_.substr(name_.find('_')), data, vector, descriptor,
         base ? "offen" : "addr64", offset_, modifiers_);
    if (!returns) return true;
    code("s_waitcnt vmcnt(0) expcnt(0)");
    const Register result = vgprs(0, name_.ends_with("_x2") ? 2 : 1);
    for (unsigned index = 0; index < result.count; ++index) {
      code("v_mov_b32 {}, {}", result.part(index), data.part(index));
    }
    return true;
  }

  /// LLVM encodes three-dword accesses for gfx6, but the hardware has them only from gfx7.
  bool triple_access() {
    if (split() < 3) return false;
    check_offset(name_.starts_with("global_") ? -max_vector_offset - 1 : 0, max_vector_offset);
    check_alignment(4);
    const size_t data_index = loads() || name_.starts_with("buffer_") ? 0 : 1;
    const Register data = vgprs(data_index, 3);
    const Register address = reg(1 - data_index);
    const auto overwrites_address = [&](Register part) { return loads() && overlap(address, part); };
    std::array parts{data.part(0, 2), data.part(2)};
    if (overwrites_address(parts[0])) std::swap(parts[0], parts[1]);
    if (overwrites_address(parts[0])) {
      fail(nullptr, "on gfx6 this takes two loads, and both would overwrite the address");
    }
    for (const Register part : parts) {
      const std::string text =
          fmt::format("{}{} {} {} offset:{} {}", name_.substr(0, name_.size() - 2), part.count == 2 ? "x2" : "",
                      operands_with(data_index, part, operands_.size()), addressing_,
                      offset_ + 4 * (part.first - data.first), modifiers_);
      name_.starts_with("global_") ? emit_written(pass_, parse_generated(pass_, text)) : void(code("{}", text));
    }
    return true;
  }

  bool wide_lds_access() {
    if (split() != 2) return false;
    check_offset(0, UINT16_MAX);
    const bool reads = name_ == "ds_read_b128";
    Register address = vgprs(reads ? 1 : 0, 1);
    const Register data = vgprs(reads ? 0 : 1, 4);
    check_alignment(8);
    if (offset_ / 8 >= UINT8_MAX) {
      code("s_mov_b32 {}, {}", pair().part(0), std::exchange(offset_, 0));
      binary("v_add_u32", spell_generated(scratch(Scratch::vgprs, 1)), spell_generated(pair().part(0)),
             spell_generated(address));
      address = scratch(Scratch::vgprs, 1);
    }
    const std::string offsets = fmt::format("offset0:{} offset1:{} {}", offset_ / 8, offset_ / 8 + 1, modifiers_);
    return reads ? code("ds_read2_b64 {}, {} {}", data, address, offsets)
                 : code("ds_write2_b64 {}, {}, {} {}", address, data.part(0, 2), data.part(2, 2), offsets);
  }

  Pass& pass_;
  const Statement& statement_;
  unsigned generation_;
  std::string_view name_;
  std::vector<Tokens> operands_;
  Tokens modifier_tokens_;
  std::string addressing_;  ///< the modifiers of a buffer access that come before its offset
  std::string modifiers_;
  int64_t offset_ = 0;
  const char* offset_at_ = nullptr;
  bool has_generated_ = false;
  bool swaps_operands_ = false;
  unsigned vector_instructions_ = 0;
};

}  // namespace

bool translate(Pass& pass, const Statement& statement) {
  return pass.processor().generation < 9 && pass.kernel->settings.translates && Translator(pass, statement).run();
}

}  // namespace gcnkit::as
