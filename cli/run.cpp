#include <chrono>
#include <span>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/inspect.hpp>
#include <gcnkit/snapshot.hpp>

#include "cli/bench/bench.hpp"
#include "cli/commands.hpp"
#include "cli/descriptions.hpp"
#include "cli/estimation.hpp"
#include "cli/files.hpp"
#include "cli/kernel_arguments.hpp"
#include "cli/launch.hpp"

namespace gcnkit::cli {
namespace {

void print_profile(const std::vector<LineProfile>& lines) {
  constexpr auto row = "{:>12} {:>6} {:>14} {:>12}  {}\n";
  fmt::print(stderr, row, "executions", "lanes", "bank conflicts", "transactions", "line");
  for (const LineProfile& line : lines) {
    const auto& [file, number] = line.location;
    fmt::print(stderr, row, line.executions,
               fmt::format("{:.1f}", static_cast<double>(line.active_lanes) / line.executions), line.bank_conflicts,
               line.transactions,
               fmt::format("{}{}: {}", file, number != 0 ? fmt::format(":{}", number) : "", line.instruction));
  }
}

/// The options that trace or profile the launch.
class Inspection {
 public:
  void add_options(Command& command);
  /// Has the assembler leave the names of registers and macros here.
  void learn_names(AssembleOptions& source) {
    source.facts = &options_.facts;
    source.always_warns = true;
  }
  bool wanted() const { return traces() || profile_; }
  bool only_profiles() const { return profile_ && !traces(); }
  /// Launches the kernel, and writes what was asked for to standard error.
  void run(const Kernel& kernel, const LaunchOptions& launch, const KernelArguments& arguments) const;

 private:
  bool traces() const { return trace_ || is_refined_ || !options_.dump_when.empty(); }

  TraceOptions options_;
  bool trace_ = false;
  bool is_refined_ = false;  ///< by an option that only a trace or a dump has
  bool profile_ = false;
};

void Inspection::add_options(Command& command) {
  command.flag("--trace", "Show one wave's instructions, with the values that they write", trace_);
  command.option("--trace-wave", "GROUP[,WAVE]", "The wave to trace or dump. Default: 0,0",
                 [this](const std::string& text) {
                   const std::vector<uint64_t> numbers = parse_wholes(text, ',', 0, UINT32_MAX);
                   if (numbers.size() > 2) throw Error(fmt::format("'{}' is not of the form GROUP[,WAVE]", text));
                   options_.group = numbers[0];
                   options_.wave = numbers.size() == 2 ? numbers[1] : 0;
                   is_refined_ = true;
                 });
  const auto refinement = [&](const char* name, const char* value, const char* help, Receiver receive) {
    command.option(name, value, help, [this, receive = std::move(receive)](const std::string& text) {
      receive(text);
      is_refined_ = true;
    });
  };
  refinement("--trace-if", "CONDITION", "Trace only the instructions before which this holds",
             store(options_.condition));
  refinement("--trace-lanes", "LIST", "The lanes to trace or dump, as in 0-3,16", store(options_.lanes));
  refinement("--trace-format", "FORMAT", "Show registers as d, u, x, f16, bf16, fp8, f32, f64 and so on",
             store(options_.format));
  refinement("--trace-elements", "N", "The most elements to show of a matrix or an array; 0 is all. Default: 64",
             store(options_.most_elements, whole_from(0, UINT32_MAX)));
  command.option(
      "--dump-at", "PLACE",
      "Show that wave's registers whenever it comes to a line or a label, given as to the debugger's 'break'",
      append(options_.dump_when));
  refinement("--dump", "EXPRESSION", "Show this there instead, as the debugger's 'print' does. Repeatable",
             append(options_.prints));
  command.flag("--profile",
               "Count executions, bank conflicts and transactions for each line; on model, cycles and stalls too",
               profile_);
}

void Inspection::run(const Kernel& kernel, const LaunchOptions& launch, const KernelArguments& arguments) const {
  if (profile_ && traces()) throw Error("a launch can be traced or profiled, but not both");
  if (profile_) return print_profile(profile(kernel, launch, arguments.values()));
  TraceOptions options = options_;
  options.instructions = trace_ || options.dump_when.empty() || !options.condition.empty();
  options.shapes = arguments.shapes();
  if (!options.prints.empty() && options.dump_when.empty()) throw Error("--dump needs --dump-at");
  trace(kernel, launch, arguments.values(), options, [](std::string_view line) { fmt::print(stderr, "{}\n", line); });
}

constexpr auto interrupt_poll = std::chrono::milliseconds(20);
constexpr unsigned most_repeats = 1'000'000;

struct Save {
  std::string argument;
  std::filesystem::path path;
};

struct RunSettings : LaunchSettings {
  std::vector<Save> saves;
  std::vector<std::string> prints;
  unsigned repeats = 0;
  Inspection inspection;
  Estimation estimation;
};

Save parse_save(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size()) {
    throw Error(fmt::format("'{}' is not of the form ARG=PATH.npy", text));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

void check_saves_and_prints(const RunSettings& settings, const KernelArguments& arguments,
                            std::span<const std::filesystem::path> sources) {
  if (!settings.estimation.keeps_results() && !(settings.saves.empty() && settings.prints.empty())) {
    throw Error("--time-only leaves no results to save or print");
  }
  for (const std::string& argument : settings.prints) arguments.array(argument);
  std::vector<std::filesystem::path> paths = settings.estimation.outputs();
  for (const Save& save : settings.saves) {
    arguments.array(save.argument);
    paths.push_back(save.path);
  }
  check_outputs(paths, sources);
}

Seconds wait_or_cancel(const Event& event) {
  while (!event.wait_for(interrupt_poll)) {
    if (interrupted()) event.cancel();
  }
  return event.wait();
}

/// Returns the time, in words.
std::string launch_and_time(const Kernel& kernel, const LaunchOptions& options, std::span<const Argument> arguments,
                            unsigned repeats) {
  const Snapshot snapshot(repeats == 0 ? std::span<const Argument>() : arguments);
  const Event first = kernel.launch_with(options, arguments);
  defer_interrupts();
  const Seconds time = wait_or_cancel(first);
  if (repeats == 0) return fmt::format("{:.3f} ms", 1e3 * time.count());

  std::vector<double> milliseconds(repeats);
  for (double& sample : milliseconds) {
    check_interrupt();
    snapshot.restore();
    sample = 1e3 * wait_or_cancel(kernel.launch_with(options, arguments)).count();
  }
  const auto spread = bench::Spread::of(milliseconds);
  return fmt::format("{:.4f} ms (the median of {} after a warm-up; from {:.4f} to {:.4f})", spread.median, repeats,
                     spread.least, spread.most);
}

int run_kernel(RunSettings& settings) {
  settings.estimation.choose_device(settings.device);
  if (settings.inspection.wanted()) {
    if (settings.repeats != 0) throw Error("a launch that is traced or profiled cannot be timed with --repeat");
    settings.device.kind = settings.device.kind.value_or(DeviceKind::cpu);
    settings.inspection.learn_names(settings.source);
  }
  std::vector sources{settings.file};
  collect_inputs(settings.source, sources);
  const auto [device, kernel] = load_kernel(settings);
  const KernelArguments arguments(device, kernel.info(), settings.arguments);
  check_saves_and_prints(settings, arguments, sources);

  LaunchOptions options = launch_options(settings, kernel, arguments);
  options.on_print = [](std::string_view text) { fmt::print(stderr, "{}", text); };
  fmt::print(stderr, "device: {}\n", describe(device.info()));
  note_clock(device.info(), kernel);
  const bool is_modelled = device.info().kind == DeviceKind::model;
  const bool profiles_cycles = is_modelled && settings.inspection.only_profiles();
  std::string time;
  if (settings.inspection.wanted() && !profiles_cycles) {
    settings.inspection.run(kernel, options, arguments);
    defer_interrupts();
  } else {
    // Every launch takes the same time on `model`, so none is repeated.
    time = is_modelled ? settings.estimation.run(kernel, options, arguments.values(), profiles_cycles)
                       : launch_and_time(kernel, options, arguments.values(), settings.repeats);
  }

  // The files come first, since a message ends the program if nothing reads it any more.
  for (const Save& save : settings.saves) arguments.array(save.argument).save(save.path);
  if (!time.empty()) fmt::print(stderr, "{}: {} work-items in {}\n", kernel.info().name, to_string(options.grid), time);
  for (const std::string& argument : settings.prints) arguments.array(argument).print();
  return success;
}

}  // namespace

Command run_command() {
  Command command{
      .name = "run",
      .summary = "Launch a kernel, and save or print its buffers",
      .examples =
          "  gcnkit run add.s --grid 256 a.npy b.npy zeros:f32:256 --print 2\n"
          "  gcnkit run scale.hsaco --grid 512,512 --group 64,4 data=in.npy factor=0.5 --save data=out.npy\n"
          "  gcnkit run persistent.s --grid max --device cpu --cus 8 --timeout 10 zeros:u32:4096",
  };
  RunSettings& settings = command.runs(run_kernel);
  command.option("--save", "ARG=PATH.npy", "Save a buffer afterwards. ARG is a name, or a position from 0",
                 append(settings.saves, parse_save));
  command.option("--print", "ARG", "Print a buffer's values afterwards", append(settings.prints));
  command.option("--repeat", "N", "Time N more launches, each from the same buffers",
                 store(settings.repeats, whole_from(1, most_repeats)));
  settings.inspection.add_options(command);
  settings.estimation.add_options(command);
  add_launch_options(command, settings);
  return command;
}

}  // namespace gcnkit::cli
