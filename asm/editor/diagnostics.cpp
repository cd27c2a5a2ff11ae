#include <algorithm>

#include "asm/editor/answers.hpp"
#include "asm/support/utf8.hpp"

namespace gcnkit::editor {
namespace {

lsp::Range range_of(const View& view, const SourceIndex::Remark& remark) {
  const int number = std::max<int>(remark.place.line, 1) - 1;
  const std::string_view line = view.lines[number];
  if (!remark.column || *remark.column >= without_comment(line).size()) {
    return view.lines.range(number, find_word(line, {}));
  }
  const std::string_view rest = line.substr(*remark.column);
  return view.lines.range(number, rest.substr(0, std::max<size_t>(word_at(rest, as::start_of(rest)).size(), 1)));
}

}  // namespace

/// A message stands at the first of its places that is in this file, so one from a macro of another stands at the call.
std::vector<lsp::Diagnostic> diagnostics(const View& view) {
  std::vector<lsp::Diagnostic> result;
  for (const auto& [severity, remarks] : view.index.messages) {
    const auto here = std::ranges::find(remarks, view.file, [](const auto& remark) { return remark.place.file; });
    if (here == remarks.end()) continue;
    lsp::Diagnostic& diagnostic = result.emplace_back();
    diagnostic.range = range_of(view, *here);
    diagnostic.severity = severity == "error"     ? lsp::DiagnosticSeverity::Error
                          : severity == "warning" ? lsp::DiagnosticSeverity::Warning
                                                  : lsp::DiagnosticSeverity::Information;
    diagnostic.source = "gcnkit";
    diagnostic.message = valid_utf8(remarks.front().text);
    std::vector<lsp::DiagnosticRelatedInformation> related;
    for (const SourceIndex::Remark& remark : remarks) {
      if (&remark == &*here) continue;
      if (auto location = view.locate(remark.place)) {
        related.emplace_back(std::move(*location), valid_utf8(remark.text));
      }
    }
    if (!related.empty()) diagnostic.relatedInformation = std::move(related);
  }
  return result;
}

}  // namespace gcnkit::editor
