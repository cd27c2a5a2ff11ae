// Findings and the lines of a profile. gcnkit/_reports.py prints lists of them.
#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <gcnkit/check.hpp>
#include <gcnkit/inspect.hpp>

#include "bindings.hpp"

namespace gcnkit::python {

void bind_reports(nb::module_& module) {
  nb::class_<Finding>(module, "Finding", "A fault that the checker found. str() puts it as a compiler would.")
      .def_prop_ro(
          "kind", [](const Finding& self) { return name_of(self.kind); }, "As in 'race-lds'.")
      .def_prop_ro(
          "file", [](const Finding& self) { return self.location.file; },
          "The source, or without line information the instruction's place, as in 'gemm+0x48'.")
      .def_prop_ro(
          "line", [](const Finding& self) { return self.location.line; }, "0 without line information.")
      .def_ro("message", &Finding::message)
      .def_ro("fix", &Finding::fix, "What to write instead. It may be empty.")
      .def_ro("count", &Finding::count, "How often it happened. The message is about the first time.")
      .def_prop_ro(
          "notes",
          [](const Finding& self) {
            std::vector<std::tuple<std::string, unsigned, std::string>> notes;
            for (const Finding::Note& note : self.notes) {
              notes.emplace_back(note.location.file, note.location.line, note.message);
            }
            return notes;
          },
          "The file, line and message of each other instruction that has a part in it.")
      .def("__str__", [](const Finding& self) { return to_string(self); })
      .def("__repr__", [](const Finding& self) {
        return fmt::format("<gcnkit.Finding {} at {}:{}: {}>", name_of(self.kind), self.location.file,
                           self.location.line, self.message);
      });
  nb::class_<LineProfile>(module, "LineProfile", "What one line did, summed over all waves.")
      .def_prop_ro("file", [](const LineProfile& self) { return self.location.file; })
      .def_prop_ro("line", [](const LineProfile& self) { return self.location.line; })
      .def_ro("instruction", &LineProfile::instruction, "The line's first.")
      .def_ro("executions", &LineProfile::executions, "Of an instruction by a wave.")
      .def_ro("active_lanes", &LineProfile::active_lanes, "The bits of EXEC, over those executions.")
      .def_ro("bank_conflicts", &LineProfile::bank_conflicts, "The cycles that LDS accesses take beyond the least.")
      .def_ro("transactions", &LineProfile::transactions, "The cache lines that global accesses touch.");
}

}  // namespace gcnkit::python
