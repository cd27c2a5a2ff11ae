// The text of a run of code or data, with its labels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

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
/// Whether a name needs no quotes.
bool is_plain(std::string_view name);

class Listing {
 public:
  /// Something that stands in the text at an address.
  struct Mark {
    std::string label;               ///< the name by which to refer to the address; may be empty
    std::string heading;             ///< the lines that describe its symbols
    std::vector<std::string> names;  ///< those that are defined here
    std::string text;                ///< the lines after those
    uint64_t covers = 0;             ///< the bytes that those lines produce
    bool is_code = false;            ///< a branch may name it
    bool is_data = false;            ///< The short form does not decode what follows, though it lies among the code.
    bool is_shared = false;          ///< It is named from outside its short kernel, whose labels are its own.
  };

  /// The instructions whose distances find_labels() leaves as numbers.
  struct Unlabelled {
    std::vector<uint64_t> pc_readers, branches;
  };

  Listing(const Processor& processor, std::span<const std::byte> image, const DisassembleOptions& options,
          Budget& budget)
      : processor_(processor), image_(image), options_(options), budget_(budget), memory_(budget) {}

  /// Adds lines at an address.
  Mark& mark(uint64_t address, std::string_view lines = {});
  /// The name of an address, made up if it has none yet.
  const std::string& label(uint64_t address);
  /// The same, for the instruction at `from`, which may lie in another short kernel.
  const std::string& refer(uint64_t from, uint64_t to);

  /// Adds a name at an address, after some lines that describe it.
  Mark& define(uint64_t address, const std::string& name, std::string_view heading);
  /// Says that a short kernel holds this code.
  void add_kernel(Extent code) { kernels_[code.first] = code.end; }
  /// Has an instruction's constant, or the offset of a scalar load, written as an expression.
  void spell_number(uint64_t address, std::string expression);
  /// Ends an instruction's line with a comment.
  void remark(uint64_t address, std::string comment);

  /// Puts a directive before an instruction.
  void precede(uint64_t address, std::string_view directive);
  /// Has every instruction, and every run of data, assert its distance from an address. Padding is then kept.
  void fix_layout(uint64_t anchor);

  /// Labels the targets of the branches in some code.
  Unlabelled find_labels(Extent code);

  /// Where the next lines go.
  Text& text() { return text_; }
  void write_code(Extent code, const CodeObject* source_of_lines);
  void write_data(Extent data);
  std::string finish() &&;

 private:
  template <class OnMark, class OnBytes>
  void walk(Extent extent, OnMark on_mark, OnBytes on_bytes) const;
  std::optional<uint64_t> kernel_at(uint64_t address) const;
  void write_distance(uint64_t address);
  void write_run_of_data(Extent bytes);
  void write_mark(uint64_t address, const Mark& mark);
  void write_bytes(Extent bytes);
  bool passes_padding(Extent rest, uint64_t end);
  void write_instructions(Extent code, uint64_t end, const CodeObject* source_of_lines);
  void write_line(uint64_t address, const std::optional<isa::Instruction>& instruction);
  std::string_view symbol_for(const isa::Instruction& instruction) const;
  void end_line();
  void flush();

  const Processor& processor_;
  std::span<const std::byte> image_;
  const DisassembleOptions& options_;
  Budget& budget_;
  std::map<uint64_t, Mark> marks_;
  std::map<uint64_t, uint64_t> kernels_;                                ///< the end of each short kernel by its start
  std::map<uint64_t, std::string> expressions_, remarks_, directives_;  ///< by the address of their instruction
  std::optional<uint64_t> anchor_;                                      ///< of a fixed layout
  bool falls_through_ = true;  ///< whether control may reach what is written next
  Text text_;
  std::string finished_;  ///< what came before `text_`
  Claim memory_;
};

}  // namespace gcnkit::dis
