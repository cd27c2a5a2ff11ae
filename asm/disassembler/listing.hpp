// The text of a run of code or data, with its labels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <gcnkit/disassemble.hpp>

#include "asm/disassembler/text.hpp"
#include "asm/isa/instruction.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit::dis {

struct Extent {
  bool contains(uint64_t address) const { return address >= first && address < end; }

  uint64_t first = 0, end = 0;
};

/// Text from a file, made safe for one line.
std::string printable(std::string text);

class Listing {
 public:
  /// Something that stands in the text at an address.
  struct Mark {
    std::string label;     ///< the name by which to refer to the address; may be empty
    std::string text;      ///< the lines that define it, and any others
    uint64_t covers = 0;   ///< the bytes that those lines produce
    bool is_code = false;  ///< a branch may name it
  };

  Listing(const Processor& processor, std::span<const std::byte> image, const DisassembleOptions& options,
          Budget& budget)
      : processor_(processor), image_(image), options_(options), budget_(budget), memory_(budget) {}

  /// Adds lines at an address.
  Mark& mark(uint64_t address, std::string_view lines = {});
  /// The name of an address, made up if it has none yet.
  const std::string& label(uint64_t address);

  /// Labels the targets of the branches in some code. Returns whether it computes an address that `is_elsewhere`
  /// accepts; such addresses get labels too.
  bool find_labels(Extent code, const std::function<bool(uint64_t)>& is_elsewhere);

  /// Where the next lines go.
  Text& text() { return text_; }
  void write_code(Extent code, const CodeObject* source_of_lines);
  void write_data(Extent data);
  std::string finish() &&;

 private:
  template <class OnMark, class OnBytes>
  void walk(Extent extent, OnMark on_mark, OnBytes on_bytes) const;
  void write_bytes(Extent bytes);
  void write_instructions(Extent code, const CodeObject* source_of_lines);
  void write_line(uint64_t address, const std::optional<isa::Instruction>& instruction);
  std::string_view symbol_for(const isa::Instruction& instruction) const;
  void end_line();
  void flush();

  const Processor& processor_;
  std::span<const std::byte> image_;
  const DisassembleOptions& options_;
  Budget& budget_;
  std::map<uint64_t, Mark> marks_;
  std::map<uint64_t, std::string> symbolic_literals_;  ///< by the address of their instruction
  Text text_;
  std::string finished_;  ///< what came before `text_`
  Claim memory_;
};

}  // namespace gcnkit::dis
