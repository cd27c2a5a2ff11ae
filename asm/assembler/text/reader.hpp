// The stream of lines that files, macros and repetitions give.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asm/assembler/text/diagnostics.hpp"

namespace gcnkit::as {

/// The lines of a macro or a repetition. `storage` keeps them alive unless they lie in a file.
struct Body {
  std::span<const Line> lines;
  std::shared_ptr<const void> storage{};
};

struct Frame {
  enum class Kind : uint8_t { file, macro, repetition };
  struct Binding {
    std::string name;
    std::string value;
  };
  struct Conditional {
    Place place;
    bool in_else = false;
  };

  Kind kind = Kind::file;
  Body body;
  uint32_t expansion = 0;
  std::vector<Binding> bindings{};
  std::vector<std::string> values{};  ///< the value of an .irp's parameter in each round
  uint64_t rounds = 1;
  uint64_t round = 0;
  uint64_t serial = 0;       ///< the value of \@
  uint64_t calls = 0;        ///< the value of \+ in a macro
  unsigned scope_depth = 0;  ///< the depth of scopes at a macro's call
  bool alternate = false;
  Place place{};  ///< of a .for
  /// It is called before each round, and once more with a round that is past the last.
  std::function<void(Frame&)> on_round{};
  size_t next = 0;
  uint64_t weight = 1;  ///< the product of the rounds of all open frames
  std::vector<Conditional> conditionals{};
  std::optional<Claim> memory{};
};

class Reader {
 public:
  Reader(Diagnostics& diagnostics, const Limits& limits, Budget& budget)
      : diagnostics_(diagnostics), limits_(limits), budget_(budget) {}

  void push(Frame frame);
  /// Moves to the next line. Returns false at the end of the source.
  bool advance();
  /// Reads a frame to its end in the middle of a statement, whose line is then the current one again.
  void read_aside(Frame frame, const std::function<void()>& each_line);
  /// Moves to the next line, but returns false at the end of the innermost file or body.
  bool advance_in_frame();

  const Line& line() const { return line_; }
  Place place() const { return {line_.file, line_.number, expansion_}; }
  Frame& frame() { return frames_.back(); }

  /// Takes the lines up to the one that closes the current one, with nesting. Throws StatementError if there is none.
  Body capture(std::span<const std::string_view> openers, std::span<const std::string_view> closers);
  void open_conditional();
  /// Skips to just before the .else, .elseif or .endif of the innermost conditional, or to the end of the frame.
  void skip_branch();
  /// Leaves the innermost macro. Returns false if there is none.
  bool exit_macro();
  /// Whether a macro that was called outside the scope at this depth has the word in an argument.
  bool was_passed(std::string_view word, unsigned scope_depth) const;
  /// Reads no further. The current line stays valid.
  void stop() { is_stopped_ = true; }
  /// Counts towards the limits on expansion.
  void charge(uint64_t lines, uint64_t bytes);
  /// How much of the nearer of those limits is used, from 0 to 1.
  double share_of_limit() const {
    return std::max(static_cast<double>(lines_read_) / limits_.lines, static_cast<double>(bytes_read_) / limits_.bytes);
  }

 private:
  [[noreturn]] void too_long() const;
  bool is_sure_to_be_too_long(const Frame& frame) const;
  void substitute(std::string_view text, std::string& result);
  bool next_round();

  Diagnostics& diagnostics_;
  const Limits& limits_;
  Budget& budget_;
  std::deque<Frame> frames_;
  size_t frames_set_aside_ = 0;
  bool is_stopped_ = false;
  Line line_;
  uint32_t expansion_ = 0;
  std::string expanded_;
  uint64_t lines_read_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t deep_frames_ = 0;
};

}  // namespace gcnkit::as
