// A command line as plain data. Only command.cpp sees the parser, whose headers are slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gcnkit::cli {

enum ExitStatus : int { success = 0, source_errors = 1, bad_usage = 2, kernel_failed = 3 };

/// Takes the text of an option or operand. Throws Error if it is unfit; the option's name is put before the message.
using Receiver = std::function<void(const std::string&)>;

enum class Count : uint8_t { one, optional, any, at_least_one };

/// A program, or one of its subcommands.
struct Command {
  struct Option {
    std::string names;       ///< "-o,--output". A long name may have one dash, as "-mcpu" has.
    std::string value_name;  ///< empty for a flag
    std::string help;
    Receiver receive;  ///< called for each occurrence, in order
  };

  struct Operand {
    std::string name;
    Count count;
    std::string help;
    Receiver receive;
  };

  /// Makes `run` the action. Returns the settings that it will be given, for the receivers to write to.
  template <class Settings>
  std::remove_const_t<Settings>& runs(int (*run)(Settings&)) {
    const auto settings = std::make_shared<std::remove_const_t<Settings>>();
    action = [settings, run] { return run(*settings); };
    return *settings;
  }

  void flag(std::string names, std::string help, bool& given);
  void option(std::string names, std::string value_name, std::string help, Receiver receive);
  void operand(std::string name, Count count, std::string help, Receiver receive);

  std::string name;
  std::string summary;
  std::string examples{};  ///< printed as they are, at the end of the help
  /// Runs after the receivers, and returns the exit status.
  std::function<int()> action{};
  std::vector<Option> options{};
  std::vector<Operand> operands{};
  std::vector<Command> subcommands{};
  bool options_end_at_operand = false;  ///< for a command that runs another, whose options are its own
};

/// A receiver for a string or a path.
template <class T>
Receiver store(T& destination) {
  return [&destination](const std::string& text) { destination = text; };
}

/// A receiver that keeps what `parse` makes of the text.
template <class T, class Parse>
Receiver store(T& destination, Parse parse) {
  return [&destination, parse](const std::string& text) { destination = parse(text); };
}

template <class T>
Receiver append(std::vector<T>& destination) {
  return [&destination](const std::string& text) { destination.emplace_back(text); };
}

template <class T, class Parse>
Receiver append(std::vector<T>& destination, Parse parse) {
  return [&destination, parse](const std::string& text) { destination.push_back(parse(text)); };
}

/// The whole of a main(): parses, runs the action, and turns an error into its message and exit status.
int run_program(const Command& program, int argc, char** argv);

}  // namespace gcnkit::cli
