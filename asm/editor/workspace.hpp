// The files that an editor has open, each with the index of its last assembly.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "asm/assembler/output/source_index.hpp"
#include "asm/editor/text.hpp"

namespace gcnkit::editor {

using as::SourceIndex;

/// An open file, as a part of some assembly.
struct View {
  /// The lines of any file of that assembly.
  Lines lines_of(uint32_t other) const { return other == file ? lines : Lines(index.files[other].text); }
  /// Where a line has a word, or else the whole line. It is empty if the file cannot be given to the editor.
  std::optional<lsp::Location> locate(as::Place place, std::string_view word = {}) const;

  const SourceIndex& index;
  uint32_t file;
  lsp::URIForFile uri;
  Lines lines;
};

class Workspace {
 public:
  struct Document {
    lsp::URIForFile uri;
    std::string text;
    int64_t version = 0;
    bool is_stale = true;
    SourceIndex index{};
  };

  explicit Workspace(AssembleOptions options);

  void open(const lsp::TextDocumentItem& item);
  void change(const lsp::DidChangeTextDocumentParams& changes);
  void close(const lsp::URIForFile& uri);
  /// Files that are not open may have changed.
  void distrust_disk();

  /// Assembles what has changed. Returns the documents whose messages may differ now.
  std::vector<const Document*> refresh();
  /// A file means little without the one that includes it, so it is seen through that one if that is open.
  std::optional<View> view(const lsp::URIForFile& uri) const;

 private:
  void touch(const std::string& path);
  void assemble(const std::string& path, Document& document) const;

  AssembleOptions options_;
  std::map<std::string, Document> documents_;  ///< by canonical path
};

}  // namespace gcnkit::editor
