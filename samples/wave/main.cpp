// gcnkit-wave: the 2-D wave equation, solved by a persistent GCN kernel. The solver is in <gcnkit/wave.hpp>; the
// files here read and check its inputs, split it among machines, and draw its results.
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/files.hpp>
#include <gcnkit/gcnkit.hpp>
#include <gcnkit/wave.hpp>

#include "inputs.hpp"
#include "simulation.hpp"
#include "slab.hpp"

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

/// Loads MPI if mpirun started several processes, and otherwise returns null.
Ranks* join_ranks() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (count == nullptr || std::string_view(count) == "1") return nullptr;
  void* module = dlopen("libgcnkit_wave_mpi.so", RTLD_NOW | RTLD_GLOBAL);  // Open MPI's plugins need its symbols
  if (module == nullptr) {
    throw Error(gcnkit::ErrorCode::unsupported, fmt::format("several ranks need a build with Open MPI: {}", dlerror()));
  }
  return reinterpret_cast<decltype(&gcnkit_wave_start_mpi)>(dlsym(module, "gcnkit_wave_start_mpi"))();
}

void solve(auto& solver, const gcnkit::Device& device, const Inputs& inputs, const Settings& settings) {
  const uint64_t steps = settings.steps.value_or(inputs.default_steps());
  fmt::print(stderr, "kernel: {}\n", solver.description());
  const double seconds = simulate(Stepper::of(solver), inputs, steps, settings.output).count();

  const auto [width, height] = inputs.size;
  const double updates = static_cast<double>(inputs.size.cells()) * static_cast<double>(steps);
  const double rate = seconds > 0 ? updates / seconds : 0;
  fmt::print(stderr, "{}x{}, {} step{} in {:.3f} s: {:.2f} billion cell updates a second\n", width, height, steps,
             steps == 1 ? "" : "s", seconds, rate / 1e9);
  if (settings.output) fmt::print(stderr, "wrote {}\n", settings.output->path.string());
  if (!settings.json) return;
  fmt::print(R"({{"device":"{}","device_name":{},"target":"{}","kernel":"{}","description":{},)"
             R"("width":{},"height":{},"steps":{},"seconds":{:.17g},"cell_updates_per_second":{:.17g}}})"
             "\n",
             name_of(device.info().kind), cli::json_string(device.info().name), device.target().id(),
             settings.method == Method::plain ? "plain" : "tuned", cli::json_string(solver.description()), width,
             height, steps, seconds, rate);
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
