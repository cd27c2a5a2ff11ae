// The table of commands, the few that are about the session itself, and the public Debugger.
#include <algorithm>
#include <ranges>

#include <llvm/ADT/StringExtras.h>

#include "emulator/debug/session.hpp"

namespace gcnkit {
namespace debug {

struct Session::Command {
  StringRef name;
  StringRef short_forms;  ///< Besides these, any start of the name will do that no other command has.
  StringRef operands;
  StringRef help;
  std::function<void(Session&, StringRef)> run;
  bool repeats = false;  ///< An empty line runs it again, without its operands.
};

namespace {

/// A command that shares its function with others.
template <class... Fixed>
auto with(void (Session::*function)(StringRef, Fixed...), std::type_identity_t<Fixed>... fixed) {
  return [=](Session& session, StringRef text) { (session.*function)(text, fixed...); };
}

constexpr std::string_view language_help = R"(
PLACE is LINE, FILE:LINE, +LINES, a label, a function, LABEL+BYTES or *OFFSET.
FILTER is any of 'workgroup N|X,Y,Z|last', 'wave N' and 'thread N', and then 'if EXPRESSION'.
FORMAT is d, u, x, o, t or f as in gdb; m for a matrix operand; or a type: i8 to i64, u8 to u64, f16, bf16, f32, f64,
  fp8, bf8, e4m3, e5m2, e4m3fnuz, e5m2fnuz, fp6, bf6 or fp4.
EXPRESSION has C's operators, on registers (sum, v3, s[4:5], exec), buffers and LDS arrays (tile[2], out[0:7], out[4]@8),
  arguments, constants, the built-in names, $lane, $wave, $group, $line, $pc, and the matrices $A, $B, $C and $D.
  x[5] is lane 5 of a vector register, f16(x) reads its bits as that type, and 'lanes 0-3,8' may follow.
)";

bool parse_switch(StringRef text) {
  if (text != "on" && text != "off") refuse("expected 'on' or 'off', and not '{}'", text.str());
  return text == "on";
}

}  // namespace

std::span<const Session::Command> Session::commands() {
  using enum Direction;
  using enum Stride;
  const auto accepted = [](Session&, StringRef) {};
  // clang-format off
  static const std::vector<Command> table{
      {"run",              "r",        "",                    "Start the launch, or start it again", &Session::run},
      {"start",            "",         "",                    "The same, and stop at the kernel's first line", &Session::start},
      {"starti",           "",         "",                    "The same, and stop at its first instruction", &Session::start_at_instruction},
      {"continue",         "c fg cont","[N]",                 "Go on, to the Nth stop at this breakpoint", with(&Session::proceed, forward), true},
      {"step",             "s",        "[N]",                 "Run this wave to its next line, into calls and macros", with(&Session::step, forward, into_line), true},
      {"next",             "n",        "[N]",                 "The same, over calls and macros", with(&Session::step, forward, over_line), true},
      {"stepi",            "si",       "[N]",                 "Run one instruction of this wave", with(&Session::step, forward, into_instruction), true},
      {"nexti",            "ni",       "[N]",                 "The same, over calls", with(&Session::step, forward, over_instruction), true},
      {"finish",           "fin",      "",                    "Run this wave out of its function or macro", with(&Session::step, forward, out_of_frame), true},
      {"until",            "u",        "[PLACE]",             "Run this wave to a place, or to a later line, past a loop", &Session::advance, true},
      {"advance",          "",         "PLACE",               "Run this wave to a place", &Session::advance},
      {"reverse-continue", "rc",       "",                    "Go back to the last breakpoint, change or finding", with(&Session::proceed, backward), true},
      {"reverse-step",     "rs",       "[N]",                 "Take this wave back a line", with(&Session::step, backward, into_line), true},
      {"reverse-next",     "rn",       "[N]",                 "The same, over calls and macros", with(&Session::step, backward, over_line), true},
      {"reverse-stepi",    "rsi",      "[N]",                 "Take this wave back an instruction", with(&Session::step, backward, into_instruction), true},
      {"reverse-nexti",    "rni",      "[N]",                 "The same, over calls", with(&Session::step, backward, over_instruction), true},
      {"reverse-finish",   "",         "",                    "Take this wave back to before its function or macro", with(&Session::step, backward, out_of_frame), true},
      {"record",           "rec",      "",                    "Nothing: a launch can always go backwards", accepted},
      {"kill",             "k",        "",                    "Go back to before the launch", &Session::kill},
      {"break",            "b br",     "[PLACE] [FILTER]",    "Stop before a wave runs that place", with(&Session::add_breakpoint, false)},
      {"tbreak",           "tb",       "[PLACE] [FILTER]",    "The same, once", with(&Session::add_breakpoint, true)},
      {"watch",            "wa",       "EXPRESSION [FILTER]", "Stop when memory or a register changes", &Session::add_watchpoint},
      {"condition",        "",         "N [EXPRESSION]",      "Set or remove a breakpoint's condition", &Session::set_condition},
      {"ignore",           "",         "N COUNT",             "Pass a breakpoint so many times", &Session::ignore},
      {"delete",           "d",        "[N...]",              "Delete those breakpoints, or all", &Session::delete_breakpoints},
      {"clear",            "",         "[PLACE]",             "Delete the breakpoints at a place", &Session::clear},
      {"disable",          "dis disa", "[N...]",              "Switch breakpoints off", with(&Session::enable, false)},
      {"enable",           "en",       "[N...]",              "Switch them on", with(&Session::enable, true)},
      {"allow",            "",         "KIND...",             "Do not stop at these kinds of finding", &Session::allow},
      {"print",            "p inspect","[/FORMAT] EXPRESSION","Show a value", &Session::print},
      {"x",                "",         "[/COUNTFORMAT] ADDRESS", "Show memory, or with /i instructions", &Session::examine, true},
      {"display",          "disp",     "[/FORMAT] EXPRESSION","Show a value at every stop", &Session::display},
      {"undisplay",        "",         "[N...]",              "Stop showing those, or all", &Session::undisplay},
      {"info",             "i",        "SUBJECT",             "Show registers, waves, breakpoints and more; see 'help info'", &Session::info},
      {"backtrace",        "bt where", "",                    "Show this wave's calls of functions and macros", &Session::backtrace},
      {"frame",            "f",        "[N]",                 "Choose the call whose names count", with(&Session::select_frame, 0)},
      {"up",               "",         "[N]",                 "Choose its caller", with(&Session::select_frame, 1), true},
      {"down",             "dow",      "[N]",                 "Choose what it calls", with(&Session::select_frame, -1), true},
      {"wave",             "",         "[N [workgroup G]]",   "Choose another wave", with(&Session::select_wave, "wave")},
      {"workgroup",        "group",    "[G [wave N]]",        "Choose a wave of another resident workgroup", with(&Session::select_wave, "workgroup")},
      {"thread",           "t",        "[N]",                 "Choose a wave by its number in 'info waves'", with(&Session::select_wave, "thread")},
      {"lanes",            "lane",     "[LIST|all]",          "Choose the lanes that are shown, as in 0-3,16", &Session::select_lanes},
      {"list",             "l",        "[PLACE|FIRST,LAST]",  "Show the source", &Session::list, true},
      {"disassemble",      "",         "[PLACE|FIRST,END]",   "Show the instructions", &Session::disassemble},
      {"set",              "",         "SETTING VALUE",       "'print elements N', 'check on|off', 'skip on|off|auto' or 'schedule in-order|reversed|late|SEED'", &Session::set},
      {"echo",             "",         "TEXT",                "Print a line of text", &Session::echo},
      {"help",             "h",        "[COMMAND]",           "Describe the commands", &Session::help},
      {"quit",             "q exit",   "",                    "End the session", &Session::quit},
  };
  // clang-format on
  return table;
}

std::span<const Session::Command> Session::info_commands() {
  // clang-format off
  static const std::vector<Command> table{
      {"registers",     "r",           "[/FORMAT] [NAME...]", "The registers that have been set, or those named", with(&Session::info_registers, false)},
      {"all-registers", "",            "[/FORMAT]",           "All the wave's registers", with(&Session::info_registers, true)},
      {"locals",        "lo",          "",                    "The registers that have names here", &Session::info_locals},
      {"args",          "",            "",                    "The kernel's arguments", &Session::info_arguments},
      {"lds",           "",            "",                    "The arrays in LDS", &Session::info_lds},
      {"waves",         "w",           "[all]",               "The resident waves, and what each waits for", &Session::info_waves},
      {"threads",       "",            "[all]",               "The same", &Session::info_waves},
      {"breakpoints",   "b",           "",                    "The breakpoints and watchpoints", &Session::info_breakpoints},
      {"watchpoints",   "",            "",                    "The same", &Session::info_breakpoints},
      {"display",       "",            "",                    "What is shown at every stop", &Session::info_display},
      {"stack",         "s frame",     "",                    "The same as 'backtrace'", &Session::backtrace},
  };
  // clang-format on
  return table;
}

const Session::Command& Session::find_command(std::span<const Command> table, StringRef word, std::string_view kind) {
  const std::string lower = word.lower();
  std::vector<const Command*> begun;
  for (const Command& command : table) {
    if (command.name == lower || llvm::is_contained(llvm::split(command.short_forms, ' '), lower)) return command;
    if (command.name.starts_with(lower)) begun.push_back(&command);
  }
  if (begun.empty()) refuse("there is no {} '{}'; try 'help'", kind, word.take_front(40).str());
  if (begun.size() > 1) {
    refuse("'{}' could be {}", lower,
           fmt::join(begun | std::views::transform([](const Command* each) { return each->name.str(); }), ", "));
  }
  return *begun[0];
}

Session::Session(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                 DebugOptions options, std::function<void(std::string_view)> write)
    : kernel_(kernel),
      options_(std::move(options)),
      write_(std::move(write)),
      source_(kernel_.code_object(), kernel_.info(), options_.facts),
      timeline_(source_, kernel_, launch, arguments, options_) {}

bool Session::execute(StringRef line) {
  if (line.size() > Debugger::longest_command) {
    throw Error(ErrorCode::limit, fmt::format("a command has at most {} bytes", Debugger::longest_command));
  }
  line.consume_front("\xef\xbb\xbf");
  const std::string whole = line.trim().empty() ? repeated_ : line.trim().str();
  if (whole.empty() || whole.starts_with('#')) return true;
  repeated_.clear();
  const StringRef word = StringRef(whole).take_while([](char c) { return llvm::isAlpha(c) || c == '-' || c == '_'; });
  const Command& command = find_command(commands(), word.empty() ? whole : word, "command");
  timeline_.begin_command();
  has_quit_ = false;
  command.run(*this, StringRef(whole).drop_front(word.size()).ltrim());
  if (command.repeats) repeated_ = command.name;
  return !has_quit_;
}

void Session::expect_nothing(StringRef text) {
  if (!text.trim().empty()) refuse("this command takes nothing more, but has '{}'", text.take_front(40).str());
}

void Session::info(StringRef text) {
  const StringRef word = text.take_until([](char c) { return llvm::isSpace(c) || c == '/'; });
  if (word.empty()) return help("info");
  find_command(info_commands(), word, "subject").run(*this, text.drop_front(word.size()).ltrim());
}

void Session::set(StringRef text) {
  const std::string lower = text.lower();
  StringRef rest = lower;
  const StringRef setting = take_word(rest);
  if (setting == "print" && rest.consume_front("elements")) {
    most_elements_ = rest.trim() == "unlimited" ? 0 : whole_number(rest, "count");
  } else if (setting == "skip") {
    using enum Timeline::Skipping;
    timeline_.skipping = rest == "auto" ? automatic : parse_switch(rest) ? on : off;
  } else if (setting == "check") {
    timeline_.checks = parse_switch(rest);
  } else if (setting == "schedule") {
    using checker::Schedule;
    timeline_.schedule = rest == "in-order"   ? Schedule()
                         : rest == "reversed" ? Schedule::reversed()
                         : rest == "late"     ? Schedule::late_peeks()
                                              : Schedule::random(whole_number(rest, "schedule or seed"));
  } else if (setting == "var" || setting == "variable" || text.contains('=')) {
    refuse("the debugger cannot change a value, since it goes backwards by running the launch again");
  } else if (!llvm::is_contained({"pagination", "confirm", "width", "height", "print"}, setting)) {
    refuse("there is no setting '{}'; see 'help set'", setting.str());
  }
  if ((setting == "check" || setting == "schedule") && timeline_.time() != 0) say("That holds from the next 'run'.\n");
}

void Session::allow(StringRef text) {
  do {
    timeline_.allowed.push_back(parse_finding_kind(take_word(text).rtrim(',').lower()));
  } while (!text.empty());
}

void Session::echo(StringRef text) {
  text.consume_back("\\n");
  say("{}\n", text.str());
}

void Session::help(StringRef text) {
  const auto describe = [&](const Command& command, std::string_view prefix) {
    const std::string forms =
        command.short_forms.empty() ? "" : fmt::format(" ({})", command.short_forms.split(' ').first.str());
    say("{:<42} {}\n", fmt::format("{}{}{} {}", prefix, command.name.str(), forms, command.operands.str()),
        command.help.str());
  };
  const Command* chosen = text.empty() ? nullptr : &find_command(commands(), take_word(text), "command");
  if (chosen != nullptr && chosen->name == "info") {
    for (const Command& subject : info_commands()) describe(subject, "info ");
    return;
  }
  for (const Command& command : chosen != nullptr ? std::span(chosen, 1) : commands()) describe(command, "");
  if (chosen == nullptr || chosen->operands.contains("PLACE") || chosen->operands.contains("EXPRESSION") ||
      chosen->name == "x") {
    write_(language_help);
  }
}

void Session::quit(StringRef /*text*/) { has_quit_ = true; }

const Wave* Session::wave() const {
  const Group* group = focus_ ? machine().find_group(focus_->group) : nullptr;
  return group != nullptr ? &group->waves[focus_->wave] : nullptr;
}

std::vector<Frame> Session::frames() const {
  const Wave& running = scope().running_wave();
  return frames_of(machine(), running, focus_->level);
}

const Statement* Session::here() const {
  return wave() != nullptr && wave()->has_begun() ? frames()[focus_->frame].statement : nullptr;
}

Scope Session::scope() const {
  const Wave* selected = wave();
  Scope seen{.machine = machine(), .wave = selected, .lanes = lanes_, .history = history_};
  if (selected == nullptr || !selected->has_begun()) {
    seen.site = source_.spots_of_label(source_.places.origin()).begin()->first;
    return seen;
  }
  const Frame frame = frames_of(machine(), *selected, focus_->level)[focus_->frame];
  seen.site = frame.site;
  return seen.seen_from(frame.statement->level);
}

}  // namespace debug

Debugger::Debugger(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                   DebugOptions options, std::function<void(std::string_view)> write)
    : session_(std::make_unique<debug::Session>(kernel, launch, arguments, std::move(options), std::move(write))) {}

Debugger::~Debugger() = default;

bool Debugger::execute(std::string_view command) { return session_->execute(command); }

void Debugger::interrupt() noexcept { session_->interrupt(); }

}  // namespace gcnkit
