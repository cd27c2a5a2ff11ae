#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "asm/assembler/directive.hpp"
#include "asm/editor/answers.hpp"
#include "asm/editor/instruction_set.hpp"
#include "asm/editor/names.hpp"
#include "asm/isa/decode.hpp"
#include "asm/support/utf8.hpp"

namespace gcnkit::editor {
namespace {

using Kind = lsp::CompletionItemKind;

/// The editor asks again as the word grows.
constexpr size_t most_items = 2000;

class Completions {
 public:
  Completions(const View& view, int line, std::string_view typed)
      : typed_(as::lower_case(typed)), range_(view.lines.range(line, typed)) {}

  void offer(std::string_view label, Kind kind, std::string detail = {}) {
    if (!llvm::StringRef(label).starts_with_insensitive(typed_)) return;
    if (list.items.size() == most_items) {
      list.isIncomplete = true;
      return;
    }
    lsp::CompletionItem& item = list.items.emplace_back(valid_utf8(label), kind);
    item.detail = std::move(detail);
    // Editors differ on whether a dot or a slash belongs to a word.
    item.textEdit = {range_, item.label};
  }

  lsp::CompletionList list;

 private:
  std::string typed_;
  lsp::Range range_;
};

/// Only a short kernel has built-in names in a scope of its own.
bool is_short_form(const std::vector<const Definition*>& names) {
  return std::ranges::any_of(names, [](const Definition* each) { return each->scope != 0 && each->place.line == 0; });
}

void offer_all(Completions& completions, const std::vector<const Definition*>& names, Definition::Kind kind) {
  for (const Definition* each : names) {
    if (each->kind == kind) completions.offer(each->name, Kind::Function, value_text(*each));
  }
}

void offer_statements(Completions& completions, const Processor& processor,
                      const std::vector<const Definition*>& names) {
  std::set<std::string_view> mnemonics;
  for (const isa::Opcode* opcode : isa::opcodes(processor)) mnemonics.insert(opcode->mnemonic);
  for (const std::string_view each : mnemonics) completions.offer(each, Kind::Keyword, std::string(processor.name));
  if (is_short_form(names)) {
    for (const std::string_view each : {"call", "ret"}) completions.offer(each, Kind::Keyword, "for functions");
    for (const std::string_view each : translated_mnemonics(processor)) {
      completions.offer(each, Kind::Keyword, fmt::format("translated for {}", processor.name));
    }
  }
  offer_all(completions, names, Definition::Kind::macro);
  for (const std::string_view each : as::directive_names()) completions.offer(each, Kind::Keyword, "a directive");
}

void offer_modifiers(Completions& completions, const Processor& processor, const isa::Opcode& opcode) {
  const auto offer = [&](bool applies, std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) {
      if (applies) completions.offer(word, Kind::Property);
    }
  };
  const bool is_flat = opcode.has(Trait::flat, Trait::global, Trait::scratch);
  const bool is_cached = is_flat || opcode.has(Trait::buffer), has_scopes = has(processor, Feature::scope_bits);
  offer(opcode.has(Trait::waitcnt), {"vmcnt(", "lgkmcnt(", "expcnt("});
  offer(is_cached || (opcode.has(Trait::data_share) && !opcode.has(Trait::two_addresses)), {"offset:"});
  offer(opcode.has(Trait::two_addresses), {"offset0:", "offset1:"});
  offer(opcode.has(Trait::gws), {"gds"});
  offer(opcode.has(Trait::global, Trait::scratch, Trait::buffer), {"off"});
  offer(opcode.has(Trait::buffer), {"offen", "idxen", "lds"});
  offer(is_cached && has_scopes, {"sc0", "sc1", "nt"});
  offer(is_cached && !has_scopes, {"glc", "slc"});
  offer(opcode.has(Trait::matrix), {"cbsz:", "abid:", "blgp:"});
  offer(opcode.has(Trait::vector_alu) && !opcode.has(Trait::matrix) && has(processor, Feature::dpp),
        {"quad_perm:", "row_shl:", "row_shr:", "row_ror:", "row_bcast:", "row_mirror", "row_half_mirror",
         "wave_shl:", "wave_shr:", "wave_rol:", "wave_ror:", "row_mask:", "bank_mask:", "bound_ctrl:"});
}

void offer_operands(Completions& completions, const Processor& processor, const isa::Opcode& opcode,
                    const std::vector<const Definition*>& names) {
  for (const Definition* each : names) {
    const bool is_label = each->kind == Definition::Kind::label;
    if (!is_label && each->kind != Definition::Kind::value) continue;
    if (opcode.has(Trait::branches) && !is_label && !each->value.reg) continue;
    // A built-in name has no register until it is used.
    completions.offer(each->name,
                      is_label          ? Kind::Reference
                      : each->value.reg ? Kind::Variable
                                        : Kind::Constant,
                      each->place.line == 0 && each->value.reg ? "built in" : value_text(*each));
  }
  for (const std::string_view each : {"vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0", "scc"}) {
    completions.offer(each, Kind::Variable);
  }
  offer_modifiers(completions, processor, opcode);
}

}  // namespace

lsp::CompletionList completion(const View& view, lsp::Position position) {
  const std::string_view before(as::start_of(view.lines[position.line]), view.lines.at(position));
  if (without_comment(before).size() < before.size()) return {};
  const std::string_view leading = leading_word(before);
  if (const size_t quote = before.find('"');
      quote != std::string_view::npos && as::equals_folded(leading, ".include")) {
    Completions completions(view, position.line, before.substr(quote + 1));
    for (const as::EmbeddedFile& file : as::embedded_files()) {
      if (file.name.ends_with(".inc")) completions.offer(file.name, Kind::File);
    }
    return completions.list;
  }
  const std::string_view typed = word_at(before, before.data() + before.size());
  const Processor& processor = *view.index.target.processor;
  const std::vector<const Definition*> names = visible_names(view, position.line);
  Completions completions(view, position.line, typed);
  if (typed.data() == leading.data()) {
    offer_statements(completions, processor, names);
  } else if (names_function(before, typed)) {
    offer_all(completions, names, Definition::Kind::function);
  } else {
    offer_operands(completions, processor, isa::find_opcode(as::lower_case(leading)), names);
  }
  return completions.list;
}

}  // namespace gcnkit::editor
