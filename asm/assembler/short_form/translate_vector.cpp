// The translations of vector ALU instructions.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "asm/assembler/short_form/translator.hpp"
#include "asm/isa/counters.hpp"
#include "asm/isa/descriptor_settings.hpp"

namespace gcnkit::as {
namespace {

/// The instruction `name` computes second(first(a, b), c).
struct Fusion {
  std::string_view name, first, second;
};

constexpr Fusion fusions[] = {
    {"v_lshl_add_u32", "v_lshlrev_b32", "v_add_u32"}, {"v_add_lshl_u32", "v_add_u32", "v_lshlrev_b32"},
    {"v_add3_u32", "v_add_u32", "v_add_u32"},         {"v_lshl_or_b32", "v_lshlrev_b32", "v_or_b32"},
    {"v_and_or_b32", "v_and_b32", "v_or_b32"},        {"v_or3_b32", "v_or_b32", "v_or_b32"},
    {"v_xad_u32", "v_xor_b32", "v_add_u32"},
};

struct Equivalent {
  std::string_view name, other;
};

/// The 64-bit shifts, and the older ones that take their sources in the other order.
constexpr Equivalent reversed_shifts[] = {
    {"v_lshlrev_b64", "v_lshl_b64"}, {"v_lshrrev_b64", "v_lshr_b64"}, {"v_ashrrev_i64", "v_ashr_i64"}};

/// The adds that have no carry, and the ones with a carry that give the same result.
constexpr Equivalent plain_adds[] = {
    {"v_add_u32", "v_add_co_u32"}, {"v_sub_u32", "v_sub_co_u32"}, {"v_subrev_u32", "v_subrev_co_u32"},
    {"v_add_i32", "v_add_co_u32"}, {"v_sub_i32", "v_sub_co_u32"},
};

/// The instructions of Feature::unfused_mad, and the multiplication that each begins with.
constexpr Equivalent unfused_mads[] = {{"v_mad_f32", "v_mul_f32"},
                                       {"v_mac_f32", "v_mul_f32"},
                                       {"v_madak_f32", "v_mul_f32"},
                                       {"v_madmk_f32", "v_mul_f32"},
                                       {"v_mad_legacy_f32", "v_mul_legacy_f32"}};

/// The matrix shapes that gfx942 dropped, and those that have twice as many terms in each sum.
constexpr Equivalent shallow_shapes[] = {
    {"v_mfma_f32_32x32x2bf16", "v_mfma_f32_32x32x4_2b_bf16"}, {"v_mfma_f32_16x16x2bf16", "v_mfma_f32_16x16x4_4b_bf16"},
    {"v_mfma_f32_4x4x2bf16", "v_mfma_f32_4x4x4_16b_bf16"},    {"v_mfma_f32_32x32x4bf16", "v_mfma_f32_32x32x8_bf16"},
    {"v_mfma_f32_16x16x8bf16", "v_mfma_f32_16x16x16_bf16"},   {"v_mfma_i32_32x32x8i8", "v_mfma_i32_32x32x16_i8"},
    {"v_mfma_i32_16x16x16i8", "v_mfma_i32_16x16x32_i8"}};

/// Without Feature::mac_keeps_high_half, the instructions of these names clear the high half of their result.
constexpr std::string_view half_writers[] = {"v_mad_f16",   "v_mad_u16",       "v_mad_i16",
                                             "v_fma_f16",   "v_div_fixup_f16", "v_mac_f16",
                                             "v_madak_f16", "v_madmk_f16",     "v_interp_p2_f16"};

/// Without Feature::min_max_flush, these pass a denormal on, whatever the mode.
constexpr std::string_view selections[] = {"v_min_f32", "v_max_f32", "v_min3_f32", "v_max3_f32", "v_med3_f32"};

/// Under Erratum::inexact_fract_and_frexp, these are wrong for infinities or in their condition.
constexpr std::string_view inexact_instructions[] = {"v_fract_f64",         "v_frexp_mant_f32",    "v_frexp_mant_f64",
                                                     "v_frexp_exp_i32_f32", "v_frexp_exp_i32_f64", "v_div_scale_f64"};

/// Without Feature::wide_trigonometry, v_sin_f32 and v_cos_f32 give up beyond this many turns.
constexpr double most_turns = 256;

class VectorTranslator : public Translator {
 public:
  using Translator::Translator;

 private:
  bool translate() override {
    if (!target_has(Feature::mac_keeps_high_half) && target_has(Feature::dpp) && is_among(half_writers)) {
      return split() >= 3 && write_low_half();
    }
    if (!target_has(Feature::wide_trigonometry) && (name_ == "v_sin_f32" || name_ == "v_cos_f32")) {
      return split() == 2 && reduce_angle();
    }
    if (!target_has(Feature::min_max_flush) && (plan().flushes || plan().sets_mode) && is_among(selections)) {
      return split() >= 3 && select_and_flush();
    }
    if (target_has(Erratum::inexact_fract_and_frexp)) {
      if (name_ == "v_fract_f32") return split() == 2 && fraction();
      if (is_among(inexact_instructions)) {
        refuse("gets this wrong for some values; under '.translations off' it is assembled all the same");
      }
    }
    return target_lacks_it() && substitute();
  }

  const KernelPlan& plan() const { return sweep_.kernel()->plan; }
  bool is_among(std::span<const std::string_view> names) const { return std::ranges::count(names, name_) != 0; }

  template <class Row, size_t size>
  const Row* row_in(const Row (&table)[size]) const {
    const Row* row = std::ranges::find(table, name_, &Row::name);
    return row == std::end(table) ? nullptr : row;
  }

  bool substitute() {
    if (const Equivalent* sum = row_in(plain_adds)) return split() == 3 && plain_add(sum->other);
    if (const Fusion* fusion = row_in(fusions)) return split() == 4 && modifiers_.empty() && unfuse(*fusion);
    if (const Equivalent* shift = row_in(reversed_shifts)) {
      swaps_operands_ = true;
      return split() == 3 && code(shift->other, {operands_[0], operands_[2], operands_[1]}, {modifiers_});
    }
    if (const Equivalent* mad = row_in(unfused_mads)) {
      return split() == (statement_.has(Trait::accumulates) ? 3 : 4) && multiply_then_add(mad->other);
    }
    if (const Equivalent* shape = row_in(shallow_shapes)) {
      return target_has(Feature::matrix_double_rate) && split() == 4 && pad_factors(shape->other);
    }
    if (name_ != "v_swap_b32" || split() != 2 || !modifiers_.empty()) return false;
    const Register spare = scratch(ScratchKind::vgprs, 1);
    copy(spare, vgprs(0, 1));
    copy(vgprs(0, 1), vgprs(1, 1));
    copy(vgprs(1, 1), spare);
    return true;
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
    return suffix() == "_dpp" || suffix() == "_sdwa" || std::ranges::any_of(modifiers_, is_special);
  }

  bool plain_add(std::string_view name) {
    if (statement_.has_word("clamp") &&
        (statement_.has(Trait::signed_integers) || !target_has(Feature::integer_clamp))) {
      refuse("cannot clamp this sum");
    }
    if (is_dpp_or_sdwa()) {
      if (!target_has(Feature::dpp)) refuse("has neither DPP nor SDWA");
      // These encodings can only put the carry in VCC.
      const Register vcc = register_named("vcc");
      code("s_mov_b64", {pair(), vcc});
      code(fmt::format("{}{}", local(isa::find_opcode(name))->mnemonic, suffix()),
           {operands_[0], vcc, operands_[1], operands_[2]}, {modifiers_});
      return code("s_mov_b64", {vcc, pair()});
    }
    // The encoding that can put the carry elsewhere takes no literal.
    const Token& first = operands_[1][0];
    const bool is_literal =
        first.kind == Token::Kind::real || (first.kind == Token::Kind::integer && !is_inline_integer(first.value));
    return with_carry(name, operands_[0], is_literal ? in_sgpr(operands_[1]) : operands_[1], operands_[2], modifiers_);
  }

  bool unfuse(const Fusion& fusion) {
    const Register result = vgprs(0, 1);
    const Register partial = overlap(reg(3), result) ? scratch(ScratchKind::vgprs, 1) : result;
    binary(fusion.first, partial, operands_[1], operands_[2]);
    return binary(fusion.second, result, partial, operands_[3]);
  }

  bool binary(std::string_view name, Register result, const Tokens& a, const Tokens& b) {
    if (name == "v_add_u32") return with_carry("v_add_co_u32", result, a, b);
    return name == "v_lshlrev_b32" ? code(name, {result, b, a}) : code(name, {result, a, b});
  }

  /// An unfused multiply-add flushes denormals whatever the mode, so its two halves must run in a mode that does.
  bool multiply_then_add(std::string_view multiply) {
    constexpr isa::BitField field = isa::mode::denormals_32;
    const Tokens denormals = isa::HardwareField::mode | field.shift << 6 | (field.width - 1) << 11;
    if (plan().sets_mode) code("s_getreg_b32", {pair().part(0), denormals});
    if (plan().sets_mode || !plan().flushes) code("s_setreg_imm32_b32", {denormals, 0});
    const Register product = scratch(ScratchKind::vgprs, is_dpp_or_sdwa() ? 2 : 1).part(0);
    const Tokens& addend = operands_[statement_.has(Trait::accumulates) ? 0 : 3];
    // Only the first source of a multiplication can be a literal.
    if (name_ == "v_madmk_f32") code("v_mov_b32", {product, std::exchange(operands_[2], product)});
    if (is_dpp_or_sdwa()) {
      // The last instruction has the same DPP controls, and so writes the same lanes.
      const Register zero = scratch(ScratchKind::vgprs, 2).part(1);
      code("v_mov_b32", {zero, 0});
      code("v_mov_b32", {product, 0});
      code(multiply, {product, operands_[1], operands_[2]}, {modifiers_});
      code("v_add_f32", {product, addend, product});
      code("v_or_b32", {operands_[0], zero, product}, {modifiers_});
    } else {
      code(multiply, {product, operands_[1], operands_[2]});
      code("v_add_f32", {operands_[0], addend, product}, {modifiers_});
    }
    if (plan().sets_mode) return code("s_setreg_b32", {denormals, pair().part(0)});
    return plan().flushes || code("s_setreg_imm32_b32", {denormals, isa::keep_denormals});
  }

  /// The added terms are 0. The matrix unit reads every lane, so the factors are copied with all of them on.
  bool pad_factors(std::string_view deeper) {
    // LLVM takes one of the old names for a shape whose factors are pairs.
    if (reg(1).count != 1 || reg(2).count != 1) return false;
    const Register padded = scratch(ScratchKind::vgprs, 4), exec = register_named("exec");
    code("s_mov_b64", {pair(), exec});
    code("s_mov_b64", {exec, -1});
    for (const unsigned factor : {0, 1}) {
      const Register source = reg(1 + factor);
      code(source.file == RegisterFile::agpr ? "v_accvgpr_read_b32" : "v_mov_b32", {padded.part(2 * factor), source});
      code("v_mov_b32", {padded.part(2 * factor + 1), 0});
    }
    code("s_mov_b64", {exec, pair()});
    return code(deeper, {operands_[0], padded.part(0, 2), padded.part(2, 2), operands_[3]}, {modifiers_});
  }

  bool write_low_half() {
    // SDWA says for itself what becomes of the other half.
    if (is_sdwa()) return false;
    const Register result = vgprs(0, 1);
    const Register whole = scratch(ScratchKind::vgprs, 1);
    if (statement_.has(Trait::accumulates)) copy(whole, result);
    code(statement_.mnemonic, operands_with(0, whole, operands_.size()), {modifiers_});
    const Tokens low = Tokens::flag("WORD_0"), preserve = Tokens::flag("UNUSED_PRESERVE");
    return code("v_mov_b32_sdwa", {result, whole},
                {Tokens::field("dst_sel", low), Tokens::field("dst_unused", preserve), Tokens::field("src0_sel", low)});
  }

  /// Taking off the whole turns is exact. Adding 0 to them keeps the sign of an angle of -0.
  bool reduce_angle() {
    const Token& first = operands_[1][0];
    if (first.kind == Token::Kind::real && std::abs(std::bit_cast<double>(first.value)) <= most_turns) return false;
    if (is_dpp_or_sdwa()) refuse("must first reduce the angle, so this cannot use DPP or SDWA");
    const Register angle = scratch(ScratchKind::vgprs, 1);
    code("v_trunc_f32", {angle, operands_[1]});
    code("v_add_f32", {angle, 0, angle});
    code("v_sub_f32", {angle, operands_[1], angle});
    return code(statement_.mnemonic, {operands_[0], angle}, {modifiers_});
  }

  /// The faulty v_fract_f32 may give 1.0, and mishandles infinities. The minimum here drops a NaN, so a product with 0
  /// brings that back.
  bool fraction() {
    const Register rest = scratch(ScratchKind::vgprs, 1);
    code("v_floor_f32", {rest, operands_[1]});
    code("v_sub_f32", {rest, operands_[1], rest});
    code("v_min_f32", {rest, std::bit_cast<uint32_t>(std::nextafter(1.0F, 0.0F)), rest});
    return code("v_fma_f32", {operands_[0], operands_[1], 0, rest}, {modifiers_});
  }

  /// Taking away 0 changes nothing but a denormal. The same DPP controls make it run in the same lanes.
  bool select_and_flush() {
    if (is_sdwa()) refuse("does not flush this result");
    const Register result = vgprs(0, 1);
    code(statement_.mnemonic, operands_, {modifiers_});
    if (!is_dpp_or_sdwa()) return code("v_subrev_f32", {result, 0, result});
    const Register zero = scratch(ScratchKind::vgprs, 1);
    code("v_mov_b32", {zero, 0});
    return code("v_subrev_f32", {result, zero, result}, {modifiers_});
  }
};

}  // namespace

bool translate_vector(Sweep& sweep, const Statement& statement) { return VectorTranslator(sweep, statement).run(); }

}  // namespace gcnkit::as
