// From an instruction's text to its bytes in the current section.
#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "asm/assembler/pass.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"

namespace gcnkit::as {
namespace {

void count_registers(Pass& pass, const Statement& statement) {
  for (const Token& token : statement.tokens) {
    if (token.reg.file != RegisterFile::vgpr && token.reg.file != RegisterFile::sgpr) continue;
    int64_t& next_free =
        (token.reg.file == RegisterFile::vgpr ? pass.next_free_vgpr : pass.next_free_sgpr)->value.number;
    next_free = std::max<int64_t>(next_free, token.reg.first + token.reg.count);
  }
}

void note_mentions(Pass& pass, const Statement& statement) {
  if (std::ranges::none_of(statement.tokens, [](const Token& token) { return token.reg.variable != 0; })) return;
  const bool is_by_hand = !pass.kernel || !pass.kernel->settings.inserts;
  for (const Token& token : statement.tokens) {
    if (!token.reg) continue;
    pass.mentions_memory.add(2 * sizeof(Mention));
    pass.mentions.push_back({pass.section_index, static_cast<uint32_t>(pass.here().number), token.reg});
    // A name that is defined further down has no variable yet.
    if (token.reg.variable < pass.variables.size()) pass.variables[token.reg.variable].is_by_hand |= is_by_hand;
  }
}

void append_code(Pass& pass, const Statement& statement, Code code, Emitted::Origin origin) {
  Section& section = pass.section();
  if (section.bytes.size() % 4 != 0) {
    fail(nullptr, "an instruction must start at a multiple of 4 bytes; add .p2align 2");
  }
  if (section.kind == Section::Kind::bss || section.kind == Section::Kind::dropped) {
    throw Mistake{nullptr, fmt::format("section {} cannot hold code; give it the flags \"ax\"", section.name), true};
  }
  grow(pass, code.size);
  pass.memory.add(cost::row + (pass.kernel ? sizeof(Emitted) : 0));
  const auto offset = static_cast<uint32_t>(section.bytes.size());
  raise_alignment(pass, section, 4);
  section.rows.push_back({offset, pass.reader.place()});
  if (pass.kernel) pass.emitted.push_back({pass.section_index, offset, origin});
  if (pass.session.options.on_listing) add_to_listing(pass, statement, code.size, origin == Emitted::Origin::inserted);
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

Token& placeholder_token(Statement& statement) {
  return *std::ranges::find(statement.tokens, placeholder, &Token::value);
}

/// Emits a statement whose literal is an address, or a distance to a later label. Both keep the room of a literal
/// whatever their value, so that no label moves because of them.
void emit_with_literal(Pass& pass, Statement& statement, const Value& literal) {
  Token& token = placeholder_token(statement);
  token.value = literal.is_address() ? placeholder : literal.number;
  if (pass.kernel && translate(pass, statement)) {
    if (!literal.is_address()) return;
    fail(token.source,
         fmt::format("{} needs other instructions for this, so it cannot take an address", pass.processor().name));
  }
  token.value = placeholder;
  const Code code = pass.session.encoder->attempt(statement).code;
  if (code.size != 8 || code.bits >> 32 != placeholder) {
    if (literal.is_address()) fail(token.source, "an address can only be an instruction's 32-bit literal");
    token.value = literal.number;
    return emit(pass, statement);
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
    if (!pass.kernel->settings.inserts) origin = Emitted::Origin::by_hand;
  }
  if (!pass.session.plans.empty()) note_mentions(pass, statement);
  append_code(pass, statement, code, origin);
}

void emit_written(Pass& pass, const Statement& statement) {
  if (!pass.kernel || !translate(pass, statement)) emit(pass, statement);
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
  literal ? emit_with_literal(pass, statement, *literal) : emit_written(pass, statement);
}

}  // namespace gcnkit::as
