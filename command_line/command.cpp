#include <gcnkit/command_line.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <gcnkit/error.hpp>

namespace gcnkit::cli {
namespace {

constexpr size_t help_column = 32;

/// CLI11 knows no long option with one dash. Such an option is declared and parsed with two, and shown with one.
bool is_one_dash_word(std::string_view name) { return name.size() > 2 && name[0] == '-' && name[1] != '-'; }

/// CLI11 would split a word like "[a,b]", and take numbers like "-.5" and "-inf" for options.
bool needs_guard(const std::string& word) {
  char* end = nullptr;
  std::strtod(word.c_str(), &end);
  return word.starts_with('[') || (word.starts_with('-') && *end == '\0');
}

/// Such a word passes through CLI11 behind a zero byte, which no argument can hold. This takes the byte off again.
std::string unguarded(const std::string& word) { return word.substr(word.starts_with('\0') ? 1 : 0); }

std::vector<std::string> names_of(const Command::Option& option) { return CLI::detail::split(option.names, ','); }

class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    return option->get_option_text().empty() ? Formatter::make_option_name(option, positional)
                                             : option->get_option_text();
  }
  std::string make_option_opts(const CLI::Option* /*option*/) const override { return {}; }
};

void declare(CLI::App& app, const Command::Option& option) {
  std::vector<std::string> names = names_of(option);
  const std::string shown = fmt::format("{} {}", fmt::join(names, ", "), option.value_name);
  const auto receive = [&option, name = names.front()](const std::string& text) {
    try {
      option.receive(unguarded(text));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}: {}", name, error.what()));
    }
  };
  for (std::string& name : names) {
    if (is_one_dash_word(name)) name.insert(0, 1, '-');
  }
  const std::string declared = CLI::detail::join(names, ",");
  CLI::Option* added = option.value_name.empty() ? app.add_flag(declared) : app.add_option(declared);
  added->description(option.help)->option_text(shown)->take_all()->each(receive);
}

void declare(CLI::App& app, const Command::Operand& operand) {
  CLI::Option* added = app.add_option(operand.name)->description(operand.help);
  added->each([&operand](const std::string& text) { operand.receive(unguarded(text)); });
  added->required(operand.count == Count::one || operand.count == Count::at_least_one);
  if (operand.count == Count::any || operand.count == Count::at_least_one) {
    added->expected(1, -1)->allow_extra_args();
  }
}

void declare(CLI::App& app, const Command& command) {
  app.footer(command.examples.empty() ? "" : "Examples:\n" + command.examples);
  for (const auto& operand : command.operands) declare(app, operand);
  for (const auto& option : command.options) declare(app, option);
  for (const auto& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands"), subcommand);
  }
  app.require_subcommand(0, command.subcommands.empty() ? 0 : 1);
}

/// The subcommand that the first word names, if any.
const Command* find_subcommand(const Command& program, std::span<char*> words) {
  if (program.subcommands.empty() || words.empty() || words[0][0] == '-') return nullptr;
  const auto found = std::ranges::find(program.subcommands, std::string_view(words[0]), &Command::name);
  if (found == program.subcommands.end()) {
    throw Error(fmt::format("unknown command '{}'; see '{} --help'", words[0], program.name));
  }
  return &*found;
}

const Command::Option* find_option(const Command& command, const std::string& name) {
  const auto found = std::ranges::find_if(
      command.options, [&](const Command::Option& option) { return std::ranges::count(names_of(option), name) != 0; });
  return found != command.options.end() ? &*found : nullptr;
}

/// The words from `first` on are the command's. CLI11 wants them last first, with two dashes before a long option.
std::vector<std::string> respell(const Command& command, std::span<char*> words, size_t first) {
  std::vector<std::string> result(words.begin(), words.end());
  for (size_t i = first; i < result.size() && result[i] != "--"; ++i) {
    if (command.options_end_at_operand && !result[i].starts_with('-')) {
      result.insert(result.begin() + i, "--");
      break;
    }
    const std::string name = result[i].substr(0, result[i].find('='));
    const Command::Option* option = find_option(command, name);
    if (option == nullptr) continue;
    const bool value_follows = !option->value_name.empty() && name == result[i];
    if (is_one_dash_word(name)) result[i].insert(0, 1, '-');
    if (value_follows) ++i;
  }
  for (std::string& word : result) word.insert(0, needs_guard(word) ? 1 : 0, '\0');
  std::ranges::reverse(result);
  return result;
}

int parse_and_run(const Command& program, std::span<char*> words) {
  CLI::App app(program.summary, program.name);
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->column_width(help_column);
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", program.name + " " GCNKIT_VERSION, "Print the version");
  declare(app, program);

  const Command* subcommand = find_subcommand(program, words);
  const Command& chosen = subcommand != nullptr ? *subcommand : program;
  try {
    app.parse(respell(chosen, words, subcommand != nullptr ? 1 : 0));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string path = subcommand == nullptr ? program.name : program.name + " " + chosen.name;
    throw Error(fmt::format("{}; see '{} --help'", error.what(), path));
  }
  if (chosen.action) return chosen.action();
  std::fputs(app.help().c_str(), stderr);
  return bad_usage;
}

/// Results must not be lost because the messages about them cannot be written, so writes to `stderr` always succeed.
/// A standard descriptor that is closed gets a stand-in, or else the next file to be opened would receive its text.
void guard_standard_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0) ::open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  const auto write = [](void* original, const char* text, size_t size) -> ssize_t {
    std::fwrite(text, 1, size, static_cast<FILE*>(original));
    return size;
  };
  stderr = ::fopencookie(stderr, "w", {.write = write});
  std::setvbuf(stderr, nullptr, _IONBF, 0);
}

int report(const Command& program, std::string_view message, ExitStatus status) {
  std::fputs(fmt::format("{}: error: {}\n", program.name, message).c_str(), stderr);
  return status;
}

int run_and_report(const Command& program, std::span<char*> words) {
  try {
    const int status = parse_and_run(program, words);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Error(ErrorCode::file, fmt::format("cannot write to standard output: {}", std::strerror(errno)));
    }
    return status;
  } catch (const SourceError& error) {
    const std::string_view message = error.what();
    std::fprintf(stderr, message.ends_with('\n') ? "%s" : "%s\n", error.what());
    return source_errors;
  } catch (const KernelError& error) {
    return report(program, error.what(), kernel_failed);
  } catch (const std::bad_alloc&) {
    return report(program, "out of memory", bad_usage);
  } catch (const std::exception& error) {
    return report(program, error.what(), bad_usage);
  }
}

}  // namespace

void Command::flag(std::string names, std::string help, bool& given) {
  option(std::move(names), "", std::move(help), [&given](const std::string&) { given = true; });
}

void Command::option(std::string names, std::string value_name, std::string help, Receiver receive) {
  options.push_back({std::move(names), std::move(value_name), std::move(help), std::move(receive)});
}

void Command::operand(std::string name, Count count, std::string help, Receiver receive) {
  operands.push_back({std::move(name), count, std::move(help), std::move(receive)});
}

int run_program(const Command& program, int argc, char** argv) {
  guard_standard_streams();
  const int status = run_and_report(program, std::span(argv, argc).subspan(argc > 0 ? 1 : 0));
  deliver_interrupt();
  exit_if_compiling(status);
  return status;
}

}  // namespace gcnkit::cli
