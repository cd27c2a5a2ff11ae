#include <cstring>

#include <fmt/format.h>

#include "asm/assembler/instructions/operands.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/assembler/short_form/short_kernel.hpp"

namespace gcnkit::as {
namespace {

/// The operand of a branch that ends at `end`.
int64_t branch_operand(const Value& target, int section, uint32_t end, const char* at) {
  if (target.reg || target.real) fail(at, "a branch needs a label");
  if (target.is_address() && target.section != section) fail(at, "a branch cannot leave its section");
  if (target.is_address() && target.number % 4 != 0) fail(at, "this branch's target is not at a multiple of 4 bytes");
  const int64_t words = target.is_address() ? target.number / 4 - end / 4 : target.number;
  if (words < INT16_MIN || words > (target.is_address() ? INT16_MAX : UINT16_MAX)) {
    fail(at, fmt::format("a branch reaches 32767 words, and this one needs {}", words));
  }
  return words;
}

void patch_branch(Section& section, uint32_t end, int64_t words) { std::memcpy(&section.bytes[end - 4], &words, 2); }

/// Emits the branch with no distance yet, and returns where it ends.
uint32_t emit_branch(Sweep& sweep, Statement& statement, std::string_view target) {
  statement.tokens.push_back({.kind = Token::Kind::integer, .source = start_of(target)});
  sweep.emitter.emit_written(statement);
  sweep.listing.name_target(target);
  return sweep.section().bytes.size();
}

}  // namespace

void Branches::assemble(Statement& statement, Cursor& cursor) {
  if (statement.opcode->flow == isa::Flow::call || statement.opcode->flow == isa::Flow::fork) {
    const char* at = cursor.position();
    const Register reg = parse_register(sweep_, cursor);
    if (!reg) fail(at, "expected a pair of SGPRs");
    statement.tokens.push_back({.kind = Token::Kind::reg, .reg = reg, .source = at});
    cursor.accept(',');
  }
  const char* at = cursor.position();
  const std::string_view text = Cursor(cursor).rest();
  const bool is_plain = !text.empty() && starts_name(text.front()) && text != "." && Cursor(text).word() == text;
  if (is_plain && (sweep_.symbols.depth() != 0 || !sweep_.symbols.is_defined(sweep_.symbols.global(text)))) {
    sweep_.memory.add(cost::table_entry);
    pending_.push_back({sweep_.sections.index(), emit_branch(sweep_, statement, text), sweep_.symbols.refer(text),
                        sweep_.reader.place()});
    return;
  }
  const Value target = evaluate(sweep_, cursor);
  cursor.finish();
  const uint32_t end = emit_branch(sweep_, statement, text);
  if (!is_known(sweep_, target, at)) return;
  if (sweep_.kernel() && sweep_.kernel()->settings.inserts && !target.is_address()) {
    fail(at, "this branch needs a label, since instructions may be inserted before its target");
  }
  const int64_t words = branch_operand(target, sweep_.sections.index(), end, at);
  patch_branch(sweep_.section(), end, words);
  if (sweep_.kernel() && (!target.is_address() || Cursor(text).word() == ".")) {
    const auto there = static_cast<uint32_t>(end + 4 * static_cast<int16_t>(words));
    sweep_.memory.add(cost::table_entry);
    sweep_.kernel()->counted_branches.push_back(
        {{sweep_.sections.index(), std::min(end, there), std::max(end, there)}, sweep_.reader.place()});
  }
}

void Branches::resolve() {
  for (const auto& [section, end, reference, place] : pending_) {
    if (sweep_.diagnostics.error_count() >= max_errors) return;
    const Symbol& symbol = sweep_.symbols.resolve(reference);
    const std::string_view text = sweep_.session.sources[place.file].line(place.line);
    try {
      if (!sweep_.symbols.is_defined(symbol) || symbol.first_value.missing != nullptr) {
        fail(nullptr, fmt::format("unknown label '{}'", symbol.name));
      }
      patch_branch(sweep_.object.sections[section], end, branch_operand(symbol.first_value, section, end, nullptr));
    } catch (const StatementError& error) {
      const size_t column = text.substr(0, text.find_first_of(";/")).rfind(symbol.name);
      sweep_.diagnostics.error({place, text, column < text.size() ? &text[column] : nullptr}, error.message);
    }
  }
}

}  // namespace gcnkit::as
