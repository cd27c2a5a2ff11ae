// What an editor wants to know of a source: its messages, and for each statement the names that it can see and the code
// that it became. It outlives the assembly, and holds whatever the last sweep got to before an error.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "asm/assembler/language/symbols.hpp"

namespace gcnkit::as {

struct SourceIndex {
  struct File {
    std::string name;
    std::string text;
  };
  struct Definition {
    enum class Kind : uint8_t { value, label, macro, function };

    std::string name;
    Kind kind = Kind::value;
    Place place;  ///< Its line is 0 for a built-in name.
    uint32_t scope = 0;
    Value value{};  ///< Value::missing may only be compared with null.
  };
  /// One reading of a line. A line of a macro or a repetition has one for each time.
  struct Reading {
    Place place;
    uint32_t scope;
    uint32_t first_definition;  ///< Its own last until the next reading's first.
    uint32_t first_instruction;
  };
  struct Instruction {
    int section;
    uint32_t offset;
    bool is_inserted;
  };
  struct Remark {
    Place place;
    std::optional<size_t> column;  ///< in bytes from 0, if it is about one word of the line as that was written
    std::string text;
  };
  struct Message {
    std::string severity;
    std::vector<Remark> remarks;  ///< The first is the message itself. Then come its macro calls, and its notes.
  };

  /// Forgets the last sweep.
  void restart() {
    definitions.clear();
    readings.clear();
    instructions.clear();
    messages.clear();
    parent_scopes = {0};
  }

  Target target;
  std::vector<File> files;
  std::vector<Definition> definitions;  ///< in the order in which they were made, as are the next three
  std::vector<Reading> readings;
  std::vector<Instruction> instructions;
  std::vector<Message> messages;
  std::vector<uint32_t> parent_scopes{0};
  /// For an instruction that has others inserted before it, the instructions that made them necessary.
  std::multimap<Place, Place> causes;
  /// Without it there were errors, so registers have provisional numbers and nothing is inserted.
  std::optional<CodeObject> object;
  std::vector<uint64_t> section_addresses;
};

/// Assembles a source, and turns every failure into a message. `read_file` gives the text of an included file.
SourceIndex index_source(const Limits& limits, const std::string& source, const AssembleOptions& options,
                         const std::string& name, const FileReader& read_file);

}  // namespace gcnkit::as
