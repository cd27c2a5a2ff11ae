#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/stencil_program.hpp>

#include "cli/commands.hpp"
#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

struct Assignment {
  std::string name;
  std::string value;
};

struct FormulaSettings : StencilSettings {
  std::filesystem::path file;
  std::vector<Assignment> arguments;
  std::optional<uint64_t> steps;
  stencil::Boundary boundary = stencil::Boundary::fixed;
  stencil::Shape shape;
  std::vector<Assignment> saves;
  std::filesystem::path emit;
};

auto assignment_of_form(std::string_view form) {
  return [form](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
      throw Error(fmt::format("'{}' is not of the form {}", text, form));
    }
    return Assignment{text.substr(0, equals), text.substr(equals + 1)};
  };
}

stencil::Shape parse_shape(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == 'x' || c == 'X'; }, ',');
  return parse_wholes(text, ',', 1, stencil::max_cells);
}

stencil::Value read_value(const Assignment& argument) try {
  const std::filesystem::path path = argument.value;
  char* end = nullptr;
  std::strtof(path.c_str(), &end);
  if (*end == '\0') {
    float number = 0;
    std::memcpy(&number, parse_scalar(argument.value, ScalarType::f32).bytes.data(), sizeof number);
    return number;
  }
  std::error_code ignored;
  if (strcasecmp(path.extension().c_str(), ".npy") != 0 && path != "-" && !std::filesystem::exists(path, ignored)) {
    throw Error(fmt::format("'{}' is neither a number nor a .npy file", argument.value));
  }
  return stencil::Array::load(path);
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("argument '{}': {}", argument.name, error.what()));
}

stencil::Problem read_problem(const FormulaSettings& settings) {
  stencil::Problem problem{stencil::Formula::load(settings.file), {}, settings.boundary, settings.shape};
  for (const Assignment& argument : settings.arguments) {
    if (problem.arguments.contains(argument.name)) throw Error(fmt::format("'{}' is given twice", argument.name));
    problem.arguments.emplace(argument.name, read_value(argument));
  }
  return problem;
}

void check_stencil_outputs(const FormulaSettings& settings, const stencil::Formula& formula) {
  const std::vector<std::string> fields = formula.fields();
  std::vector<std::filesystem::path> outputs{settings.emit};
  for (const auto& [name, path] : settings.saves) {
    if (std::ranges::count(fields, name) == 0) {
      throw Error(fmt::format("--save: '{}' is not a field that the formula assigns; those are {}", name,
                              fmt::join(fields, ", ")));
    }
    stencil::Recording::format_of(path);
    outputs.emplace_back(path);
  }
  std::vector<std::filesystem::path> inputs{settings.file, settings.solver.kernel};
  check_outputs(outputs, inputs);
  // A field may be saved over the array that it started from, but the assembly may not.
  for (const Assignment& argument : settings.arguments) inputs.emplace_back(argument.value);
  check_outputs(std::span(&settings.emit, 1), inputs);
}

void take_steps(const FormulaSettings& settings, const stencil::Solver& solver, StencilRun& run) {
  defer_interrupts();
  if (!run.leads()) return solver.serve();
  std::vector<stencil::Recording> recordings;
  for (const auto& [name, path] : settings.saves) recordings.emplace_back(path, solver.field(name));
  run.simulate(solver, *settings.steps, recordings);
  run.report(fmt::to_string(fmt::join(solver.shape(), "x")),
             fmt::format(R"("description":{},"shape":[{}])", json_string(solver.description()),
                         fmt::join(solver.shape(), ",")));
}

int run_stencil(const FormulaSettings& settings) {
  StencilRun run(settings);
  const stencil::Problem problem = read_problem(settings);
  if (!settings.steps && (settings.emit.empty() || !settings.saves.empty() || settings.json)) {
    throw Error("--steps is required, unless --emit is the only output; see 'gcnkit stencil --help'");
  }
  if (run.leads()) check_stencil_outputs(settings, problem.formula);
  const Device device = run.open_device();
  const bool emits = run.leads() && !settings.emit.empty();
  const std::string assembly = emits ? stencil::emit(device.info(), problem, settings.solver) : "";
  if (settings.steps) take_steps(settings, stencil::Solver(device, problem, run.solver_options()), run);
  if (emits) write_text(settings.emit, assembly);
  return success;
}

}  // namespace

Command stencil_command() {
  Command command{
      .name = "stencil",
      .summary = "Turn a formula into a persistent kernel, and take its steps",
      .examples =
          "  echo 'u = u + rate * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)' > heat.stencil\n"
          "  gcnkit stencil heat.stencil --steps 1000 u=start.npy rate=0.2 --save u=end.npy --save u=heat.gif\n"
          "  gcnkit stencil heat.stencil --shape 4096,4096 u=0 rate=0.2 --emit heat.s",
  };
  FormulaSettings& settings = command.runs(run_stencil);
  command.operand("FILE", Count::one, "The formula", store(settings.file));
  command.operand("ARG", Count::any, "NAME=PATH.npy or NAME=NUMBER, for each field and constant of the formula",
                  append(settings.arguments, assignment_of_form("NAME=PATH.npy or NAME=NUMBER")));
  command.option("--steps", "T", "How many steps to take", store(settings.steps, whole_from(0, UINT64_MAX)));
  command.option("--boundary", "fixed|zero|periodic",
                 "Cells near an edge keep their values (the default), see 0 beyond it, or wrap",
                 store(settings.boundary, stencil::parse_boundary));
  command.option("--shape", "N[,N[,N]]", "In NumPy's order. Needed only if every argument is a number",
                 store(settings.shape, parse_shape));
  command.option("--save", "NAME=PATH", "Save a field as PATH.npy, PATH.png or PATH.gif. Repeatable",
                 append(settings.saves, assignment_of_form("NAME=PATH.npy")));
  command.option("--emit", "OUT.s", "Write the kernel as short-form assembly", store(settings.emit));
  command.option("--kernel", "EDITED.s", "Run an edited copy of what --emit wrote for the same arguments",
                 store(settings.solver.kernel));
  add_stencil_options(command, settings);
  return command;
}

}  // namespace gcnkit::cli
