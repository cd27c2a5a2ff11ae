#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"

namespace gcnkit::as {

CodeEmitter::CodeEmitter(Sweep& sweep)
    : sweep_(sweep),
      next_free_vgpr_(sweep.symbols.global(".amdgcn.next_free_vgpr")),
      next_free_sgpr_(sweep.symbols.global(".amdgcn.next_free_sgpr")),
      next_insertion_(sweep.session.insertions.begin()) {}

const CodeEmitter::Mnemonic& CodeEmitter::look_up(std::string_view written) {
  const auto [entry, is_new] = mnemonics_.try_emplace(written);
  Mnemonic& mnemonic = entry->second;
  if (!is_new) return mnemonic;
  sweep_.memory.add(2 * (cost::table_entry + written.size()));
  mnemonic.text = lower_case(written);
  mnemonic.is_gcnc_gds = mnemonic.text.starts_with("gs_");
  if (mnemonic.is_gcnc_gds) mnemonic.text.front() = 'd';
  mnemonic.opcode = &isa::find_opcode(mnemonic.text);
  return mnemonic;
}

void CodeEmitter::assemble(std::string_view written, Cursor& cursor) {
  const Mnemonic& mnemonic = look_up(written);
  statement_.mnemonic = mnemonic.text;
  statement_.opcode = mnemonic.opcode;
  statement_.tokens.clear();
  if (statement_.has(Trait::branches)) return sweep_.branches.assemble(statement_, cursor);
  const std::optional<Value> literal = parse_operands(sweep_, cursor, statement_);
  if (sweep_.unknown) return;
  if (mnemonic.is_gcnc_gds) complete_gcnc_gds(statement_);
  literal ? emit_with_literal(*literal) : emit_written(statement_);
}

void CodeEmitter::emit_written(const Statement& statement) {
  if (!translate(sweep_, statement)) emit(statement);
}

/// The literal is an address, or a distance to a later label. Both keep the room of a literal whatever their value, so
/// that no label moves because of them.
void CodeEmitter::emit_with_literal(const Value& literal) {
  Token& token = *std::ranges::find(statement_.tokens, placeholder, &Token::value);
  token.value = literal.is_address() ? placeholder : literal.number;
  if (translate(sweep_, statement_)) {
    if (!literal.is_address()) return;
    fail(token.source,
         fmt::format("{} needs other instructions for this, so it cannot take an address", sweep_.processor().name));
  }
  token.value = placeholder;
  const Encoded code = sweep_.session.encoder->attempt(statement_).code;
  if (code.size != 8 || code.bits >> 32 != placeholder) {
    // The encoder has the better message for a branch whose mnemonic is misspelt.
    const bool is_misspelt = code.size == 0 && statement_.opcode->name.empty();
    if (!literal.is_address()) token.value = literal.number;
    if (!literal.is_address() || is_misspelt) return emit(statement_);
    fail(token.source, "an address can only be an instruction's 32-bit literal");
  }
  if (literal.specifier >= Specifier::abs32_lo || literal.specifier == Specifier::rel64) {
    fail(token.source, "code can be loaded anywhere, so it must find an address with s_getpc_b64 and @rel32@lo");
  }
  if (!literal.is_address() && (literal.number < INT32_MIN || literal.number > UINT32_MAX)) {
    fail(token.source, "this value does not fit in 32 bits");
  }
  emit(statement_);
  const auto offset = static_cast<uint32_t>(sweep_.section().bytes.size() - 4);
  std::memcpy(&sweep_.section().bytes[offset], &literal.number, 4);
  if (!literal.is_address()) return;
  Value target = literal;
  if (target.specifier == Specifier::none) target.specifier = Specifier::rel32_lo;  // LLVM does so too.
  sweep_.sections.add_relocation(offset, target, token.source);
}

void CodeEmitter::emit(const Statement& statement) {
  const Encoded code = sweep_.session.encoder->encode(statement);
  for (const Token& token : statement.tokens) {
    if (token.reg.file != RegisterFile::vgpr && token.reg.file != RegisterFile::sgpr) continue;
    int64_t& count = next_free(token.reg.file).value.number;
    count = std::max<int64_t>(count, token.reg.first + token.reg.count);
  }
  if (statement.has(Trait::data_share)) warn_of_gds(statement);
  if (ShortKernel* kernel = sweep_.kernel()) {
    kernel->observe(statement);
    number_instruction();
  }
  if (!sweep_.session.plans.empty()) note_mentions(sweep_, statement);
  append_code(statement, code, false);
}

void CodeEmitter::emit_words(Encoded code) {
  if (ShortKernel* kernel = sweep_.kernel()) {
    kernel->falls_through = true;
    number_instruction();
  }
  append_code({".inst"}, code, false);
}

void CodeEmitter::number_instruction() {
  insert_pending();
  sweep_.memory.add(sizeof(Emitted));
  emitted_.push_back(
      {sweep_.sections.index(), static_cast<uint32_t>(sweep_.here().number), sweep_.kernel()->settings.inserts});
}

/// The static checks give their fixes as text, which names no symbol.
void CodeEmitter::insert_pending() {
  const auto end = sweep_.session.insertions.end();
  for (; next_insertion_ != end && next_insertion_->first == emitted_.size(); ++next_insertion_) {
    Cursor cursor(next_insertion_->second);
    Statement statement{cursor.word()};
    parse_operands(sweep_, cursor, statement);
    append_code(statement, sweep_.session.encoder->encode(statement), true);
  }
}

void CodeEmitter::append_code(const Statement& statement, Encoded code, bool is_inserted) {
  Section& section = sweep_.section();
  if (section.bytes.size() % 4 != 0) {
    fail(nullptr, "an instruction must start at a multiple of 4 bytes; add .p2align 2");
  }
  if (section.kind == Section::Kind::bss || section.kind == Section::Kind::dropped) {
    give_up(nullptr, fmt::format("section {} cannot hold code; give it the flags \"ax\"", section.name));
  }
  sweep_.sections.grow(code.size);
  sweep_.sections.raise_alignment(section, 4);
  sweep_.memory.add(cost::row);
  section.rows.push_back({static_cast<uint32_t>(section.bytes.size()), sweep_.reader.place()});
  if (sweep_.session.options.on_listing) sweep_.listing.add(statement, code.size, is_inserted);
  if (SourceIndex* index = sweep_.session.index) {
    index->instructions.push_back({sweep_.sections.index(), section.rows.back().offset, is_inserted});
  }
  append(section.bytes, code.bits, std::min(code.size, 8U));
  if (code.size > 8) append(section.bytes, code.rest, code.size - 8);
}

void CodeEmitter::warn_of_gds(const Statement& statement) {
  const std::vector<Token>& tokens = statement.tokens;
  const auto gds = std::ranges::find(tokens, "gds", &Token::word);
  if (gds == tokens.end()) return;
  if (!statement.has(Trait::gws)) {
    if (std::exchange(has_warned_of_gds_, true)) return;
    return sweep_.diagnostics.warning(sweep_.spot(gds->source),
                                      "the runtime must allocate GDS for this, and ROCm does not");
  }
  const auto offset = std::ranges::find(tokens, "offset", &Token::word);
  if (offset == tokens.end() || offset[2].value < gws_resource_count) return;
  sweep_.diagnostics.warning(sweep_.spot(offset[2].source),
                             fmt::format("there are {} GWS resources, so this means resource {}", gws_resource_count,
                                         offset[2].value % gws_resource_count));
}

}  // namespace gcnkit::as
