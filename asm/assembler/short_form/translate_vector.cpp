// The translations of vector ALU instructions.
#include <algorithm>
#include <cmath>

#include "asm/assembler/short_form/translator.hpp"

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

/// Before gfx9 these pass a denormal on, whatever the mode.
constexpr std::string_view selections[] = {"v_min_f32", "v_max_f32", "v_min3_f32", "v_max3_f32", "v_med3_f32"};

/// On gfx6 these are wrong for infinities, or in their condition, and LLVM works around them.
constexpr std::string_view faulty_on_gfx6[] = {"v_fract_f64",         "v_frexp_mant_f32",    "v_frexp_mant_f64",
                                               "v_frexp_exp_i32_f32", "v_frexp_exp_i32_f64", "v_div_scale_f64"};

/// Before gfx9, v_sin_f32 and v_cos_f32 give up beyond this many turns.
constexpr double most_turns = 256;

class VectorTranslator : public Translator {
 public:
  using Translator::Translator;

 private:
  bool translate() override {
    const auto* sum = std::ranges::find(plain_adds, name_, [](const auto& row) { return row.first; });
    if (sum != std::end(plain_adds)) return split() == 3 && plain_add(isa::spelling_for(generation_, sum->second));
    const auto* fusion = std::ranges::find(fusions, name_, &Fusion::name);
    if (fusion != std::end(fusions)) return split() == 4 && modifiers_.empty() && unfuse(*fusion);
    if (generation_ < 8 && (name_ == "v_lshlrev_b64" || name_ == "v_lshrrev_b64" || name_ == "v_ashrrev_i64")) {
      swaps_operands_ = true;
      return split() == 3 && code("{}{} {}, {}, {} {}", name_.substr(0, 6), name_.substr(9), operand(0), operand(2),
                                  operand(1), modifiers_);
    }
    if (generation_ == 8 && std::ranges::count(half_writers, name_) != 0) return split() >= 3 && write_low_half();
    if (name_ == "v_sin_f32" || name_ == "v_cos_f32") return split() == 2 && reduce_angle();
    if (pass_.kernel->plan.may_flush && std::ranges::count(selections, name_) != 0) {
      return split() >= 3 && select_and_flush();
    }
    if (generation_ == 6 && name_ == "v_fract_f32") return split() == 2 && fraction();
    if (generation_ == 6 && std::ranges::count(faulty_on_gfx6, name_) != 0) {
      refuse("gets this wrong for some values; under '.translations off' it is assembled all the same");
    }
    if (name_ != "v_swap_b32" || split() != 2 || !modifiers_.empty()) return false;
    const Register spare = scratch(Scratch::vgprs, 1);
    code("v_mov_b32 {}, {}", spare, vgprs(0, 1));
    code("v_mov_b32 {}, {}", vgprs(0, 1), vgprs(1, 1));
    return code("v_mov_b32 {}, {}", vgprs(1, 1), spare);
  }

  bool is_sdwa() const {
    return suffix() == "_sdwa" || std::ranges::any_of(std::array{"dst_sel", "dst_unused", "src0_sel", "src1_sel"},
                                                      [&](const char* word) { return statement_.has_word(word); });
  }

  /// Whether it is a form that has its own encoding and can only take its operands as they stand.
  bool is_dpp_or_sdwa() const {
    constexpr std::string_view plain_modifiers[] = {"clamp", "mul", "div"};
    const auto is_special = [&](const Token& token) {
      return token.kind == Token::Kind::word && std::ranges::count(plain_modifiers, token.word) == 0;
    };
    return suffix() == "_dpp" || suffix() == "_sdwa" || std::ranges::any_of(modifier_tokens_, is_special);
  }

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

  bool unfuse(const Fusion& fusion) {
    const Register result = vgprs(0, 1);
    const Register partial = overlap(reg(3), result) ? scratch(Scratch::vgprs, 1) : result;
    binary(fusion.first, partial, operand(1), operand(2));
    return binary(fusion.second, result, spell_generated(partial), operand(3));
  }

  bool binary(std::string_view name, Register result, const std::string& a, const std::string& b) {
    if (name == "v_add_u32") return add(result, a, b);
    return name == "v_lshlrev_b32" ? code("{} {}, {}, {}", name, result, b, a)
                                   : code("{} {}, {}, {}", name, result, a, b);
  }

  bool write_low_half() {
    // Only gfx8 has these with SDWA, which says for itself what becomes of the other half.
    if (is_sdwa()) return false;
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

  /// gfx6's may give 1.0, and mishandles infinities. The minimum drops a NaN, so a product with 0 brings that back.
  bool fraction() {
    const Register rest = scratch(Scratch::vgprs, 1);
    code("v_floor_f32 {}, {}", rest, operand(1));
    code("v_sub_f32 {0}, {1}, {0}", rest, operand(1));
    code("v_min_f32 {0}, {1}, {0}", rest, std::bit_cast<uint32_t>(std::nextafter(1.0F, 0.0F)));
    return code("v_fma_f32 {}, {}, 0, {} {}", operand(0), operand(1), rest, modifiers_);
  }

  /// Taking away 0 changes nothing but a denormal. The same DPP controls make it run in the same lanes.
  bool select_and_flush() {
    if (is_sdwa()) refuse("does not flush this result");
    code("{} {} {}", statement_.mnemonic, operands_with(0, vgprs(0, 1), operands_.size()), modifiers_);
    if (!is_dpp_or_sdwa()) return code("v_subrev_f32 {0}, 0, {0}", reg(0));
    code("v_mov_b32 {}, 0", scratch(Scratch::vgprs, 1));
    return code("v_subrev_f32 {0}, {1}, {0} {2}", reg(0), scratch(Scratch::vgprs, 1), modifiers_);
  }
};

}  // namespace

bool translate_vector(Pass& pass, const Statement& statement) { return VectorTranslator(pass, statement).run(); }

}  // namespace gcnkit::as
