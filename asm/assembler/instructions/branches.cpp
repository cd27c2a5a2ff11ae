// Branches. One to a plain label further down is patched after the pass, and so costs no second pass.
#include <cstring>

#include <fmt/format.h>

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
uint32_t emit_branch(Pass& pass, std::string_view target) {
  pass.statement.tokens.push_back({.kind = Token::Kind::integer, .source = start_of(target)});
  emit_written(pass, pass.statement);
  if (!pass.listed.empty()) pass.listed.back().text.replace(pass.listed.back().text.size() - 1, 1, target);
  return pass.section().bytes.size();
}

}  // namespace

bool is_branch(std::string_view mnemonic) {
  if (mnemonic.starts_with("s_cbranch_")) return mnemonic != "s_cbranch_join" && mnemonic != "s_cbranch_g_fork";
  return mnemonic == "s_branch" || mnemonic == "s_call_b64";
}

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
  const std::string_view text = Cursor(cursor).rest();
  const bool is_plain = !text.empty() && starts_name(text.front()) && text != "." && Cursor(text).word() == text;
  if (is_plain && (pass.symbols.depth() != 0 || !pass.symbols.is_defined(pass.symbols.global(text)))) {
    pass.memory.add(cost::table_entry);
    pass.branches.push_back(
        {pass.section_index, emit_branch(pass, text), pass.symbols.refer(text), pass.reader.place()});
    return;
  }
  const Value target = evaluate(pass, cursor);
  cursor.finish();
  const uint32_t end = emit_branch(pass, text);
  if (!is_known(pass, target, at)) return;
  if (pass.kernel && pass.kernel->settings.inserts && !target.is_address()) {
    fail(at, "this branch needs a label, since instructions may be inserted before its target");
  }
  const int64_t words = branch_operand(target, pass.section_index, end, at);
  patch_branch(pass.section(), end, words);
  if (pass.kernel && (!target.is_address() || Cursor(text).word() == ".")) {
    const auto there = static_cast<uint32_t>(end + 4 * static_cast<int16_t>(words));
    pass.memory.add(cost::table_entry);
    pass.kernel->counted_branches.push_back(
        {{pass.section_index, std::min(end, there), std::max(end, there)}, pass.reader.place()});
  }
}

void resolve_branches(Pass& pass) {
  for (const auto& [section, end, reference, place] : pass.branches) {
    if (pass.diagnostics.error_count() >= max_errors) return;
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
