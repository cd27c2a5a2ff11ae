#include "asm/assembler/text/source.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include <gcnkit/files.hpp>

#include "asm/assembler/text/cursor.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::as {
namespace {

/// Past the quote that closes the one at `at`. A quote that is never closed counts as an ordinary character, and its
/// kind joins `unclosed`, so that a line of them is scanned once.
char* skip_quoted(char* at, const char* end, std::string& unclosed) {
  if (unclosed.find(*at) != std::string::npos) return at + 1;
  for (char* scan = at + 1; scan < end && *scan != '\n'; ++scan) {
    if (*scan == *at) return scan + 1;
    if (*scan == '\\' && scan[1] != '\n') ++scan;
  }
  unclosed += *at;
  return at + 1;
}

/// Overwrites a block comment with spaces, keeping its line breaks. False if it never closes.
bool blank_comment(char* at, char* end) {
  const size_t close = std::string_view(at, end).find("*/", 2);
  std::replace_if(at, close == std::string_view::npos ? end : at + close + 2, [](char c) { return c != '\n'; }, ' ');
  return close != std::string_view::npos;
}

/// Where the statement that starts at `at` ends: at its line's end, or at its comment.
char* find_statement_end(char* at, char* end, bool& comment_is_open) {
  for (std::string unclosed;;) {
    at += std::strcspn(at, "\n\r;/\"'");
    if (at == end || *at == '\n' || *at == '\r' || *at == ';' || (*at == '/' && at[1] == '/')) return at;
    if (*at == '/' && at[1] == '*') comment_is_open = !blank_comment(at, end);
    at = *at == '"' || *at == '\'' ? skip_quoted(at, end, unclosed) : at + 1;
  }
}

bool is_for_the_preprocessor(std::string_view comment) {
  constexpr std::string_view commands[] = {"include", "define", "if", "ifdef", "ifndef"};
  return !comment.empty() && !is_space(comment.front()) && std::ranges::count(commands, Cursor(comment).word()) != 0;
}

void split_lines(SourceFile& file, uint32_t index, uint64_t max_lines, Claim& memory) {
  char* const end = file.text.data() + file.text.size();
  char* at = end - without_byte_order_mark(file.text).size();
  file.lines.reserve(std::min<size_t>(std::count(at, end, '\n'), max_lines) + 1);
  for (uint32_t number = 1; at < end && file.lines.size() <= max_lines; ++number) {
    char* stop = at;
    while (is_space(*stop)) ++stop;
    if (*stop == '#') {
      if (file.cpp_line == 0 && is_for_the_preprocessor({stop + 1, end})) file.cpp_line = number;
    } else {
      bool comment_is_open = false;
      stop = find_statement_end(stop, end, comment_is_open);
      if (comment_is_open) file.open_comment = number;
      if (!trim({at, stop}).empty()) {
        memory.add(sizeof(Line));
        file.lines.push_back({{at, stop}, index, number});
      }
    }
    while (stop != end && *stop != '\n' && *stop != '\r') ++stop;
    at = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
  }
}

struct OtherLanguage {
  std::string_view extension, name, advice;
};

constexpr std::string_view through_hipcc = "compile it with 'hipcc --genco', or run the program under 'gcnkit exec'";
constexpr OtherLanguage other_languages[] = {
    {".hip", "HIP", through_hipcc},
    {".cu", "CUDA", through_hipcc},
    {".cpp", "C++", through_hipcc},
    {".c", "C", "if it is OpenCL C, call it .cl"},
    {".ll", "LLVM IR", "compile it with 'llc -mtriple=amdgcn-amd-amdhsa'"},
    {".ptx", "PTX", "gcnkit reads GCN assembly and OpenCL C"},
};

/// One error serves better than one for each line.
void refuse_other_languages(const std::string& name) {
  const std::string extension = lower_case(std::filesystem::path(name).extension().string());
  const auto* language = std::ranges::find(other_languages, extension, &OtherLanguage::extension);
  if (language == std::end(other_languages)) return;
  throw SourceError(
      fmt::format("{}:1:1: error: this is {}, not GCN assembly; {}", name, language->name, language->advice));
}

/// A zero byte is allowed in a comment, where clang's debug information puts some.
void refuse_binary(const SourceFile& file) {
  if (file.text.find('\0') == std::string::npos) return;
  if (std::ranges::any_of(file.lines, [](const Line& line) { return line.text.find('\0') < line.text.size(); })) {
    throw Error(ErrorCode::bad_format, fmt::format("{} is neither a code object nor text in UTF-8", file.name));
  }
}

}  // namespace

std::string_view SourceFile::line(uint32_t number) const {
  const auto found = std::ranges::lower_bound(lines, number, {}, &Line::number);
  if (found == lines.end() || found->number != number) return {};
  const char* start = start_of(found->text);
  constexpr size_t longest_comment = 1024;
  const std::string_view rest =
      std::string_view(text).substr(start - text.data(), found->text.size() + longest_comment);
  return rest.substr(0, rest.find_first_of("\r\n", found->text.size()));
}

std::string read_text(const std::filesystem::path& path) { return std::string(as_text(read_file(path))); }

void note_allowances(std::string_view text, const std::string& name, SourceFacts& facts) {
  constexpr std::string_view opener = "gcnkit: allow";
  unsigned line = 1;
  for (size_t at = 0; (at = text.find(opener)) != std::string_view::npos;) {
    line += std::ranges::count(text.substr(0, at), '\n');
    text.remove_prefix(at + opener.size());
    do {
      text.remove_prefix(std::min(text.find_first_not_of(", \t"), text.size()));
      const std::string_view kind = text.substr(0, text.find_first_of(", \t\r\n*:.;"));
      facts.allowances.push_back({{name, line}, lower_case(kind)});
      text.remove_prefix(kind.size());
    } while (text.starts_with(','));
  }
}

uint32_t Sources::add(std::string name, std::string text) {
  if (files_.empty()) refuse_other_languages(name);
  if (options_.facts != nullptr) note_allowances(text, name, *options_.facts);
  memory_.add(cost::definition + cost::name_byte * name.size() + text.size());
  files_.push_back({std::move(name), std::move(text)});
  split_lines(files_.back(), files_.size() - 1, max_lines_, memory_);
  refuse_binary(files_.back());
  return files_.size() - 1;
}

std::optional<std::filesystem::path> Sources::locate(const std::string& name, uint32_t includer) const {
  std::vector<std::filesystem::path> directories{std::filesystem::path(files_[includer].name).parent_path(), {}};
  directories.insert(directories.end(), options_.include_directories.begin(), options_.include_directories.end());
  for (const auto& directory : directories) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(directory / name, ignored)) return directory / name;
  }
  return std::nullopt;
}

std::optional<uint32_t> Sources::include(const std::string& name, uint32_t includer) {
  if (const auto path = locate(name, includer)) {
    if (const auto known = included_.find(*path); known != included_.end()) return known->second;
    const uint32_t file = add(*path, read(*path));
    return included_[*path] = file;
  }
  const std::string beside = std::filesystem::path(files_[includer].name).parent_path() / name;
  for (const EmbeddedFile& embedded : embedded_files()) {
    if (embedded.name != name && embedded.name != beside) continue;
    const auto [entry, is_new] = included_.try_emplace(std::string(embedded.name));
    if (is_new) entry->second = add(entry->first, std::string(embedded.text));
    return entry->second;
  }
  return std::nullopt;
}

std::string Sources::read(const std::filesystem::path& path) const {
  std::error_code unknown;
  const uint64_t size = std::filesystem::file_size(path, unknown);
  const Claim both_copies(budget_, unknown ? 0 : 2 * size);
  std::string text = read_file(path);
  if (options_.on_dependency) options_.on_dependency(path);
  return text;
}

uint32_t Sources::mention(const std::string& name) {
  const auto [entry, is_new] = mentioned_.try_emplace(name);
  if (is_new) entry->second = add(name, "");
  return entry->second;
}

}  // namespace gcnkit::as
