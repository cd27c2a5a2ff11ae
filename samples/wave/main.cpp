// gcnkit-wave: the wave equation in 2-D or 3-D, solved by a persistent GCN kernel. The solver is in
// <gcnkit/survey.hpp>; the files here read and check its inputs, and write what its receivers record.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/stencil_program.hpp>
#include <gcnkit/survey.hpp>

#include "gather.hpp"
#include "inputs.hpp"

namespace wave {
namespace {

namespace cli = gcnkit::cli;
using gcnkit::Error;
using gcnkit::stencil::Recording;
using gcnkit::wave::Method;

struct Settings : cli::StencilSettings {
  InputOptions inputs;
  std::optional<uint64_t> steps;
  Method method = Method::tuned;
  std::vector<std::filesystem::path> outputs;
  std::vector<std::filesystem::path> gathers;
};

Shape parse_size(std::string text) {
  std::ranges::replace(text, 'X', 'x');
  const auto sides = cli::parse_wholes(text, 'x', least_side, largest_side);
  if (sides.size() > 3) throw Error(fmt::format("'{}' is not of the form N, WxH or WxHxD", text));
  return sides.size() == 1 ? Shape(2, sides[0]) : Shape(sides.rbegin(), sides.rend());
}

unsigned parse_order(std::string_view text) {
  if (text != "2" && text != "4" && text != "8") throw Error(fmt::format("'{}' is not 2, 4 or 8", text));
  return text[0] - '0';
}

std::filesystem::path parse_output(const std::filesystem::path& path) {
  Recording::format_of(path);
  return path;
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

/// Gives the outputs their defaults, and returns them all.
std::vector<std::filesystem::path> settle_outputs(Settings& settings) {
  const bool has_receivers = !settings.inputs.receivers.empty();
  if (!has_receivers && !settings.gathers.empty()) throw Error("--gather needs --receivers");
  if (!settings.json && settings.gathers.empty()) {
    if (settings.outputs.empty()) settings.outputs.emplace_back("wave.png");
    if (has_receivers) settings.gathers.emplace_back("gather.npy");
  }
  std::vector<std::filesystem::path> all = settings.outputs;
  all.insert(all.end(), settings.gathers.begin(), settings.gathers.end());
  return all;
}

gcnkit::stencil::Look look_of(const Inputs& inputs) {
  const Survey& survey = inputs.survey;
  gcnkit::stencil::Look look{.as_waves = true, .medium = survey.velocity, .fastest = inputs.fastest};
  if (!survey.sources.empty()) look.section = std::llround(survey.sources[0][1]);
  return look;
}

std::string json_members(const Settings& settings, const gcnkit::stencil::Solver& solver) {
  const Shape& shape = solver.shape();
  return fmt::format(R"("kernel":"{}","description":{},"order":{},{}"width":{},"height":{})",
                     settings.method == Method::plain ? "plain" : "tuned", cli::json_string(solver.description()),
                     settings.inputs.survey.order, shape.size() == 3 ? fmt::format(R"("depth":{},)", shape[0]) : "",
                     shape.back(), shape.rbegin()[1]);
}

int run_survey(Settings& settings) {
  cli::StencilRun run(settings);
  const std::vector<std::filesystem::path> written = settle_outputs(settings);
  if (run.leads()) cli::check_outputs(written);
  Inputs inputs = read_inputs(settings.inputs);
  const uint64_t steps = settings.steps.value_or(inputs.default_steps());
  std::optional<Gather> gather;
  inputs.survey.record = [&](uint64_t step, std::span<const float> values) {
    if (gather) gather->record(step, values);
  };

  const auto solver = solver_of(run.open_device(), inputs.survey, settings.method, run.solver_options());
  cli::defer_interrupts();
  if (!run.leads()) {
    solver.serve();
    return cli::success;
  }
  fmt::print(stderr, "{}", warn_of_absorbed_points(inputs.survey));
  std::vector<Recording> recordings;
  for (const auto& path : settings.outputs) recordings.emplace_back(path, solver.field("u"), look_of(inputs));
  if (!settings.gathers.empty()) gather.emplace(steps, inputs.survey.receivers.size());
  for (const auto& path : settings.gathers) gather->open(path, recordings);
  run.simulate(solver, steps, recordings);
  if (gather) gather->commit();
  run.report(size_text(solver.shape()), json_members(settings, solver));
  for (const auto& path : written) fmt::print(stderr, "wrote {}\n", path.string());
  return cli::success;
}

void add_survey_options(cli::Command& command, Settings& settings) {
  InputOptions& inputs = settings.inputs;
  command.option("--absorb", "CELLS", "The outer CELLS cells absorb waves. Two wavelengths reflect under 1%",
                 cli::store(inputs.survey.absorbing_cells, cli::whole_from(0, largest_side)));
  command.flag("--free-surface", "With --absorb: the top edge, where Z is 0, still reflects",
               inputs.survey.free_surface);
  command.option("--source", "Z,[Y,]X|P.npy", "A point source, in cells. Repeatable", cli::append(inputs.sources));
  command.option("--frequency", "F", "The peak of the Ricker wavelet. Default: one that the cells resolve",
                 cli::store(inputs.frequency, cli::parse_positive));
  command.option("--wavelet", "W.npy", "A value for each step, in place of the Ricker wavelet",
                 cli::store(inputs.wavelet));
  command.option("--receivers", "Z,[Y,]X|P.npy",
                 "In cells. A coordinate may be START:STOP:STEP, or : for a line. Repeatable",
                 cli::append(inputs.receivers));
  command.option("--gather", "OUT", "What the receivers record, as OUT.npy (steps, receivers) or OUT.png. Repeatable",
                 cli::append(settings.gathers, Gather::checked_path));
}

cli::Command make_command() {
  cli::Command command{
      .name = "gcnkit-wave",
      .summary =
          "Solves the wave equation in 2-D or 3-D with a persistent GCN kernel, in fp32:\n"
          "  next = 2*u - previous + (v*dt/dx)^2 * laplacian(u)\n"
          "The field starts at rest, and its outer order/2 cells stay zero.\n",
      .examples =
          "  gcnkit-wave                    the built-in scene, as wave.png\n"
          "  gcnkit-wave -o wave.gif\n"
          "  gcnkit-wave --initial u.npy --velocity v.npy --dt 0.001 --dx 10 --steps 5000 -o final.npy\n"
          "  gcnkit-wave --velocity v.npy --dt 0.001 --dx 10 --steps 3000 --order 8 --absorb 40 --free-surface \\\n"
          "              --source 6,200 --frequency 15 --receivers 6,: --gather shot.npy --gather shot.png\n"
          "  gcnkit-wave --size 4096 --steps 1000 --kernel plain --json",
  };
  Settings& settings = command.runs(run_survey);
  InputOptions& inputs = settings.inputs;
  command.option("--size", "N|WxH|WxHxD", "In cells. Default: that of the input files",
                 cli::store(inputs.size, parse_size));
  command.option("--steps", "T", "Default: enough for a wave to cross most of the field",
                 cli::store(settings.steps, cli::whole_from(0, UINT64_MAX)));
  command.option("--initial", "U.npy",
                 "The field at the start. Default: 0 with a source, or else a beam of plane waves",
                 cli::store(inputs.initial));
  command.option("--velocity", "V|V.npy", "Default: 0.5 with --initial or --source, or else a lens",
                 cli::store(inputs.velocity, parse_velocity));
  command.option("--dt", "DT", "The time step. Default: 1", cli::store(inputs.survey.dt, parse_spacing));
  command.option("--dx", "DX", "The side of a cell. Default: 1", cli::store(inputs.survey.dx, parse_spacing));
  command.option("--order", "2|4|8", "Of the Laplacian. Default: 2", cli::store(inputs.survey.order, parse_order));
  add_survey_options(command, settings);
  command.option("--kernel", "plain|tuned", "A global barrier every step, or the fastest kernel (the default)",
                 cli::store(settings.method, parse_method));
  cli::add_stencil_options(command, settings);
  command.option("-o,--output", "OUT",
                 "OUT.npy, OUT.png or OUT.gif. Default: wave.png, or nothing with --json or --gather",
                 cli::append(settings.outputs, parse_output));
  return command;
}

}  // namespace
}  // namespace wave

int main(int argc, char** argv) { return gcnkit::cli::run_program(wave::make_command(), argc, argv); }
