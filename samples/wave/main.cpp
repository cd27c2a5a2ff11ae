// gcnkit-wave: the 2-D wave equation, solved by a persistent GCN kernel. solver.cpp is the lesson; the other files
// read, check and draw.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <gcnkit/files.hpp>
#include <gcnkit/gcnkit.hpp>

#include "cli/command.hpp"
#include "cli/descriptions.hpp"
#include "cli/device_options.hpp"
#include "cli/source_options.hpp"
#include "cli/values.hpp"
#include "inputs.hpp"
#include "report.hpp"
#include "simulation.hpp"
#include "slab.hpp"
#include "solver.hpp"

namespace wave {
namespace {

namespace cli = gcnkit::cli;
using gcnkit::Error;

constexpr uint32_t deepest_halo = 4096;

struct Settings {
  InputOptions inputs;
  std::optional<uint64_t> steps;
  Method method = Method::tuned;
  gcnkit::DeviceOptions device;
  std::optional<uint32_t> halo;
  bool json = false;
  std::optional<Output> output;
};

Size parse_size(std::string text) {
  std::ranges::replace(text, 'X', 'x');
  const auto sides = cli::parse_wholes(text, 'x', least_side, largest_side);
  if (sides.size() > 2) throw Error(fmt::format("'{}' is neither N nor WxH", text));
  return {static_cast<uint32_t>(sides.front()), static_cast<uint32_t>(sides.back())};
}

float parse_spacing(std::string_view text) {
  const auto value = static_cast<float>(cli::parse_positive(text));
  if (!std::isnormal(value)) throw Error(fmt::format("'{}' is out of the range of fp32", text));
  return value;
}

std::variant<float, std::filesystem::path> parse_velocity(const std::string& text) {
  char* end = nullptr;
  const float value = std::strtof(text.c_str(), &end);
  if (text.empty() || *end != '\0') return text;
  if (!std::isfinite(value)) throw Error(fmt::format("'{}' is not a finite number", text));
  return value;
}

Method parse_method(std::string_view text) {
  if (text != "plain" && text != "tuned") throw Error(fmt::format("'{}' is neither plain nor tuned", text));
  return text == "plain" ? Method::plain : Method::tuned;
}

void solve(auto& solver, const gcnkit::Device& device, const Inputs& inputs, const Settings& settings) {
  const uint64_t steps = settings.steps.value_or(inputs.default_steps());
  fmt::print(stderr, "kernel: {}\n", solver.description());
  const gcnkit::Seconds time = simulate(Stepper::of(solver), inputs, steps, settings.output);

  const Report report{device.info(), settings.method, solver.description(), inputs.size, steps, time};
  fmt::print(stderr, "{}\n", report.text());
  if (settings.output) fmt::print(stderr, "wrote {}\n", settings.output->path.string());
  if (settings.json) fmt::print("{}\n", report.json());
}

int run(Settings& settings) {
  Ranks* const ranks = join_ranks();
  const bool leads = ranks == nullptr || ranks->own() == 0;
  if (ranks != nullptr) settings.inputs.most_cells *= ranks->count();
  if (!settings.output && !settings.json) settings.output = Output::at("wave.png");
  if (settings.output && leads) gcnkit::check_writable(settings.output->path);
  const Inputs inputs = read_inputs(settings.inputs);

  const auto device = gcnkit::Device::open(settings.device);
  if (leads) fmt::print(stderr, "device: {}\n", cli::describe(device.info()));
  if (ranks == nullptr) {
    Solver solver(device, inputs.problem(), settings.method);
    solve(solver, device, inputs, settings);
  } else if (Slab slab(*ranks, device, inputs.problem(), settings.method, settings.halo); leads) {
    solve(slab, device, inputs, settings);
    slab.dismiss();
  } else {
    slab.serve();
  }
  return cli::success;
}

cli::Command make_command() {
  cli::Command command{
      .name = "gcnkit-wave",
      .summary =
          "Solves the 2-D wave equation with a persistent GCN kernel, in fp32:\n"
          "  next = 2*u - previous + (v*dt/dx)^2 * (north + south + west + east - 4*u)\n"
          "The field starts at rest, and its outermost ring stays zero.\n",
      .examples =
          "  gcnkit-wave                    the built-in scene, as wave.png\n"
          "  gcnkit-wave -o wave.gif\n"
          "  gcnkit-wave --initial u.npy --velocity v.npy --dt 0.001 --dx 10 --steps 5000 -o final.npy\n"
          "  gcnkit-wave --size 4096 --steps 1000 --kernel plain --json",
  };
  Settings& settings = command.runs(run);
  InputOptions& inputs = settings.inputs;
  command.option("--size", "N|WxH", "In cells. Default: that of the input files", cli::store(inputs.size, parse_size));
  command.option("--steps", "T", "Default: enough for a wave to cross most of the field",
                 cli::store(settings.steps, cli::whole_from(0, UINT64_MAX)));
  command.option("--initial", "U.npy", "The field at the start. Default: a beam of plane waves",
                 cli::store(inputs.initial));
  command.option("--velocity", "V|V.npy", "Default: 0.5 with --initial, or else a lens",
                 cli::store(inputs.velocity, parse_velocity));
  command.option("--dt", "DT", "The time step. Default: 1", cli::store(inputs.dt, parse_spacing));
  command.option("--dx", "DX", "The side of a cell. Default: 1", cli::store(inputs.dx, parse_spacing));
  command.option("--kernel", "plain|tuned", "A global barrier every step, or the fastest kernel (the default)",
                 cli::store(settings.method, parse_method));
  command.option("--halo", "ROWS", "Under mpirun: the rows that ranks exchange, and the steps between exchanges",
                 cli::store(settings.halo, cli::whole_from(1, deepest_halo)));
  cli::add_device_options(command, settings.device);
  cli::add_target_option(command, settings.device.target);
  command.flag("--json", "Print the run's figures as JSON", settings.json);
  command.option("-o,--output", "OUT", "OUT.npy, OUT.png or OUT.gif. Default: wave.png, or nothing with --json",
                 cli::store(settings.output, Output::at));
  return command;
}

}  // namespace
}  // namespace wave

int main(int argc, char** argv) { return gcnkit::cli::run_program(wave::make_command(), argc, argv); }
