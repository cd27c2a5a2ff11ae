// From an instruction's text to its bytes in the current section.
#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"
#include "asm/assembler/short_kernel.hpp"

namespace gcnkit::as {
namespace {

bool is_branch(std::string_view mnemonic) {
  if (mnemonic.starts_with("s_cbranch_")) return mnemonic != "s_cbranch_join" && mnemonic != "s_cbranch_g_fork";
  return mnemonic == "s_branch" || mnemonic == "s_call_b64";
}

void count_registers(Pass& pass, const Statement& statement) {
  for (const Token& token : statement.tokens) {
    if (token.reg.file != RegisterFile::vgpr && token.reg.file != RegisterFile::sgpr) continue;
    int64_t& next_free =
        (token.reg.file == RegisterFile::vgpr ? pass.next_free_vgpr : pass.next_free_sgpr)->value.number;
    next_free = std::max<int64_t>(next_free, token.reg.first + token.reg.count);
  }
}

void append_code(Pass& pass, const Statement& statement, Code code, Emitted::Origin origin) {
  Section& section = pass.section();
  if (section.bytes.size() % 4 != 0)
    fail(nullptr, "an instruction must start at a multiple of 4 bytes; add .p2align 2");
  if (section.kind == Section::Kind::bss || section.kind == Section::Kind::dropped) {
    throw Mistake{nullptr, fmt::format("section {} cannot hold code; give it the flags \"ax\"", section.name), true};
  }
  grow(pass, code.size);
  const auto offset = static_cast<uint32_t>(section.bytes.size());
  section.alignment = std::max<uint64_t>(section.alignment, 4);
  section.rows.push_back({offset, pass.reader.place()});
  if (pass.kernel) pass.emitted.push_back({pass.section_index, offset, origin});
  if (pass.session.options.on_listing) {
    pass.listed.push_back({pass.section_index, offset, code.size, pass.spot().place,
                           fmt::format("{} {}", statement.mnemonic, spell(statement.tokens)),
                           origin == Emitted::Origin::inserted});
  }
  append(section.bytes, code.bits, code.size);
}

void insert_pending(Pass& pass) {
  for (auto& next = pass.next_insertion; next != pass.session.insertions.end() && next->first == pass.instruction_count;
       ++next) {
    const Statement statement = parse_generated(pass, next->second);
    append_code(pass, statement, pass.session.encoder->encode(statement), Emitted::Origin::inserted);
  }
}

void warn_of_gds(Pass& pass, const Statement& statement) {
  const std::vector<Token>& tokens = statement.tokens;
  const auto gds = std::ranges::find(tokens, "gds", &Token::word);
  if (gds == tokens.end()) return;
  if (!statement.mnemonic.starts_with("ds_gws_")) {
    if (std::exchange(pass.uses_gds, true)) return;
    return pass.diagnostics.warning(pass.spot(gds->source),
                                    "the runtime must allocate GDS for this, and ROCm does not");
  }
  const auto offset = std::ranges::find(tokens, "offset", &Token::word);
  if (offset == tokens.end() || offset[2].value < gws_resource_count) return;
  pass.diagnostics.warning(pass.spot(offset[2].source),
                           fmt::format("there are {} GWS resources, so this means resource {}", gws_resource_count,
                                       offset[2].value % gws_resource_count));
}

void dispatch(Pass& pass, const Statement& statement) {
  pass.kernel ? emit_in_kernel(pass, statement) : emit(pass, statement);
}

/// The operand of a branch that ends at `end`.
int64_t branch_operand(const Value& target, int section, uint32_t end, const char* at) {
  if (target.reg || target.real) fail(at, "a branch needs a label");
  if (target.is_address() && target.section != section) fail(at, "a branch cannot leave its section");
  if (target.is_address() && target.number % 4 != 0) fail(at, "this branch's target is not at a multiple of 4 bytes");
  const int64_t words = target.is_address() ? (target.number - end) / 4 : target.number;
  if (words < INT16_MIN || words > (target.is_address() ? INT16_MAX : UINT16_MAX)) {
    fail(at, fmt::format("a branch reaches 32767 words, and this one needs {}", words));
  }
  return words;
}

void patch_branch(Section& section, uint32_t end, int64_t words) { std::memcpy(&section.bytes[end - 4], &words, 2); }

void assemble_branch(Pass& pass, Cursor& cursor) {
  Statement& statement = pass.statement;
  statement.tokens.clear();
  if (statement.mnemonic == "s_call_b64" || statement.mnemonic == "s_cbranch_i_fork") {
    const char* at = cursor.position();
    const Register reg = parse_register(pass, cursor);
    if (!reg) fail(at, "expected a pair of SGPRs");
    statement.tokens.push_back({.kind = Token::Kind::reg, .reg = reg, .source = at});
    cursor.accept(',');
  }
  const char* at = cursor.position();
  statement.tokens.push_back({.kind = Token::Kind::integer, .source = at});
  dispatch(pass, statement);
  const auto end = static_cast<uint32_t>(pass.section().bytes.size());
  if (!pass.listed.empty())
    pass.listed.back().text.replace(pass.listed.back().text.size() - 1, 1, trim({at, cursor.end}));

  Cursor lookahead = cursor;
  const std::string_view word = lookahead.word();
  const bool is_plain = !word.empty() && starts_name(word.front()) && word != "." && lookahead.done();
  if (is_plain && (pass.symbols.depth() != 0 || !pass.symbols.is_defined(pass.symbols.global(word)))) {
    pass.branches.push_back({pass.section_index, end, pass.symbols.refer(word), pass.reader.place()});
    return;
  }
  Value target = evaluate(pass, cursor);
  cursor.finish();
  if (!is_known(pass, target, at)) return;
  if (pass.kernel && !pass.kernel->by_hand() && !target.is_address()) {
    fail(at, "this branch needs a label, since instructions may be inserted before its target");
  }
  if (word == ".") target.number -= 4;
  patch_branch(pass.section(), end, branch_operand(target, pass.section_index, end, at));
}

Token& placeholder_token(Statement& statement) {
  return *std::ranges::find(statement.tokens, placeholder, &Token::value);
}

/// Emits a statement whose literal is an address, or a distance to a later label. Both keep the room of a literal
/// whatever their value, so that no label moves because of them.
void emit_with_literal(Pass& pass, Statement& statement, const Value& literal) {
  Token& token = placeholder_token(statement);
  const Code code = pass.session.encoder->attempt(statement).code;
  if (code.size != 8 || code.bits >> 32 != placeholder) {
    if (literal.is_address()) fail(token.source, "an address can only be an instruction's 32-bit literal");
    token.value = literal.number;
    return dispatch(pass, statement);
  }
  if (literal.specifier >= Specifier::abs32_lo || literal.specifier == Specifier::rel64) {
    fail(token.source, "code can be loaded anywhere, so it must find an address with s_getpc_b64 and @rel32@lo");
  }
  if (!literal.is_address() && (literal.number < INT32_MIN || literal.number > UINT32_MAX)) {
    fail(token.source, "this value does not fit in 32 bits");
  }
  emit(pass, statement);
  const auto offset = static_cast<uint32_t>(pass.section().bytes.size() - 4);
  std::memcpy(&pass.section().bytes[offset], &literal.number, 4);
  if (!literal.is_address()) return;
  Value target = literal;
  if (target.specifier == Specifier::none) target.specifier = Specifier::rel32_lo;  // as in LLVM
  add_relocation(pass, offset, target, token.source);
}

}  // namespace

void emit(Pass& pass, const Statement& statement) {
  const Code code = pass.session.encoder->encode(statement);
  count_registers(pass, statement);
  if (statement.mnemonic.starts_with("ds_")) warn_of_gds(pass, statement);
  Emitted::Origin origin = Emitted::Origin::written;
  if (pass.kernel) {
    pass.kernel->observe(statement);
    insert_pending(pass);
    ++pass.instruction_count;
    if (pass.kernel->by_hand()) origin = Emitted::Origin::by_hand;
  }
  append_code(pass, statement, code, origin);
}

Statement parse_generated(Pass& pass, std::string_view text) {
  Cursor cursor(text);
  Statement statement{cursor.word(), {}};
  parse_operands(pass, cursor, statement, true);
  for (Token& token : statement.tokens) token.source = nullptr;
  return statement;
}

void generate(Pass& pass, std::string_view text) { emit(pass, parse_generated(pass, text)); }

void assemble_instruction(Pass& pass, std::string_view mnemonic, Cursor& cursor) {
  pass.mnemonic.resize(mnemonic.size());
  std::ranges::transform(mnemonic, pass.mnemonic.begin(), [](char c) { return to_lower(c); });
  Statement& statement = pass.statement;
  statement.mnemonic = pass.mnemonic;
  if (is_branch(statement.mnemonic)) return assemble_branch(pass, cursor);
  const std::optional<Value> literal = parse_operands(pass, cursor, statement, false);
  if (pass.unknown) return;
  if (statement.mnemonic.starts_with("gs_")) respell_gds(pass);
  literal ? emit_with_literal(pass, statement, *literal) : dispatch(pass, statement);
}

void resolve_branches(Pass& pass) {
  for (const auto& [section, end, reference, place] : pass.branches) {
    const Symbol& symbol = pass.symbols.resolve(reference);
    const std::string_view text = pass.session.sources[place.file].line(place.line);
    try {
      if (!pass.symbols.is_defined(symbol) || symbol.first_value.missing != nullptr) {
        fail(nullptr, fmt::format("unknown label '{}'", symbol.name));
      }
      patch_branch(pass.object.sections[section], end, branch_operand(symbol.first_value, section, end, nullptr));
    } catch (const Mistake& mistake) {
      const size_t column = text.substr(0, text.find_first_of(";/")).rfind(symbol.name);
      pass.diagnostics.error({place, text, column < text.size() ? &text[column] : nullptr}, mistake.message);
    }
  }
}

}  // namespace gcnkit::as
