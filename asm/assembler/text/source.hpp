// The files that an assembly reads, as lines without comments.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>

#include "asm/assembler/limits.hpp"

namespace gcnkit::as {

struct Line {
  std::string_view text;
  uint32_t file = 0;
  uint32_t number = 0;
};

struct SourceFile {
  std::string name;
  std::string text;
  std::vector<Line> lines;    ///< the lines that are not blank
  uint32_t open_comment = 0;  ///< the line of a "/*" that never closes
  uint32_t cpp_line = 0;      ///< the first comment that looks meant for the C preprocessor

  /// A line as it was written, with its comment.
  std::string_view line(uint32_t number) const;
};

/// A file of kernels/, built into the library and included as "gcnkit/NAME".
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};
std::span<const EmbeddedFile> embedded_files();

/// Throws Error.
std::string read_text(const std::filesystem::path& path);
using FileReader = std::function<std::string(const std::filesystem::path&)>;

/// Adds what the comments "gcnkit: allow KIND, KIND" of a file say, in any language.
void note_allowances(std::string_view text, const std::string& name, SourceFacts& facts);

class Sources {
 public:
  /// A file with more than `max_lines` is not read to its end.
  Sources(const AssembleOptions& options, Budget& budget, uint64_t max_lines)
      : options_(options), budget_(budget), memory_(budget), max_lines_(max_lines) {}

  uint32_t add(std::string name, std::string text);
  /// Looks beside the including file, in the working directory, then in the include directories.
  std::optional<std::filesystem::path> locate(const std::string& name, uint32_t includer) const;
  /// Reads a file that `locate` finds, or else an embedded one, once. Throws Error if it cannot be read.
  std::optional<uint32_t> include(const std::string& name, uint32_t includer);
  /// Reads a file that an assembly depends on. Throws Error.
  std::string read(const std::filesystem::path& path) const;
  /// A name for line information, with no text.
  uint32_t mention(const std::string& name);

  const SourceFile& operator[](uint32_t file) const { return files_[file]; }
  size_t size() const { return files_.size(); }

  FileReader read_file = read_text;  ///< An editor has texts that are not saved yet.

 private:
  const AssembleOptions& options_;
  Budget& budget_;
  Claim memory_;
  uint64_t max_lines_;
  std::deque<SourceFile> files_;
  std::map<std::string, uint32_t> included_;
  std::map<std::string, uint32_t> mentioned_;
};

}  // namespace gcnkit::as
