#pragma once

#include <iterator>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace gcnkit::schedules {

/// Assembly text that is being written.
struct Assembly {
  /// A directive, a label or a comment.
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text), format, std::forward<Arguments>(arguments)...);
    text += '\n';
  }

  /// An instruction, or a call of a macro.
  template <class... Arguments>
  void code(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text += "    ";
    line(format, std::forward<Arguments>(arguments)...);
  }

  void set(std::string_view name, int64_t value) { line(".set {}, {}", name, value); }

  /// A macro, whose lines `write_body` writes.
  template <class Writer>
  void macro(std::string_view heading, Writer write_body) {
    line(".macro {}", heading);
    write_body();
    line(".endm\n");
  }

  /// Likewise, for a macro that has names of its own.
  template <class Writer>
  void scoped_macro(std::string_view heading, Writer write_body) {
    macro(heading, [&] {
      line(".scope");
      write_body();
      line(".end_scope");
    });
  }

  std::string text;
};

}  // namespace gcnkit::schedules
