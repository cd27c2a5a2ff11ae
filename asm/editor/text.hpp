// A file's text by lines, and the protocol's positions in it. Those count lines from 0, and UTF-16 units within a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <llvm/Support/LSP/Protocol.h>

namespace gcnkit::editor {

namespace lsp = llvm::lsp;

class Lines {
 public:
  explicit Lines(std::string_view text);

  int count() const { return static_cast<int>(starts_.size()); }
  /// A line without its end, counted from 0. One that does not exist is empty.
  std::string_view operator[](int line) const;
  /// A position past the end of its line, or of the text, means that end.
  const char* at(lsp::Position position) const;
  /// `part` lies in that line.
  lsp::Range range(int line, std::string_view part) const;

 private:
  std::string_view text_;
  std::vector<size_t> starts_;
};

/// The word that has or ends at `at`, which points into the line. It may be empty.
std::string_view word_at(std::string_view line, const char* at);
/// The first place at which a line has a word, or else the line without its margins.
std::string_view find_word(std::string_view line, std::string_view word);
/// A line up to its comment.
std::string_view without_comment(std::string_view line);
/// A line's first word that is not a label.
std::string_view leading_word(std::string_view line);
/// Whether a backslash stands before a word of the line.
bool is_macro_parameter(std::string_view line, std::string_view word);
/// Whether a word of a line stands where the name of a function does.
bool names_function(std::string_view line, std::string_view word);

}  // namespace gcnkit::editor
