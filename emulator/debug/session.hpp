// One debugging session: what the user has chosen and set, and a function for each command.
//
// commands.cpp has the table of commands, running.cpp those that move time or set breakpoints, and showing.cpp those
// that look.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "emulator/debug/breakpoints.hpp"
#include "emulator/debug/timeline.hpp"
#include "emulator/debug/views.hpp"

namespace gcnkit::debug {

class Session {
 public:
  Session(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments, DebugOptions options,
          std::function<void(std::string_view)> write);

  bool execute(StringRef line);
  void interrupt() noexcept { timeline_.interrupt(); }

 private:
  enum class Direction : uint8_t { forward, backward };
  enum class Stride : uint8_t { into_line, over_line, into_instruction, over_instruction, out_of_frame };

  struct Command;
  static std::span<const Command> commands();
  static std::span<const Command> info_commands();
  static const Command& find_command(std::span<const Command> table, StringRef word, std::string_view kind);

  /// A wave by its numbers, which outlast the machine.
  struct Focus {
    bool is(const Wave& other) const { return other.group->number == group && other.index == wave; }

    uint32_t group = 0;
    unsigned wave = 0;
    unsigned level = none;  ///< as frames_of() takes it
    size_t frame = 0;
  };
  /// A breakpoint that asks to stop, perhaps because its condition has failed.
  struct Hit {
    unsigned number;
    std::string error{};
  };

  // running.cpp
  void run(StringRef text);
  void start(StringRef text);
  void start_at_instruction(StringRef text);
  void proceed(StringRef text, Direction direction);
  void step(StringRef text, Direction direction, Stride stride);
  void advance(StringRef text);
  void kill(StringRef text);
  void add_breakpoint(StringRef text, bool is_temporary);
  void add_watchpoint(StringRef text);
  void delete_breakpoints(StringRef text);
  void clear(StringRef text);
  void enable(StringRef text, bool is_enabled);
  void set_condition(StringRef text);
  void ignore(StringRef text);
  void info_breakpoints(StringRef text);

  Breakpoint& add(Breakpoint breakpoint);
  Breakpoint& breakpoint(StringRef number);
  std::vector<unsigned> breakpoint_numbers(StringRef text);
  void find_hits(Direction direction, const std::optional<Focus>& stepped);
  /// Returns whether it stopped because `arrives` held for the selected wave, and for no other reason.
  bool travel(Direction direction, const WaveTest& arrives);
  bool step_once(Direction direction, Stride stride);
  std::string report_hits();
  void report_halt(Timeline::Halt halt);
  void report_end();
  void focus_on(const Wave* wave);
  void show_stop(bool names_place, bool shows_instruction = false, std::string_view opening = {});

  // showing.cpp
  void print(StringRef text);
  void examine(StringRef text);
  void display(StringRef text);
  void undisplay(StringRef text);
  void backtrace(StringRef text);
  void select_frame(StringRef text, int step);
  void select_wave(StringRef text, std::string_view keyword);
  void select_lanes(StringRef text);
  void list(StringRef text);
  void disassemble(StringRef text);
  void info_registers(StringRef text, bool shows_all);
  void info_locals(StringRef text);
  void info_arguments(StringRef text);
  void info_lds(StringRef text);
  void info_waves(StringRef text);
  void info_display(StringRef text);

  std::string examined(const Format& format, uint64_t address);
  std::string display_text(unsigned number, const Printout& printout);
  std::string value_text(const Printout& printout, const Value& value) const;
  std::string named_text(const std::string& name) const;
  std::string frame_text(size_t index, const Frame& frame) const;

  // commands.cpp
  void info(StringRef text);
  void set(StringRef text);
  void allow(StringRef text);
  void echo(StringRef text);
  void help(StringRef text);
  void quit(StringRef text);

  const Machine& machine() const { return timeline_.machine(); }
  /// Null if none is selected.
  const Wave* wave() const;
  /// Throws Error if the selected wave has none.
  std::vector<Frame> frames() const;
  /// The selected frame's line, or null.
  const Statement* here() const;
  Scope scope() const;
  static void expect_nothing(StringRef text);
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> text, Arguments&&... arguments) const {
    write_(fmt::format(text, std::forward<Arguments>(arguments)...));
  }

  const Kernel kernel_;
  const DebugOptions options_;
  const std::function<void(std::string_view)> write_;
  const SourceMap source_;
  Timeline timeline_;

  std::optional<Focus> focus_;
  uint64_t lanes_ = 0;  ///< as in Scope
  uint64_t most_elements_ = 1024;
  std::map<unsigned, Breakpoint> breakpoints_;
  unsigned breakpoints_made_ = 0;
  std::vector<Hit> hits_;
  std::map<unsigned, Printout> displays_;
  unsigned displays_made_ = 0;
  std::vector<Value> history_;
  std::string repeated_;  ///< what an empty line does
  std::optional<SourceLocation> next_listed_;
  Format last_examined_;
  std::optional<uint64_t> next_examined_;
  bool has_quit_ = false;
};

}  // namespace gcnkit::debug
