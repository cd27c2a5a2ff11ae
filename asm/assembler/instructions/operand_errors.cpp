// Messages for the wrong operands of which LLVM's parser says nothing, or too little.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/instructions/encoder.hpp"
#include "asm/assembler/text/source.hpp"
#include "asm/isa/spellings.hpp"

namespace gcnkit::as {
namespace {

/// The values that a field takes, in the instructions that have a trait. An empty modifier means a plain operand.
struct FieldRange {
  Trait trait;
  std::string_view modifier;
  int64_t low, high;
};

// clang-format off
constexpr FieldRange field_ranges[] = {
    {Trait::buffer,                 "offset",    0,         4095},
    {Trait::data_share,             "offset",    0,         65535},
    {Trait::data_share,             "offset0",   0,         255},
    {Trait::data_share,             "offset1",   0,         255},
    {Trait::vector_alu,             "row_mask",  0,         15},
    {Trait::vector_alu,             "bank_mask", 0,         15},
    {Trait::vector_alu,             "cbsz",      0,         7},
    {Trait::vector_alu,             "abid",      0,         15},
    {Trait::vector_alu,             "blgp",      0,         7},
    {Trait::has_truth_table,        "bitop3",    0,         255},
    {Trait::image,                  "dmask",     0,         15},
    {Trait::sets_hardware_register, "",          INT32_MIN, UINT32_MAX},
    {Trait::short_immediate,        "",          INT16_MIN, UINT16_MAX},
    {Trait::probes_address,         "",          0,         127},
};
// clang-format on

const FieldRange* range_of(const Statement& statement, std::string_view modifier, size_t position) {
  if (statement.has(Trait::probes_address) && position != 0) return nullptr;
  const auto* range = std::ranges::find_if(
      field_ranges, [&](const FieldRange& row) { return statement.has(row.trait) && modifier == row.modifier; });
  return range == std::end(field_ranges) ? nullptr : range;
}

bool has_misplaced_offset(std::span<const Token> tokens) {
  const auto offset = std::ranges::find(tokens, "offset", &Token::word);
  const auto belongs_after = [](const Token& token) {
    constexpr std::string_view last[] = {"glc", "slc", "sc0", "sc1", "nt", "gds"};
    return std::ranges::count(last, token.word) != 0;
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
std::optional<StatementError> find_second_literal(std::span<const Token> tokens) {
  std::optional<int64_t> literal;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    const bool is_forced = index >= 2 && tokens[index - 2].word == "lit";
    if (token.kind != Token::Kind::integer || !(is_forced || (token.is_operand && !is_inline_integer(token.value)))) {
      continue;
    }
    if (literal.value_or(token.value) != token.value) {
      return StatementError{token.source, "an instruction has room for one literal"};
    }
    literal = token.value;
  }
  return std::nullopt;
}

/// What to write on a target that lacks an instruction.
constexpr std::pair<std::string_view, std::string_view> substitutes[] = {
    {"v_lshl_b32", "v_lshlrev_b32, with the count first"},
    {"v_lshr_b32", "v_lshrrev_b32, with the count first"},
    {"v_ashr_i32", "v_ashrrev_i32, with the count first"},
    {"v_lshl_b64", "v_lshlrev_b64, with the count first"},
    {"v_lshr_b64", "v_lshrrev_b64, with the count first"},
    {"v_ashr_i64", "v_ashrrev_i64, with the count first"},
    {"v_lshlrev_b64", "v_lshl_b64, with the value first"},
    {"v_lshrrev_b64", "v_lshr_b64, with the value first"},
    {"v_ashrrev_i64", "v_ashr_i64, with the value first"},
    {"v_add_u32", "v_add_i32, with a carry as its second operand"},
    {"v_sub_u32", "v_sub_i32, with a carry as its second operand"},
    {"v_subrev_u32", "v_subrev_i32, with a carry as its second operand"},
    {"v_mul_lo_i32", "v_mul_lo_u32"},
    {"v_mad_f32", "v_fma_f32, which rounds once"},
    {"v_mac_f32", "v_fmac_f32, which rounds once"},
    {"v_madak_f32", "v_fmaak_f32, which rounds once"},
    {"v_madmk_f32", "v_fmamk_f32, which rounds once"},
    {"buffer_inv", "buffer_wbinvl1"},
    {"buffer_wbinvl1_vol", "buffer_wbinvl1"},
    {"s_dcache_inv_vol", "s_dcache_inv"},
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
    if (!has(processor, Feature::aligned_vgpr_tuples) || !is_vector || reg.first % 2 == 0) continue;
    if (reg.count > 1 || statement.has(Trait::gws)) {
      return fmt::format("{} is not aligned: on {} {} must start at an even register", spell(reg), processor.name,
                         reg.count > 1 ? "a tuple" : "a GWS operand");
    }
  }
  return std::nullopt;
}

/// Finds a cache modifier of the other generations, and says what means as much here.
std::optional<std::string> find_foreign_policy(const Processor& processor, const Statement& statement) {
  if (statement.has(Trait::scalar)) return std::nullopt;
  const auto advice = [&](std::string_view modifier, std::string_view instead) {
    return fmt::format("{} has no {}; write {}", processor.name, modifier, instead);
  };
  const bool is_atomic = statement.has(Trait::atomic);
  if (!has(processor, Feature::scope_bits)) {
    if (statement.has_word("nt")) return advice("nt", "slc");
    if (!statement.has_word("sc0") && !statement.has_word("sc1")) return std::nullopt;
    return advice("scope bits", is_atomic ? "glc for the old value" : "glc for an access that other workgroups see");
  }
  if (statement.has_word("slc")) return advice("slc", "nt");
  if (statement.has_word("lds") && statement.has(Trait::global, Trait::scratch)) {
    return advice("lds modifier here", "global_load_lds_* or scratch_load_lds_*");
  }
  if (!statement.has_word("glc")) return std::nullopt;
  return advice("glc", is_atomic
                           ? "sc0 for the old value"
                           : "sc1 for the device's scope or sc0 sc1 for the system's, since sc0 alone may hit in L1");
}

std::string advice_for_missing(const Processor& processor, const Statement& statement) {
  if (has(processor, Feature::scope_bits)) {
    if (statement.has(Trait::invalidates_vector_cache)) return "; write buffer_inv sc1";
    if (statement.has(Trait::invalidates_l2)) return "; write buffer_inv sc0 sc1";
  }
  for (const auto& [spelling, name] : isa::respelt) {
    if (statement.mnemonic == spelling && has(processor, Feature::agprs)) return fmt::format("; its name was {}", name);
  }
  for (const auto& [name, substitute] : substitutes) {
    if (isa::base_name(statement.mnemonic) == name) return fmt::format("; write {}", substitute);
  }
  if (statement.has(Trait::relative_source, Trait::relative_result)) return "; index registers with s_set_gpr_idx_on";
  if (!statement.has(Trait::global, Trait::flat) || has(processor, Feature::flat_segments)) return "";
  if (!has(processor, Feature::flat)) return "; write buffer_* with addr64";
  return statement.has(Trait::global) ? "; write flat_*, with a 64-bit address in VGPRs" : "";
}

/// The built-in include file that defines a macro.
const EmbeddedFile* find_macro_file(std::string_view macro) {
  const auto found = std::ranges::find_if(embedded_files(), [&](const EmbeddedFile& file) {
    return file.text.find(fmt::format("\n.macro {} ", macro)) != std::string_view::npos ||
           file.text.find(fmt::format("\n.macro {}\n", macro)) != std::string_view::npos;
  });
  return found == embedded_files().end() ? nullptr : &*found;
}

/// Finds a number that is too large, in a statement that LLVM has refused without saying so.
std::optional<std::string> find_oversized(const Processor& processor, const Statement& statement) {
  const bool has_short_offset = statement.has(Trait::scalar_load) && !has(processor, Feature::gcn3_encoding) &&
                                !has(processor, Feature::smem_literal_offset);
  for (const Token& token : statement.tokens) {
    if (token.kind != Token::Kind::integer) continue;
    if (has_short_offset && token.value > UINT8_MAX) {
      return fmt::format("on {} this offset is at most 255 dwords, or else an SGPR that holds bytes", processor.name);
    }
    const int bits = statement.has(Trait::short_constant) ? 16 : 32;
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
std::optional<std::string> commuted(const Statement& statement) {
  constexpr std::pair<std::string_view, std::string_view> mirrors[] = {{"_subrev_", "_sub_"}, {"_subbrev_", "_subb_"},
                                                                       {"_lt_", "_gt_"},      {"_le_", "_ge_"},
                                                                       {"_nlt_", "_ngt_"},    {"_nle_", "_nge_"}};
  std::string mnemonic(statement.mnemonic);
  if (statement.has(Trait::commutative)) return mnemonic;
  for (const auto& [one, other] : mirrors) {
    if (const size_t at = mnemonic.find(one); at < mnemonic.size()) return mnemonic.replace(at, one.size(), other);
    if (const size_t at = mnemonic.find(other); at < mnemonic.size()) return mnemonic.replace(at, other.size(), one);
  }
  return std::nullopt;
}

/// Only the first source of a 32-bit encoding can be a literal.
std::optional<std::string> suggest_swap(const Statement& statement, LlvmEncoder& encoder) {
  const std::optional<std::string> mnemonic = commuted(statement);
  const auto literal = std::ranges::find_if(statement.tokens, &Token::is_operand) - statement.tokens.begin();
  if (!mnemonic || literal < 2 || literal == std::ssize(statement.tokens)) return std::nullopt;
  Statement swapped{*mnemonic, statement.tokens};
  std::swap(swapped.tokens[literal], swapped.tokens[literal - 2]);
  if (encoder.encode(swapped).code.size == 0) return std::nullopt;
  return fmt::format("only the first source can be a literal; swap the two sources{}",
                     *mnemonic == statement.mnemonic ? "" : ", and write " + *mnemonic);
}

}  // namespace

std::optional<StatementError> find_overflow(const Statement& statement) {
  const std::vector<Token>& tokens = statement.tokens;
  if (statement.has_word("lit")) {
    if (auto error = find_second_literal(tokens)) return error;
  }
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.kind != Token::Kind::integer && token.kind != Token::Kind::real) continue;
    if (index >= 2 && tokens[index - 2].word.ends_with("cnt_sat")) continue;  // That takes any count.
    const std::string_view modifier = index >= 2 && tokens[index - 1].is(':') ? tokens[index - 2].word : "";
    const FieldRange* field = range_of(statement, modifier, index);
    if (token.kind == Token::Kind::real &&
        (!modifier.empty() || (field && !statement.has(Trait::sets_hardware_register)))) {
      return StatementError{token.source, "expected an integer"};
    }
    if (token.kind == Token::Kind::integer && field && (token.value < field->low || token.value > field->high)) {
      return StatementError{
          token.source, fmt::format("this {} must be from {} to {}, not {}", modifier.empty() ? "operand" : modifier,
                                    field->low, field->high, token.value)};
    }
  }
  return std::nullopt;
}

std::string explain(const Processor& processor, const Statement& statement, LlvmEncoder& encoder,
                    const std::string& error) {
  const std::string_view name = statement.mnemonic;
  if (auto message = respell(processor, statement, encoder)) return *message;
  if (!has(processor, Feature::dpp) && uses_dpp_or_sdwa(statement)) {
    return fmt::format("{} has neither DPP nor SDWA", processor.name);
  }
  if (error.starts_with("instruction not supported")) {
    return fmt::format("{} has no instruction {}{}", processor.name, name, advice_for_missing(processor, statement));
  }
  if (const EmbeddedFile* file = error.starts_with("invalid instruction") ? find_macro_file(name) : nullptr) {
    return fmt::format("{} is a macro; it needs .include \"{}\"", name, file->name);
  }
  if (error.starts_with("invalid instruction") || find_overflow(statement)) return error;
  if (auto message = find_foreign_policy(processor, statement)) return *message;
  if (auto message = find_misaligned(processor, statement)) return *message;
  if (fails_by_agprs(statement, encoder)) {
    if (!has(processor, Feature::agprs)) return fmt::format("{} has no AGPRs", processor.name);
    return fmt::format(
        "{} cannot {}; go through a VGPR, with v_accvgpr_read_b32 or v_accvgpr_write_b32", processor.name,
        statement.has(Trait::vector_alu) || has(processor, Feature::agpr_memory_operands) ? "use an AGPR here"
                                                                                          : "load or store an AGPR");
  }
  if (auto message = suggest_swap(statement, encoder)) return *message;
  if (statement.has_word("lds") && statement.tokens.size() > 2) {
    const Statement shorter{name, {statement.tokens.begin() + 2, statement.tokens.end()}};
    if (encoder.encode(shorter).code.size != 0) {
      return fmt::format("a load into LDS has no destination register; write {} {}", name, spell(shorter.tokens));
    }
  }
  if (has_misplaced_offset(statement.tokens)) {
    return has(processor, Feature::scope_bits)
               ? "modifiers go in this order: idxen, offen, offset:N, sc0, nt, sc1, lds"
               : "modifiers go in this order: idxen, offen, addr64, offset:N, glc, slc, gds";
  }
  if (statement.has(Trait::gws)) {
    return fmt::format("{}; the form is {} {}offset:ID gds", error, name,
                       statement.has(Trait::gws_takes_value) ? "VGPR " : "");
  }
  if (auto message = find_oversized(processor, statement)) return *message;
  if (statement.has(Trait::global) && error.starts_with("invalid operand")) {
    return error + "; the address is a VGPR and a pair of SGPRs, or a pair of VGPRs and 'off'";
  }
  if (error.starts_with("literal operands are not supported")) {
    return "this encoding takes no literal, only an integer from -16 to 64 or an inline real; put the value in a "
           "register";
  }
  return error;
}

}  // namespace gcnkit::as
