#include "asm/editor/workspace.hpp"

#include <algorithm>
#include <set>

#include <gcnkit/files.hpp>

#include "asm/assembler/text/cursor.hpp"
#include "asm/object/disk_cache.hpp"

namespace gcnkit::editor {
namespace {

namespace fs = std::filesystem;

/// A count that is half typed must not keep the editor waiting for the assembler's own limits.
constexpr as::Limits editor_limits{.lines = 1 << 20, .bytes = 1 << 26, .object_bytes = 1 << 25, .work = 1 << 30};

std::string canonical_path(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

std::string path_of(const lsp::URIForFile& uri) { return canonical_path(uri.file().str()); }

bool is_built_in(std::string_view name) {
  return std::ranges::count(as::embedded_files(), name, &as::EmbeddedFile::name) != 0;
}

/// The number of a file in an assembly.
std::optional<uint32_t> find_file(const SourceIndex& index, const std::string& path) {
  const auto found = std::ranges::find(index.files, path, &SourceIndex::File::name);
  return found == index.files.end() ? std::nullopt : std::optional<uint32_t>(found - index.files.begin());
}

/// A source's comments often show the command that assembles it.
std::optional<Target> mentioned_target(std::string_view text) try {
  constexpr std::string_view option = "-mcpu=";
  const size_t at = text.find(option);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + option.size());
  return Target::parse(text.substr(0, text.find_first_of(" \t\r\n,.;)`'\"")));
} catch (const Error&) {
  return std::nullopt;
}

/// An editor can open only files, so a built-in one is copied to the cache.
fs::path copy_to_disk(std::string_view name) {
  const fs::path path = object::cache_folder() / "include" / name;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const std::string_view text = std::ranges::find(as::embedded_files(), name, &as::EmbeddedFile::name)->text;
  if (!fs::exists(path, ignored) || as::read_text(path) != text) write_file(path, std::as_bytes(std::span(text)));
  return path;
}

}  // namespace

std::optional<lsp::Location> View::locate(as::Place place, std::string_view word) const try {
  const int line = std::max<int>(place.line, 1) - 1;
  const Lines text = lines_of(place.file);
  const lsp::Range range = text.range(line, find_word(text[line], word));
  if (place.file == file) return lsp::Location(uri, range);
  const std::string& name = index.files[place.file].name;
  const auto other =
      llvm::expectedToOptional(lsp::URIForFile::fromFile(is_built_in(name) ? copy_to_disk(name).string() : name));
  return other ? std::optional(lsp::Location(*other, range)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

Workspace::Workspace(AssembleOptions options) : options_(std::move(options)) {
  options_.default_target = std::exchange(options_.target, {}).value_or(options_.default_target);
  options_.on_warning = {};
}

void Workspace::open(const lsp::TextDocumentItem& item) {
  // OpenCL C has language servers of its own.
  if (item.uri.file().ends_with_insensitive(".cl")) return;
  const std::string path = path_of(item.uri);
  documents_.insert_or_assign(path, Document{item.uri, item.text, item.version});
  touch(path);
}

void Workspace::change(const lsp::DidChangeTextDocumentParams& changes) {
  const auto found = documents_.find(path_of(changes.textDocument.uri));
  if (found == documents_.end()) return;
  std::string& text = found->second.text;
  for (const lsp::TextDocumentContentChangeEvent& change : changes.contentChanges) {
    if (!change.range) {
      text = change.text;
      continue;
    }
    const Lines lines(text);
    const char* start = lines.at(change.range->start);
    text.replace(start - text.data(), std::max(lines.at(change.range->end), start) - start, change.text);
  }
  found->second.version = changes.textDocument.version;
  touch(found->first);
}

void Workspace::close(const lsp::URIForFile& uri) {
  documents_.erase(path_of(uri));
  distrust_disk();
}

void Workspace::distrust_disk() {
  for (auto& [path, document] : documents_) document.is_stale = true;
}

void Workspace::touch(const std::string& path) {
  for (auto& [own_path, document] : documents_) {
    document.is_stale |= own_path == path || find_file(document.index, path);
  }
}

void Workspace::assemble(const std::string& path, Document& document) const {
  AssembleOptions options = options_;
  options.default_target = mentioned_target(document.text).value_or(options.default_target);
  document.index = as::index_source(editor_limits, document.text, options, path, [&](const fs::path& included) {
    const auto open = documents_.find(canonical_path(included));
    return open != documents_.end() ? open->second.text : as::read_text(included);
  });
  for (SourceIndex::File& file : document.index.files) {
    if (!is_built_in(file.name)) file.name = canonical_path(file.name);
  }
}

std::vector<const Workspace::Document*> Workspace::refresh() {
  std::set<std::string> affected;
  const auto add_files = [&](const SourceIndex& index) {
    for (const SourceIndex::File& file : index.files) affected.insert(file.name);
  };
  for (auto& [path, document] : documents_) {
    if (!std::exchange(document.is_stale, false)) continue;
    add_files(document.index);
    assemble(path, document);
    add_files(document.index);
  }
  std::vector<const Document*> result;
  for (const auto& [path, document] : documents_) {
    if (affected.contains(path)) result.push_back(&document);
  }
  return result;
}

std::optional<View> Workspace::view(const lsp::URIForFile& uri) const {
  const auto own = documents_.find(path_of(uri));
  if (own == documents_.end()) return std::nullopt;
  // The outermost of the files that include it has the most files.
  const SourceIndex* widest = &own->second.index;
  for (const auto& [path, document] : documents_) {
    if (document.index.files.size() > widest->files.size() && find_file(document.index, own->first)) {
      widest = &document.index;
    }
  }
  return View{*widest, find_file(*widest, own->first).value_or(0), own->second.uri, Lines(own->second.text)};
}

}  // namespace gcnkit::editor
