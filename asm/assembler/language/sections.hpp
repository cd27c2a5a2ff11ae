// Which section a sweep is writing to, and the accounts of what it adds there.
#pragma once

#include <functional>
#include <map>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/output/object.hpp"

namespace gcnkit::as {

class Sections {
 public:
  explicit Sections(Sweep& sweep) : sweep_(sweep) {}

  /// The place of the current section in Object::sections.
  int index() const { return choice_.current; }

  /// Makes a section current, and creates it if it is new. Its kind is by default what its name implies.
  void select(std::string_view name, std::optional<Section::Kind> kind = {});
  void select_previous() { std::swap(choice_.current, choice_.previous); }
  void push();
  void pop();
  /// Attempts an action in another section, and comes back.
  void within(std::string_view name, const std::function<void()>& action);

  /// Accounts for bytes that are about to be added.
  void grow(uint64_t size);
  void raise_alignment(Section& section, uint64_t alignment);
  /// Has the linker fill in an address at an offset in the current section.
  void add_relocation(uint32_t offset, const Value& target, const char* at);

 private:
  struct Choice {
    int current = 0, previous = 0;
  };

  Sweep& sweep_;
  Choice choice_;
  std::vector<Choice> stack_;
  std::map<std::string, int, std::less<>> indices_;
  uint64_t total_bytes_ = 0;
};

/// Reads an alignment in bytes, which is a power of 2.
uint64_t parse_alignment(Sweep& sweep, Cursor& cursor);
/// Pads the current section, with s_nop if it holds code.
void align(Sweep& sweep, uint64_t alignment);

}  // namespace gcnkit::as
