// The lines that a compiler states for its code.
#include "asm/assembler/pass.hpp"

namespace gcnkit::as {
namespace {

/// .file "NAME", or .file NUMBER ["DIRECTORY"] "NAME" with a checksum that is not needed.
void file(Pass& pass, Cursor& cursor) {
  if (cursor.peek() != '"') {
    const int64_t number = present_integer(pass, cursor, 0, INT32_MAX, "a file's number");
    if (cursor.accept(',')) return static_cast<void>(cursor.rest());  // the gcnc dialect's, which no .loc uses
    std::string name = cursor.string();
    if (cursor.peek() == '"') {
      const std::filesystem::path directory = std::exchange(name, cursor.string());
      std::error_code ignored;
      if (!std::filesystem::equivalent(directory, ".", ignored)) name = directory / name;
    }
    pass.stated_files[number] = pass.session.sources.mention(name);
  }
  cursor.rest();
}

void location(Pass& pass, Cursor& cursor) {
  const char* at = cursor.position();
  const auto file = pass.stated_files.find(present_integer(pass, cursor));
  if (file == pass.stated_files.end()) fail(at, "no .file has this number");
  const auto line = static_cast<uint32_t>(present_integer(pass, cursor, 0, UINT32_MAX, "a line"));
  cursor.rest();
  // Line 0 is code with no line of its own, which is best counted to the line before it.
  if (line == 0) return;
  pass.memory.add(cost::row);
  pass.section().stated_rows.push_back({static_cast<uint32_t>(pass.here().number), {file->second, line}});
}

constexpr Directive location_table[] = {{".file", file}, {".loc", location}};

}  // namespace

Directives location_directives() { return location_table; }

}  // namespace gcnkit::as
