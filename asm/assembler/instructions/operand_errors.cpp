// Where LLVM's parser says nothing of a wrong operand, or too little.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/instructions/encoder.hpp"
#include "asm/assembler/text/source.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {
namespace {

/// The values that a field takes, in instructions whose name starts so. An empty modifier means a plain operand.
struct Field {
  std::string_view prefix;
  std::string_view modifier;
  int64_t low, high;
};

constexpr Field fields[] = {
    {"buffer_", "offset", 0, 4095}, {"tbuffer_", "offset", 0, 4095},
    {"ds_", "offset", 0, 65535},    {"ds_", "offset0", 0, 255},
    {"ds_", "offset1", 0, 255},     {"v_", "row_mask", 0, 15},
    {"v_", "bank_mask", 0, 15},     {"v_", "cbsz", 0, 7},
    {"v_", "abid", 0, 15},          {"v_", "blgp", 0, 7},
    {"image_", "dmask", 0, 15},     {"s_setreg_imm32", "", INT32_MIN, UINT32_MAX},
};

/// Their only operand is 16 bits.
constexpr std::string_view short_immediates[] = {"s_nop",          "s_waitcnt",      "s_sleep",
                                                 "s_sethalt",      "s_setkill",      "s_setprio",
                                                 "s_incperflevel", "s_decperflevel", "s_trap"};

std::optional<Field> field_of(std::string_view mnemonic, std::string_view modifier, size_t position) {
  if (mnemonic.starts_with("s_atc_probe") && position == 0) return Field{{}, {}, 0, 127};
  if (std::ranges::count(short_immediates, mnemonic) != 0) return Field{{}, {}, INT16_MIN, UINT16_MAX};
  for (const Field& field : fields) {
    if (mnemonic.starts_with(field.prefix) && modifier == field.modifier) return field;
  }
  return std::nullopt;
}

bool has_misplaced_offset(std::span<const Token> tokens) {
  const auto offset = std::ranges::find(tokens, "offset", &Token::word);
  const auto belongs_after = [](const Token& token) {
    return token.word == "glc" || token.word == "slc" || token.word == "gds";
  };
  return offset != tokens.end() && (std::any_of(tokens.begin(), offset, belongs_after) ||
                                    std::ranges::any_of(offset, tokens.end(), &Token::is_addressing_mode));
}

bool uses_dpp_or_sdwa(const Statement& statement) {
  return statement.mnemonic.ends_with("_dpp") || statement.mnemonic.ends_with("_sdwa") ||
         std::ranges::any_of(statement.tokens, [](const Token& token) {
           const std::string_view word = token.word;
           return word.starts_with("row_") || word.starts_with("wave_") || word == "quad_perm" ||
                  (word.ends_with("_sel") && word != "op_sel");
         });
}

/// LLVM does not count a literal that lit() forces.
std::optional<Mistake> find_second_literal(std::span<const Token> tokens) {
  std::optional<int64_t> literal;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    const bool is_forced = index >= 2 && tokens[index - 2].word == "lit";
    if (token.kind != Token::Kind::integer || !(is_forced || (token.is_operand && !is_inline_integer(token.value)))) {
      continue;
    }
    if (literal.value_or(token.value) != token.value) {
      return Mistake{token.source, "an instruction has room for one literal"};
    }
    literal = token.value;
  }
  return std::nullopt;
}

/// The instructions that a generation lacks, and what to write there.
struct Substitute {
  std::string_view prefix;
  unsigned first, last;  ///< the generations that lack it
  std::string_view advice;
};

constexpr Substitute substitutes[] = {
    {"v_lshl_b32", 8, 9, "write v_lshlrev_b32, with the count first"},
    {"v_lshr_b32", 8, 9, "write v_lshrrev_b32, with the count first"},
    {"v_ashr_i32", 8, 9, "write v_ashrrev_i32, with the count first"},
    {"v_lshl_b64", 8, 9, "write v_lshlrev_b64, with the count first"},
    {"v_lshr_b64", 8, 9, "write v_lshrrev_b64, with the count first"},
    {"v_ashr_i64", 8, 9, "write v_ashrrev_i64, with the count first"},
    {"v_lshlrev_b64", 6, 7, "write v_lshl_b64, with the value first"},
    {"v_lshrrev_b64", 6, 7, "write v_lshr_b64, with the value first"},
    {"v_ashrrev_i64", 6, 7, "write v_ashr_i64, with the value first"},
    {"v_add_u32", 6, 7, "write v_add_i32, with a carry as its second operand"},
    {"v_sub_u32", 6, 7, "write v_sub_i32, with a carry as its second operand"},
    {"v_subrev_u32", 6, 7, "write v_subrev_i32, with a carry as its second operand"},
    {"v_mul_lo_i32", 8, 9, "write v_mul_lo_u32"},
    {"v_movrel", 9, 9, "index registers with s_set_gpr_idx_on"},
    {"buffer_wbinvl1_vol", 6, 6, "write buffer_wbinvl1"},
    {"s_dcache_inv_vol", 6, 6, "write s_dcache_inv"},
    {"global_", 7, 8, "write flat_*, with a 64-bit address in VGPRs"},
    {"global_", 6, 6, "write buffer_* with addr64"},
    {"flat_", 6, 6, "write buffer_* with addr64"},
};

std::optional<std::string> respell(const Processor& processor, const Statement& statement, LlvmEncoder& encoder) {
  const std::string_view name = isa::base_name(statement.mnemonic);
  for (const isa::Spelling& row : isa::spellings) {
    const std::string_view local = row.on(processor.generation);
    if (local.empty() || local == name || (name != row.gfx6 && name != row.gfx8 && name != row.gfx9)) continue;
    const std::string mnemonic = fmt::format("{}{}", local, statement.mnemonic.substr(name.size()));
    if (encoder.encode({mnemonic, statement.tokens}).code.size != 0) {
      return fmt::format("{} spells this instruction {}", processor.name, mnemonic);
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_misaligned(const Processor& processor, const Statement& statement) {
  for (const Token& token : statement.tokens) {
    const Register reg = token.reg;
    const unsigned alignment = isa::scalar_alignment(reg.count);
    if (reg.file == RegisterFile::sgpr && reg.first % alignment != 0) {
      return fmt::format("{} is not aligned: {} SGPRs must start at a multiple of {}", spell(reg), reg.count,
                         alignment);
    }
    const bool is_vector = reg.file == RegisterFile::vgpr || reg.file == RegisterFile::agpr;
    if (!processor.unified_vgprs || !is_vector || reg.first % 2 == 0) continue;
    if (reg.count > 1 || statement.mnemonic.starts_with("ds_gws")) {
      return fmt::format("{} is not aligned: on {} {} must start at an even register", spell(reg), processor.name,
                         reg.count > 1 ? "a tuple" : "a GWS operand");
    }
  }
  return std::nullopt;
}

std::string describe_missing(const Processor& processor, std::string_view name) {
  std::string message = fmt::format("{} has no instruction {}", processor.name, name);
  const auto* substitute = std::ranges::find_if(substitutes, [&](const Substitute& row) {
    return name.starts_with(row.prefix) && processor.generation >= row.first && processor.generation <= row.last;
  });
  return substitute == std::end(substitutes) ? message : fmt::format("{}; {}", message, substitute->advice);
}

/// The built-in include file that defines a macro.
const EmbeddedFile* find_macro_file(std::string_view macro) {
  const auto found = std::ranges::find_if(embedded_files(), [&](const EmbeddedFile& file) {
    return file.text.find(fmt::format("\n.macro {} ", macro)) != std::string_view::npos ||
           file.text.find(fmt::format("\n.macro {}\n", macro)) != std::string_view::npos;
  });
  return found == embedded_files().end() ? nullptr : &*found;
}

/// For a statement that LLVM has refused without saying that a number is the cause.
std::optional<std::string> find_oversized(const Processor& processor, const Statement& statement) {
  const std::string_view name = statement.mnemonic;
  const bool is_short =
      name.starts_with("s_") && !name.starts_with("s_pack") && name.find("k_") != std::string_view::npos;
  for (const Token& token : statement.tokens) {
    if (token.kind != Token::Kind::integer) continue;
    if (is_scalar_load(name) && processor.generation == 6 && token.value > UINT8_MAX) {
      return fmt::format("on {} this offset is at most 255 dwords, or else an SGPR that holds bytes", processor.name);
    }
    const int bits = is_short ? 16 : 32;
    if (token.value < -(int64_t{1} << (bits - 1)) || token.value >= int64_t{1} << bits) {
      return fmt::format("{} does not fit in the {} bits of this instruction's constant", token.value, bits);
    }
  }
  return std::nullopt;
}

/// Whether the statement would be right with VGPRs in place of its AGPRs.
bool fails_by_agprs(Statement statement, LlvmEncoder& encoder) {
  bool has_agprs = false;
  for (Token& token : statement.tokens) {
    if (token.reg.file != RegisterFile::agpr) continue;
    token.reg.file = RegisterFile::vgpr;
    has_agprs = true;
  }
  return has_agprs && encoder.encode(statement).code.size != 0;
}

/// The mnemonic that gives the same result when its first two sources change places.
std::optional<std::string> commuted(std::string_view mnemonic) {
  constexpr std::pair<std::string_view, std::string_view> mirrors[] = {{"_subrev_", "_sub_"}, {"_subbrev_", "_subb_"},
                                                                       {"_lt_", "_gt_"},      {"_le_", "_ge_"},
                                                                       {"_nlt_", "_ngt_"},    {"_nle_", "_nge_"}};
  constexpr std::string_view commutative[] = {"_add_", "_addc_", "_mul_", "_mac_", "_fmac_", "_min_",
                                              "_max_", "_and_",  "_or_",  "_xor_", "_xnor_", "_eq_",
                                              "_ne_",  "_neq_",  "_lg_",  "_nlg_"};
  const auto has = [&](std::string_view part) { return mnemonic.find(part) != std::string_view::npos; };
  const auto with = [&](std::string_view old, std::string_view fresh) {
    return std::string(mnemonic).replace(mnemonic.find(old), old.size(), fresh);
  };
  for (const auto& [one, other] : mirrors) {
    if (has(one)) return with(one, other);
    if (has(other)) return with(other, one);
  }
  const bool order_matters = has("min_legacy") || has("max_legacy");
  return std::ranges::any_of(commutative, has) && !order_matters ? std::optional(std::string(mnemonic)) : std::nullopt;
}

/// Only the first source of a 32-bit encoding can be a literal.
std::optional<std::string> suggest_swap(const Statement& statement, LlvmEncoder& encoder) {
  const std::optional<std::string> mnemonic = commuted(statement.mnemonic);
  const auto literal = std::ranges::find_if(statement.tokens, &Token::is_operand) - statement.tokens.begin();
  if (!mnemonic || literal < 2 || literal == std::ssize(statement.tokens)) return std::nullopt;
  Statement swapped{*mnemonic, statement.tokens};
  std::swap(swapped.tokens[literal], swapped.tokens[literal - 2]);
  if (encoder.encode(swapped).code.size == 0) return std::nullopt;
  return fmt::format("only the first source can be a literal; swap the two sources{}",
                     *mnemonic == statement.mnemonic ? "" : ", and write " + *mnemonic);
}

}  // namespace

std::optional<Mistake> find_overflow(const Statement& statement) {
  const std::vector<Token>& tokens = statement.tokens;
  if (statement.has_word("lit")) {
    if (auto mistake = find_second_literal(tokens)) return mistake;
  }
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.kind != Token::Kind::integer && token.kind != Token::Kind::real) continue;
    if (index >= 2 && tokens[index - 2].word.ends_with("cnt_sat")) continue;  // it takes any count
    const std::string_view modifier = index >= 2 && tokens[index - 1].is(':') ? tokens[index - 2].word : "";
    const std::optional<Field> field = field_of(statement.mnemonic, modifier, index);
    if (token.kind == Token::Kind::real && (!modifier.empty() || (field && field->prefix.empty()))) {
      return Mistake{token.source, "expected an integer"};
    }
    if (token.kind == Token::Kind::integer && field && (token.value < field->low || token.value > field->high)) {
      return Mistake{token.source,
                     fmt::format("this {} must be from {} to {}, not {}", modifier.empty() ? "operand" : modifier,
                                 field->low, field->high, token.value)};
    }
  }
  return std::nullopt;
}

std::string explain(const Processor& processor, const Statement& statement, LlvmEncoder& encoder,
                    const std::string& error) {
  const std::string_view name = statement.mnemonic;
  if (auto message = respell(processor, statement, encoder)) return *message;
  if (processor.generation < 8 && uses_dpp_or_sdwa(statement)) {
    return fmt::format("{} has neither DPP nor SDWA", processor.name);
  }
  if (error.starts_with("instruction not supported")) return describe_missing(processor, name);
  if (const EmbeddedFile* file = error.starts_with("invalid instruction") ? find_macro_file(name) : nullptr) {
    return fmt::format("{} is a macro; it needs .include \"{}\"", name, file->name);
  }
  if (error.starts_with("invalid instruction") || find_overflow(statement)) return error;
  if (auto message = find_misaligned(processor, statement)) return *message;
  if (fails_by_agprs(statement, encoder)) {
    if (!processor.has_agprs) return fmt::format("{} has no AGPRs", processor.name);
    return fmt::format(
        "{} cannot {}; go through a VGPR, with v_accvgpr_read_b32 or v_accvgpr_write_b32", processor.name,
        name.starts_with("v_") || processor.unified_vgprs ? "use an AGPR here" : "load or store an AGPR");
  }
  if (auto message = suggest_swap(statement, encoder)) return *message;
  if (statement.has_word("lds") && statement.tokens.size() > 2) {
    const Statement shorter{name, {statement.tokens.begin() + 2, statement.tokens.end()}};
    if (encoder.encode(shorter).code.size != 0) {
      return fmt::format("a load into LDS has no destination register; write {} {}", name, spell(shorter.tokens));
    }
  }
  if (has_misplaced_offset(statement.tokens)) {
    return "modifiers go in this order: idxen, offen, addr64, offset:N, glc, slc, gds";
  }
  if (name.starts_with("ds_gws")) {
    const bool takes_value = name == "ds_gws_init" || name == "ds_gws_barrier" || name == "ds_gws_sema_br";
    return fmt::format("{}; the form is {} {}offset:ID gds", error, name, takes_value ? "VGPR " : "");
  }
  if (auto message = find_oversized(processor, statement)) return *message;
  if (name.starts_with("global_") && error.starts_with("invalid operand")) {
    return error + "; the address is a VGPR and a pair of SGPRs, or a pair of VGPRs and 'off'";
  }
  if (error.starts_with("literal operands are not supported")) {
    return "this encoding takes no literal, only an integer from -16 to 64 or an inline real; put the value in a "
           "register";
  }
  return error;
}

}  // namespace gcnkit::as
