// What the timing model says of a launch.
#include <map>

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <gcnkit/model.hpp>

#include "bindings.hpp"

namespace gcnkit::python {
namespace {

std::map<std::string_view, uint64_t> stalls_of(const LineEstimate& line) {
  std::map<std::string_view, uint64_t> stalls;
  for (const auto& [stall, cycles] : line.stalls) stalls[name_of(stall)] = cycles;
  return stalls;
}

std::map<std::string_view, double> units_of(const Estimate& estimate) {
  std::map<std::string_view, double> units;
  for (const auto& [unit, share] : estimate.units) units[name_of(unit)] = share;
  return units;
}

}  // namespace

void bind_estimates(nb::module_& module) {
  nb::class_<LineEstimate>(module, "LineEstimate", "What one line would cost, summed over all waves.")
      .def_prop_ro("file", [](const LineEstimate& self) { return self.location.file; })
      .def_prop_ro("line", [](const LineEstimate& self) { return self.location.line; })
      .def_ro("instruction", &LineEstimate::instruction, "The line's first.")
      .def_ro("executions", &LineEstimate::executions)
      .def_ro("issue_cycles", &LineEstimate::issue_cycles)
      .def_ro("stall_cycles", &LineEstimate::stall_cycles)
      .def_prop_ro("stalls", stalls_of, "Those cycles by their cause.")
      .def_ro("bank_conflicts", &LineEstimate::bank_conflicts)
      .def_ro("transactions", &LineEstimate::transactions);
  nb::class_<Estimate>(module, "Estimate", "What a launch would cost on an AMD chip. It iterates over its lines.")
      .def_ro("card", &Estimate::card, "As in 'MI300X'.")
      .def_prop_ro(
          "seconds", [](const Estimate& self) { return self.time.count(); }, "Of a launch that is timed alone.")
      .def_prop_ro(
          "queued_seconds", [](const Estimate& self) { return self.queued_time.count(); },
          "Of a launch that follows another at once.")
      .def_ro("cycles", &Estimate::cycles, "From the start of the first wave to the end of the last.")
      .def_ro("bound", &Estimate::bound, "The busiest unit, or 'latency' or 'launch'.")
      .def_prop_ro("units", units_of, "The share of the cycles in which each unit was busy.")
      .def_ro("lines", &Estimate::lines)
      .def("__len__", [](const Estimate& self) { return self.lines.size(); })
      .def(
          "__iter__", [](const Estimate& self) { return nb::iter(nb::cast(self.lines, nb::rv_policy::copy)); },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[LineEstimate]"))
      .def(
          "to_json", [](const Estimate& self) { return to_json(self); }, "Returns what `gcnkit run --json` prints.")
      .def("timeline_svg", timeline_svg, "Returns a picture of the first compute unit's waves. It needs timeline=True.")
      .def("timeline_trace", timeline_trace, "Returns the same in Chrome's trace format.")
      .def("__repr__", profile_text);
}

}  // namespace gcnkit::python
