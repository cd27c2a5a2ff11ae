#include <algorithm>
#include <set>

#include "asm/assembler/text/cursor.hpp"
#include "asm/editor/answers.hpp"
#include "asm/editor/names.hpp"
#include "asm/support/utf8.hpp"

namespace gcnkit::editor {
namespace {

/// The file that a line includes is the one that is read next.
std::optional<lsp::Location> included_file(const View& view, int line) {
  for (const size_t reading : readings_of(view, line)) {
    if (reading + 1 == view.index.readings.size()) break;
    const as::Place next = view.index.readings[reading + 1].place;
    if (next.expansion > view.index.readings[reading].place.expansion) return view.locate({next.file});
  }
  return std::nullopt;
}

}  // namespace

std::vector<lsp::Location> definition(const View& view, lsp::Position position) {
  const std::string_view line = view.lines[position.line];
  std::set<lsp::Location> found;
  if (as::equals_folded(leading_word(line), ".include")) {
    if (const auto location = included_file(view, position.line)) found.insert(*location);
  } else {
    const std::string_view word = word_at(line, view.lines.at(position));
    for (const Definition* meaning : resolve(view, position.line, word)) {
      if (meaning->place.line == 0) continue;
      if (const auto location = view.locate(place_of_name(view, *meaning), word)) found.insert(*location);
    }
  }
  return {found.begin(), found.end()};
}

std::vector<lsp::DocumentSymbol> outline(const View& view) {
  std::vector<lsp::DocumentSymbol> symbols;
  std::set<uint32_t> listed;
  for (const Definition& each : view.index.definitions) {
    if (each.kind == Definition::Kind::value || each.place.file != view.file || each.place.line == 0) continue;
    const int number = static_cast<int>(each.place.line) - 1;
    const std::string_view line = view.lines[number], name = find_word(line, each.name);
    if (name != each.name || !listed.insert(each.place.line).second) continue;
    const bool is_plain_label = name.data() == as::Cursor(line).position();
    symbols.emplace_back(valid_utf8(name), is_plain_label ? lsp::SymbolKind::Key : lsp::SymbolKind::Function,
                         view.lines.range(number, line), view.lines.range(number, name));
  }
  return symbols;
}

}  // namespace gcnkit::editor
