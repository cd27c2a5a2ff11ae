// What a debugger knows of a kernel before it runs: its lines, macro calls, functions, labels and register names.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asm/analysis/loops.hpp"
#include "emulator/check/code.hpp"
#include "emulator/check/places.hpp"
#include "emulator/debug/text.hpp"

namespace gcnkit::debug {

using checker::CodeSite;
using RegisterName = SourceFacts::NamedRegisters;

inline constexpr uint32_t none = UINT32_MAX;

/// The consecutive instructions that one line has become. A line that calls a user's macro holds the statements of the
/// macro's lines, a level further in. A call of one of gcnkit's own macros holds none, so it is stepped over.
struct Statement {
  bool holds(uint32_t site) const { return first <= site && site < end; }

  SourceLocation location;  ///< Without line information, each instruction is a statement, and its line is 0.
  std::string macro;        ///< that the line lies in
  uint32_t parent = none;
  unsigned level = 0;
  uint32_t first = 0, end = 0;  ///< its sites
  uint32_t call = 0;            ///< the number of the macro call that it makes
};

/// Instructions by their sites, each with the level of the statement that is meant.
using Spots = std::map<uint32_t, unsigned>;

class SourceMap {
 public:
  SourceMap(const CodeObject& object, const KernelInfo& kernel, const SourceFacts& facts);
  SourceMap(const SourceMap&) = delete;
  SourceMap& operator=(const SourceMap&) = delete;

  const Processor& processor() const { return *code.program.processor; }
  const KernelInfo& kernel() const { return *code.program.kernel; }
  const CodeSite& site(uint32_t index) const { return code.sites()[index]; }
  uint64_t address_of(uint32_t index) const { return site(index).instruction.address; }
  /// "wave+0x48"
  std::string offset_text(uint32_t site) const;

  const Statement& statement(uint32_t index) const { return statements_[index]; }
  /// The innermost statement of a site, or the one around it at that level.
  const Statement& statement_at(uint32_t site, unsigned level = none) const;
  /// The outermost statement that a wave enters as it goes from one site to another; null if it enters none.
  const Statement* entered(uint32_t from, uint32_t to) const;

  /// The sites of the kernel or the function that holds one.
  std::pair<uint32_t, uint32_t> function_around(uint32_t site) const;
  const std::string& function_name(uint32_t site) const { return std::prev(functions_.upper_bound(site))->second; }
  /// The image addresses of the labels, functions and variables of that name.
  std::vector<uint64_t> addresses_of(StringRef name) const;

  /// Whether it is a read in a loop, by which a wave may be waiting for another.
  bool may_poll(uint32_t site) const { return poll_loops_[site] != nullptr; }
  /// Whether a site lies in the innermost loop of such a read.
  bool is_in_poll_loop(uint32_t poll, uint32_t site) const;

  const std::string& own_file() const { return statement_at(code.at(0).index, 0).location.file; }
  /// Parses LINE or FILE:LINE, where FILE needs no folder. The result is empty for any other form.
  std::optional<SourceLocation> parse_line(StringRef text) const;
  /// Where a wave begins that line, or else the next that has instructions. Throws Error.
  Spots spots_of(const SourceLocation& line) const;
  /// The first line of a function's body, if the address is a function's; otherwise just that instruction.
  Spots spots_of_label(uint64_t address) const;
  /// The first line of each call of a macro.
  Spots spots_of_macro(StringRef name) const;
  /// Throws Error if no instruction of the kernel starts there.
  Spots spots_of_address(uint64_t address) const;

  /// Empty if the file cannot be read.
  std::span<const std::string> lines_of(const std::string& file) const;
  const std::string* text_at(const SourceLocation& location) const;

  /// The declared names that are in scope at a site, each in its innermost meaning. They are seen from the statement
  /// at `level`, and so leave out those of the macros that it calls.
  std::vector<const RegisterName*> names_at(uint32_t site, unsigned level) const;
  /// It may be an alias.
  const RegisterName* find_name(StringRef name, uint32_t site, unsigned level = none) const;
  const SourceFacts::Constant* find_constant(StringRef name, uint32_t site, unsigned level) const;
  /// Whether the kernel itself declares the name, as it does its arguments and the built-in names.
  bool is_outermost(const RegisterName& name) const;
  /// The name under which an instruction writes a register; null if it has none. Names may share a register.
  const RegisterName* name_written(uint32_t site, unsigned number) const;
  const RegisterName* name_at_launch(unsigned number) const {
    return namings_[number].empty() ? nullptr : namings_[number].begin()->second;
  }
  /// Whether some instruction may change what the name holds.
  bool is_ever_written(StringRef name) const;

  const checker::KernelCode code;
  const checker::Places places;

 private:
  void find_functions();
  void find_poll_loops();
  void add_statements(const CodeSite& site, std::vector<uint32_t>& open);
  bool ends_its_line(const CodeSite& site, const Statement& statement) const;
  bool is_seen(const SourceFacts::Extent& extent, uint32_t site, unsigned level) const;
  template <class Meaning>
  const Meaning* latest_seen(const std::map<std::string, std::vector<Meaning>, std::less<>>& meanings, StringRef name,
                             uint32_t site, unsigned level) const;
  const RegisterName* find_declared(StringRef name, uint32_t site, unsigned level) const;

  /// A compiler scatters a line's instructions.
  const bool is_compiled_;
  const std::vector<analysis::Loop> loops_ = analysis::find_loops(code.flow());
  std::vector<const analysis::Loop*> poll_loops_;  ///< by site
  std::vector<Statement> statements_;
  std::vector<uint32_t> innermost_;            ///< by site
  std::map<uint32_t, std::string> functions_;  ///< by their first sites
  std::multimap<std::string_view, const RegisterName*> declarations_;
  /// For each register, the names that it is given, by address.
  std::vector<std::multimap<uint64_t, const RegisterName*>> namings_{analysis::register_count};
  mutable std::map<std::string, std::vector<std::string>> files_;
};

inline analysis::Range registers_of(const RegisterName& name) {
  return analysis::range(checker::register_number(name.file, name.first), name.count);
}

}  // namespace gcnkit::debug
