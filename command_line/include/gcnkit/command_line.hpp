// What gcnkit's programs and samples share, so that all have the same options, messages and exit statuses. Unlike the
// rest of gcnkit, it prints and handles signals. Its CMake target is gcnkit::command_line.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <gcnkit/device.hpp>

namespace gcnkit::cli {

// Commands. They are plain data, so that only one file sees the parser, whose headers are slow to compile.

/// A SourceError gives 1, a KernelError 3, and any other error 2.
enum ExitStatus : int { success = 0, source_errors = 1, bad_usage = 2, kernel_failed = 3 };

/// Takes the text of an option or operand. Throws Error if it is unfit; the option's name is put before the message.
using Receiver = std::function<void(const std::string&)>;

/// How many words an operand takes.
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

// Values. Each parser takes the whole text or throws Error.

/// Parses a whole number in decimal, or in hexadecimal after 0x.
uint64_t parse_whole(std::string_view text, uint64_t least, uint64_t most);
/// A parser of such a number, for store() and append().
inline auto whole_from(uint64_t least, uint64_t most) {
  return [=](std::string_view text) { return parse_whole(text, least, most); };
}
/// Parses a list such as "64x64" or "256,256".
std::vector<uint64_t> parse_wholes(std::string_view text, char separator, uint64_t least, uint64_t most);

struct Dimensions {
  Dim3 sizes;
  unsigned count = 0;  ///< how many of the sizes were written
};
/// Parses "256", "64,4" or "64x4".
Dimensions parse_dimensions(std::string_view text);

/// Parses a real number that is finite and above zero.
double parse_positive(std::string_view text);
inline Seconds parse_seconds(std::string_view text) { return Seconds(parse_positive(text)); }

/// Parses a kernel's argument of that type. A float may be "inf" or "nan".
Argument::Value parse_scalar(std::string_view text, ScalarType type);

/// The text in quotes, with the escapes that JSON needs.
std::string json_string(std::string_view text);

// The options that choose a device.

/// Adds --device and --threads.
void add_device_options(Command& command, DeviceOptions& options);
void add_device_option(Command& command, DeviceOptions& options, const std::string& help);
void add_threads_option(Command& command, unsigned& threads);
/// Adds --cus.
void add_compute_units_option(Command& command, unsigned& compute_units);
/// Adds -mcpu and --offload-arch.
void add_target_option(Command& command, std::optional<Target>& target);

/// The device in words, such as "cpu (AMD EPYC) as gfx900".
std::string describe(const DeviceInfo& device);

// Files.

/// Throws Error if an output cannot be written, or is an input or another output. It passes over empty paths,
/// "-", pipes and devices.
void check_outputs(std::span<const std::filesystem::path> outputs, std::span<const std::filesystem::path> inputs = {});

// Interrupts. Ctrl-C, SIGTERM and SIGHUP bring an orderly end: the kernel is cancelled, no partial file is left, and
// the program then dies of the signal, as shells expect.

/// From here on the first such signal is only noted. A second one kills at once.
void defer_interrupts();

bool interrupted();
/// Throws KernelError if a signal was noted.
void check_interrupt();

/// For DeviceOptions::on_compile. It says on a terminal that a compilation is taking seconds, and ends it on a signal
/// or after the timeout. Every compilation gets a second, since a timeout that suits a kernel may be far shorter.
CompileObserver watch_compilations(std::optional<Seconds> timeout = {});
/// Ends a process that failed at once if it has compiled. It would otherwise wait for a compilation that it gave up.
void exit_if_compiling(int status);

/// Dies of the signal that was noted, if any.
void deliver_interrupt();

}  // namespace gcnkit::cli
