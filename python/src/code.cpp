// Assembling and disassembling.
#include <filesystem>
#include <string>

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <gcnkit/disassemble.hpp>

#include "bindings.hpp"
#include "waiting.hpp"

namespace gcnkit::python {
namespace {

namespace fs = std::filesystem;
using Defines = std::optional<nb::typed<nb::mapping, nb::str, nb::any>>;

std::map<std::string, std::string> definitions_in(nb::handle defines) {
  std::map<std::string, std::string> definitions;
  if (defines.is_none()) return definitions;
  for (const nb::handle name : defines) {
    const nb::object value = defines[name];
    definitions[nb::str(name).c_str()] = nb::str(nb::isinstance<nb::bool_>(value) ? nb::int_(value) : value).c_str();
  }
  return definitions;
}

Code assemble_with(AssembleOptions options, const auto& assemble_source) {
  const auto facts = std::make_shared<SourceFacts>();
  std::vector<std::string> warnings;
  options.facts = facts.get();
  options.always_warns = true;
  options.on_warning = [&](std::string_view warning) { warnings.emplace_back(warning); };
  CodeObject object = without_gil([&] { return assemble_source(options); });
  for (const std::string& warning : warnings) call_python("gcnkit._errors", "warn", decoded(warning));
  return {std::move(object), facts};
}

Code assemble_text(const std::string& text, std::optional<std::string_view> mcpu, const std::string& name,
                   const Defines& defines, const std::optional<std::vector<fs::path>>& include_dirs, bool no_gws,
                   const std::optional<std::vector<std::string>>& cl_options, unsigned code_object_version) {
  const AssembleOptions options{.target = mcpu ? std::optional(Target::parse(*mcpu)) : std::nullopt,
                                .no_gws = no_gws,
                                .include_directories = include_dirs.value_or(std::vector<fs::path>()),
                                .definitions = definitions_in(defines ? nb::handle(*defines) : nb::none()),
                                .compiler_options = cl_options.value_or(std::vector<std::string>()),
                                .code_object_version = code_object_version};
  return assemble_with(options, [&](const AssembleOptions& all) { return assemble(text, all, name); });
}

std::vector<std::string> kernel_names(const Code& code) {
  std::vector<std::string> names;
  for (const KernelInfo& kernel : code.object.kernels()) names.push_back(kernel.name);
  return names;
}

}  // namespace

Code code_for(const Target& target, nb::handle source, nb::handle defines) {
  if (nb::isinstance<Code>(source)) {
    if (!defines.is_none()) throw Error("this code is assembled already, so it takes no defines");
    return nb::cast<Code>(source);
  }
  const AssembleOptions options{
      .default_target = target, .no_gws = !target.gws, .definitions = definitions_in(defines)};
  if (nb::bytes bytes; nb::try_cast(source, bytes)) {
    const std::string contents(bytes.c_str(), bytes.size());
    return assemble_with(options, [&](const AssembleOptions& all) { return assemble_file("<bytes>", contents, all); });
  }
  fs::path path;
  if (!nb::try_cast(source, path)) {
    throw nb::type_error(
        fmt::format("expected a path, bytes or a Code, not {}", nb::inst_name(source).c_str()).c_str());
  }
  if (path.native().find('\n') != std::string::npos) {
    throw Error("a string here is a path; pass a source's text through gcnkit.assemble()");
  }
  return assemble_with(options, [&](const AssembleOptions& all) { return assemble_file(path, all); });
}

void bind_code(nb::module_& module) {
  nb::class_<Code>(module, "Code", "An HSA code object. bytes(code) gives its file.")
      .def_prop_ro(
          "target", [](const Code& code) { return code.object.target().id(); }, "The processor, as in 'gfx942'.")
      .def_prop_ro("kernels", kernel_names, "The names of its kernels.")
      .def(
          "save", [](const Code& code, const fs::path& path) { code.object.write(path); }, "path"_a,
          "Writes the code object, whole or not at all.")
      .def("__bytes__",
           [](const Code& code) { return nb::bytes(code.object.bytes().data(), code.object.bytes().size()); })
      .def("__repr__", [](const Code& code) {
        return fmt::format("<gcnkit.Code for {}: {}>", code.object.target().id(), fmt::join(kernel_names(code), ", "));
      });

  module.def("assemble", assemble_text, "text"_a, nb::kw_only(), "mcpu"_a = nb::none(), "name"_a = "<source>",
             "defines"_a = nb::none(), "include_dirs"_a = nb::none(), "no_gws"_a = false, "cl_options"_a = nb::none(),
             "code_object_version"_a = AssembleOptions{}.code_object_version,
             "Assembles a source. `name` stands for it in messages, and if that ends in '.cl' the text is OpenCL C.\n\n"
             "The target is `mcpu`, or the one that the source names, or gfx900. Raises SourceError, and issues a\n"
             "SourceWarning for each warning.");
  module.def(
      "disassemble",
      [](nb::handle source, bool addresses, bool source_lines, bool short_form) {
        const CodeObject object = code_for(Target{}, source, nb::none()).object;
        return without_gil([&] { return disassemble(object, {addresses, source_lines, short_form}); });
      },
      "code"_a, nb::kw_only(), "addresses"_a = false, "source_lines"_a = false, "short"_a = false,
      nb::sig("def disassemble(code: Code | bytes | str | os.PathLike[str], *, addresses: bool = False, "
              "source_lines: bool = False, short: bool = False) -> str"),
      "Returns a source that assembles to the same code: in LLVM's syntax, or with `short` in the short form, for "
      "editing.");
}

}  // namespace gcnkit::python
