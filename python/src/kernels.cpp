// Launching, checking, tracing and profiling.
#include <string>

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <gcnkit/check.hpp>
#include <gcnkit/inspect.hpp>
#include <gcnkit/model.hpp>

#include "arguments.hpp"
#include "waiting.hpp"

namespace gcnkit::python {
namespace {

struct LoadedKernel {
  OpenDevice device;
  Code code;
  Kernel kernel;
};

/// The keywords that every kind of launch takes.
struct Keywords {
  nb::handle grid;
  nb::handle group;
  uint32_t lds;
  std::optional<double> timeout;
};

Dim3 sizes_in(nb::handle sizes, std::string_view keyword, unsigned& count) {
  std::vector<uint32_t> axes(1);
  if (!(nb::try_cast(sizes, axes[0]) || nb::try_cast(sizes, axes)) || axes.empty() || axes.size() > 3) {
    throw Error(fmt::format("{} must be one to three whole numbers, not {}", keyword, nb::repr(sizes).c_str()));
  }
  count = axes.size();
  axes.resize(3, 1);
  return {axes[0], axes[1], axes[2]};
}

LaunchOptions options_for(const LoadedKernel& self, const Keywords& keywords) {
  LaunchOptions options{.extra_lds_bytes = keywords.lds, .cancel = interrupt_flag()};
  if (keywords.timeout) options.timeout = Seconds(*keywords.timeout);
  if (options.cancel != nullptr) options.queue = self.device.main_queue;
  if (!keywords.group.is_none()) options.group = sizes_in(keywords.group, "group", options.dimensions);
  if (!nb::isinstance<nb::str>(keywords.grid) || !keywords.grid.equal(nb::str("max"))) {
    options.grid = sizes_in(keywords.grid, "grid", options.dimensions);
  }
  return options;
}

void print_bytes(const std::string& text) {
  if (!text.empty()) call_python("builtins", "print", decoded(text), "end"_a = "");
}

/// Runs `launch(options, arguments)` without the GIL, and then prints what the kernel printed, even if it has failed.
auto run(const LoadedKernel& self, const nb::args& values, const Keywords& keywords, const auto& launch) {
  self.device.fork_guard->before_launch();
  LaunchOptions options = options_for(self, keywords);
  const bool fills_device = nb::isinstance<nb::str>(keywords.grid);
  LaunchArguments arguments(self.device.device, self.kernel.info(), values);
  std::string printed;
  options.on_print = [&](std::string_view text) { printed += text; };
  try {
    auto result = without_gil([&] {
      const std::span lent = arguments.lend();
      if (fills_device) options = self.kernel.with_largest_grid(options, lent);
      auto outcome = launch(options, lent);
      arguments.take_back();
      return outcome;
    });
    print_bytes(printed);
    return result;
  } catch (const KernelError&) {
    print_bytes(printed);
    throw;
  }
}

/// Only `cpu` can watch a kernel, and only `model` can time one for AMD, so one of another device is loaded there.
LoadedKernel on(DeviceKind kind, const LoadedKernel& self) {
  if (self.device.device.info().kind == kind) return self;
  const OpenDevice other({.kind = kind, .target = self.code.object.target()});
  return {other, self.code,
          without_gil([&] { return other.device.load(self.code.object).kernel(self.kernel.info().name); })};
}

double launch_kernel(const LoadedKernel& self, const nb::args& values, nb::handle grid, nb::handle group, uint32_t lds,
                     std::optional<double> timeout) {
  return run(self, values, {grid, group, lds, timeout},
             [&](const LaunchOptions& options, std::span<const Argument> arguments) {
               return self.kernel.launch_with(options, arguments).wait().count();
             });
}

nb::object check_kernel(const LoadedKernel& self, const nb::args& values, nb::handle grid, nb::handle group,
                        uint32_t lds, std::optional<double> timeout, std::optional<uint64_t> schedule,
                        const std::optional<std::vector<std::string>>& allow) {
  CheckOptions settings{.schedule = schedule, .facts = *self.code.facts};
  for (const std::string& kind : allow.value_or(std::vector<std::string>())) {
    settings.allowed.push_back(parse_finding_kind(kind));
  }
  std::vector<std::string> notes;
  settings.on_doubt = [&](const Finding::Note& note) { notes.push_back(to_string(note)); };
  std::vector<Finding> findings;
  if (grid.is_none()) {
    if (values.size() != 0) throw Error("a check with arguments needs a grid");
    findings = without_gil([&] { return check(self.code.object, self.kernel.info(), settings); });
  } else {
    const LoadedKernel watched = on(DeviceKind::cpu, self);
    findings = run(watched, values, {grid, group, lds, timeout},
                   [&](const LaunchOptions& options, std::span<const Argument> arguments) {
                     auto found = check(watched.kernel, options, arguments, settings);
                     throw_if_interrupted();
                     return found;
                   });
  }
  return call_python("gcnkit._reports", "Findings", findings, notes);
}

std::string trace_kernel(const LoadedKernel& self, const nb::args& values, nb::handle grid, nb::handle group,
                         uint32_t lds, std::optional<double> timeout, uint32_t workgroup, uint32_t wave,
                         const std::optional<std::vector<nb::object>>& dump_at,
                         const std::optional<std::vector<std::string>>& dump, const std::string& condition,
                         const std::string& lanes, const std::string& format, uint64_t elements) {
  if (dump && !dump_at) throw Error("dump needs dump_at");
  TraceOptions settings{.group = workgroup,
                        .wave = wave,
                        .instructions = !dump_at || !condition.empty(),
                        .facts = *self.code.facts,
                        .prints = dump.value_or(std::vector<std::string>()),
                        .condition = condition,
                        .format = format,
                        .lanes = lanes,
                        .most_elements = elements};
  for (const nb::object& place : dump_at.value_or(std::vector<nb::object>())) {
    settings.dump_when.emplace_back(nb::str(nb::handle(place)).c_str());
  }
  for (const nb::handle value : values) {
    nb::try_cast(nb::getattr(value, "shape", nb::none()), settings.shapes.emplace_back());
  }
  const LoadedKernel watched = on(DeviceKind::cpu, self);
  return run(watched, values, {grid, group, lds, timeout},
             [&](const LaunchOptions& options, std::span<const Argument> arguments) {
               std::string text;
               trace(watched.kernel, options, arguments, settings,
                     [&](std::string_view line) { text.append(line) += '\n'; });
               return text;
             });
}

Estimate estimate_kernel(const LoadedKernel& self, const nb::args& values, nb::handle grid, nb::handle group,
                         uint32_t lds, std::optional<double> timeout, bool samples, bool timeline) {
  const LoadedKernel timed = on(DeviceKind::model, self);
  return run(timed, values, {grid, group, lds, timeout},
             [&](const LaunchOptions& options, std::span<const Argument> arguments) {
               return estimate(timed.kernel, options, arguments, {.samples = samples, .timeline = timeline});
             });
}

nb::object profile_kernel(const LoadedKernel& self, const nb::args& values, nb::handle grid, nb::handle group,
                          uint32_t lds, std::optional<double> timeout) {
  if (self.device.device.info().kind == DeviceKind::model) {
    return nb::cast(estimate_kernel(self, values, grid, group, lds, timeout, true, false));
  }
  const LoadedKernel watched = on(DeviceKind::cpu, self);
  return call_python("gcnkit._reports", "Profile",
                     run(watched, values, {grid, group, lds, timeout},
                         [&](const LaunchOptions& options, std::span<const Argument> arguments) {
                           return profile(watched.kernel, options, arguments);
                         }));
}

}  // namespace

// The signatures are spelt out, since nanobind cannot tell the types of sizes and reports.
#define GCNKIT_LAUNCH_KEYWORDS "group"_a = nb::none(), "lds"_a = 0, "timeout"_a = nb::none()
#define GCNKIT_LAUNCH_SIGNATURE(grid)                                                                 \
  "(self, *arguments: object, grid: int | collections.abc.Sequence[int] | typing.Literal['max']" grid \
  ", group: int | collections.abc.Sequence[int] | None = None, lds: int = 0, timeout: float | None = None"

void bind_kernels(nb::module_& module) {
  nb::class_<LoadedKernel>(module, "Kernel", "A kernel on a device. Call it to launch it.")
      .def_prop_ro("name", [](const LoadedKernel& self) { return self.kernel.info().name; })
      .def(
          "__call__", launch_kernel, "arguments"_a, "grid"_a, GCNKIT_LAUNCH_KEYWORDS,
          nb::sig("def __call__" GCNKIT_LAUNCH_SIGNATURE("") ") -> float"),
          "Launches the kernel, waits for it, and returns the seconds that it ran. Raises KernelError if it fails.\n\n"
          "`grid` counts work-items in all, and 'max' is the largest that is resident at once. `group` is the size of\n"
          "a workgroup, and `lds` the bytes of dynamic LDS that no argument points to.")
      .def("check", check_kernel, "arguments"_a, "grid"_a = nb::none(), GCNKIT_LAUNCH_KEYWORDS,
           "schedule"_a = nb::none(), "allow"_a = nb::none(),
           nb::sig("def check" GCNKIT_LAUNCH_SIGNATURE(
               " | None = None") ", schedule: int | None = None, "
                                 "allow: collections.abc.Sequence[str] | None = None) -> gcnkit._reports.Findings"),
           "Runs a launch on the CPU under the checker, and returns the list of its findings.\n\n"
           "Without a grid, only the static checks run. `schedule` seeds the order of the waves, and `allow` lists\n"
           "kinds that are not reported.")
      .def("trace", trace_kernel, "arguments"_a, "grid"_a, GCNKIT_LAUNCH_KEYWORDS, "workgroup"_a = 0, "wave"_a = 0,
           "dump_at"_a = nb::none(), "dump"_a = nb::none(), "condition"_a = "", "lanes"_a = "", "format"_a = "",
           "elements"_a = TraceOptions().most_elements,
           nb::sig("def trace" GCNKIT_LAUNCH_SIGNATURE(
               "") ", workgroup: int = 0, wave: int = 0, "
                   "dump_at: collections.abc.Sequence[int | str] | None = None, "
                   "dump: collections.abc.Sequence[str] | None = None, condition: str = '', lanes: str = '', "
                   "format: str = '', elements: int = 64) -> str"),
           "Runs a launch on the CPU, and returns one wave's instructions with the values that they write.\n\n"
           "With `dump_at`, it returns that wave's registers at those lines or labels instead, or the expressions of\n"
           "`dump`. These, `condition`, `lanes` and `format` are written as in `gcnkit debug`. `elements` is the most\n"
           "that are shown of a matrix or an array, and 0 means all.")
      .def("profile", profile_kernel, "arguments"_a, "grid"_a, GCNKIT_LAUNCH_KEYWORDS,
           nb::sig("def profile" GCNKIT_LAUNCH_SIGNATURE("") ") -> gcnkit._reports.Profile | Estimate"),
           "Runs a launch on the CPU, and returns the list of the lines that ran, with their counts.\n\n"
           "On the device 'model', it returns what estimate() does.")
      .def("estimate", estimate_kernel, "arguments"_a, "grid"_a, GCNKIT_LAUNCH_KEYWORDS, "samples"_a = true,
           "timeline"_a = false,
           nb::sig("def estimate" GCNKIT_LAUNCH_SIGNATURE(
               "") ", samples: bool = True, timeline: bool = False) -> Estimate"),
           "Runs a launch in the timing model, and returns what it would cost on the chip that its target names.\n\n"
           "With `samples`, a long launch is judged by some of its workgroups.")
      .def("__repr__",
           [](const LoadedKernel& self) { return fmt::format("<gcnkit.Kernel {}>", self.kernel.info().name); });

  nb::class_<LoadedModule>(module, "Module", "A code object that is loaded on a device.")
      .def_ro("code", &LoadedModule::code)
      .def(
          "kernel",
          [](const LoadedModule& self, std::optional<std::string_view> name) {
            return LoadedKernel{self.device, self.code, self.module.kernel(name.value_or(""))};
          },
          "name"_a = nb::none(), "Returns the kernel of that name, or the only one.");
}

}  // namespace gcnkit::python
